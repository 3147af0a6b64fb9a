"""Lets the built-in algorithms train an `actor_critic` module that was written for Spinning Up.

Such a module works in the environment's action units, and the algorithms in units of [-1, 1].
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution, Independent

from spinup.algos import ALGORITHMS
from spinup.buffers import Batch
from spinup.core.algorithm import Algorithm, OnPolicy
from spinup.envs.actions import BoxActions
from spinup.envs.spec import Spec
from spinup.errors import UsageError
from spinup.imports import load_class
from spinup.nets.critics import ValueFunction
from spinup.nets.mlp import ACTIVATIONS
from spinup.nets.modes import eval_mode
from spinup.runs.folder import RunFolder
from spinup.seeding import side_stream
from spinup.utils.distributions import Estimated, is_complete


class _Units(nn.Module):
    centre: Tensor
    half_range: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.is_box = isinstance(spec.actions, BoxActions)
        for name in ("centre", "half_range"):
            self.register_buffer(name, torch.tensor(getattr(spec.actions, name, 1), dtype=torch.float32))

    def theirs(self, action: Tensor) -> Tensor:
        return self.centre + self.half_range * action if self.is_box else action

    def ours(self, action: Tensor) -> Tensor:
        return (action - self.centre) / self.half_range if self.is_box else action


class _Actor(nn.Module):
    def __init__(self, pi: nn.Module, units: _Units) -> None:
        super().__init__()
        self.pi, self.units = pi, units

    def forward(self, obs: Tensor) -> Any:
        result = self.pi(obs)  # SAC's also gives a log-probability
        return (self.units.ours(result[0]), result[1]) if isinstance(result, tuple) else self.units.ours(result)


class _Critics(nn.Module):
    def __init__(self, nets: list[nn.Module], units: _Units) -> None:
        super().__init__()
        self.nets, self.units = nn.ModuleList(nets), units

    def forward(self, obs: Tensor, action: Tensor, only_first: bool = False) -> Tensor:
        nets = [self.nets[0]] if only_first else self.nets
        return torch.stack([net(obs, self.units.theirs(action)).reshape(len(obs)) for net in nets])


class _Policy(nn.Module):
    def __init__(self, pi: nn.Module, obs_dim: int) -> None:
        super().__init__()
        self.pi = pi
        with torch.no_grad(), eval_mode(pi), side_stream(0):
            self.is_complete = is_complete(pi(torch.zeros(2, obs_dim))[0])

    def forward(self, obs: Tensor) -> Distribution:
        distribution = self.pi(obs)[0]
        if not self.is_complete:
            return Estimated(distribution)
        return Independent(distribution, 1) if len(distribution.batch_shape) > 1 else distribution


class _Value(nn.Module):
    def __init__(self, v: nn.Module) -> None:
        super().__init__()
        self.v = v

    def forward(self, obs: Tensor) -> Tensor:
        return self.v(obs.flatten(0, -2)).reshape(*obs.shape[:-1], 1)


def adapt(base: Any, actor_critic: Any, ac_kwargs: dict[str, Any]) -> type[Algorithm]:
    """A subclass of the built-in `base` whose networks are those of `actor_critic(spaces, **ac_kwargs)`."""
    on_policy, name = issubclass(base, OnPolicy), getattr(actor_critic, "__name__", "actor_critic")
    parts = ["pi", "v"] if on_policy else ["pi", "q"] if base.__name__ == "DDPG" else ["pi", "q1", "q2"]

    class Adapted(base):
        class Config(base.Config):
            ac_kwargs: dict[str, Any] = {}

        policy_attributes = ("ac",)

        def networks(self, spec: Spec) -> tuple[nn.Module, nn.Module]:
            self.ac, self.units = actor_critic(spec.observation_space, spec.action_space, **ac_kwargs), _Units(spec)
            if missing := [part for part in parts if not isinstance(getattr(self.ac, part, None), nn.Module)]:
                raise UsageError(f"{name} has no module `{missing[0]}`; {base.__name__} needs {', '.join(parts)}.")
            if on_policy:
                return _Policy(self.ac.pi, spec.obs_dim), ValueFunction(_Value(self.ac.v))
            return _Actor(self.ac.pi, self.units), _Critics([getattr(self.ac, part) for part in parts[1:]], self.units)

        def act(self, obs: Tensor, explore: bool) -> Tensor:
            if not on_policy and base.__name__ != "SAC":
                return super().act(obs, explore)
            with eval_mode(self.ac):
                if on_policy:
                    return self.units.ours(self.policy(obs).sample() if explore else self.policy(obs).mode)
                if not obs.is_cpu:  # Spinning Up's act() ends in .numpy(), which a GPU refuses
                    return self.units.ours(self.ac.pi(obs, not explore)[0])
                actions = np.stack([self.ac.act(row, not explore) for row in obs])  # one at a time, as Spinning Up does
            return self.units.ours(torch.as_tensor(actions, device=obs.device))

        if on_policy:

            def update(self, batch: Batch) -> dict[str, Any]:
                return super().update(dataclasses.replace(batch, action=self.units.theirs(batch.action)))

    Adapted.__name__ = Adapted.__qualname__ = f"{base.__name__}+{name}"
    return Adapted


def storable(ac_kwargs: dict[str, Any]) -> dict[str, Any]:
    """For config.json: an activation by its name, and any other object as a mark that it must be given again."""

    def convert(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [convert(item) for item in value]
        name = getattr(value, "__name__", type(value).__name__)
        if name.lower() in ACTIVATIONS and getattr(nn, name, None) is value:
            return f"torch.nn.{name}"
        return value if isinstance(value, int | float | str | None) else f"<object {name}>"

    return {key: convert(value) for key, value in ac_kwargs.items()}


def algorithm_for(run: str | Path, actor_critic: Any, ac_kwargs: dict[str, Any] | None = None) -> type[Algorithm]:
    """The class that a run with this `actor_critic` (a class, or `file.py:Class`) was trained as."""
    saved = RunFolder.find(run).read_config() or {}
    base, plus, _ = saved["algorithm"].rpartition(":")[2].partition("+")
    if not plus or base.lower() not in ALGORITHMS:
        raise UsageError(f"The run in {run} had no actor_critic of its own; leave it out.")
    activations = {f"torch.nn.{name}": getattr(nn, name) for name in dir(nn) if name.lower() in ACTIVATIONS}
    kwargs = {k: activations.get(v, v) if isinstance(v, str) else v for k, v in saved.get("ac_kwargs", {}).items()}
    kwargs |= ac_kwargs or {}
    if lost := [key for key, value in kwargs.items() if "<object " in str(value)]:
        raise UsageError(f"The run's ac_kwargs had an object as {lost[0]}, which is not saved. Pass ac_kwargs= again.")
    cls = load_class(actor_critic, nn.Module) if isinstance(actor_critic, str) else actor_critic
    return adapt(ALGORITHMS[base.lower()], cls, kwargs)
