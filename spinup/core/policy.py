"""An algorithm as a function: raw observations in, checked actions out."""

import contextlib
import functools
import inspect
from annotationlib import Format
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spinup.config.history import as_spinup_reads
from spinup.config.identity import algorithm_id
from spinup.core.learning_rates import starting_rates
from spinup.core.shared_cnn import build_behind_cnn, features_for_acting
from spinup.envs.given import GivenObservations
from spinup.envs.normalizer import Normalizer
from spinup.envs.spec import Spec
from spinup.errors import TrainingError
from spinup.fast.grad_mode import no_gradients
from spinup.nets.cnn import Encoder
from spinup.nets.modes import eval_mode
from spinup.runs.policy_file import write_policy
from spinup.runs.states import AlgorithmState
from spinup.settings import as_data

Extras = dict[str, np.ndarray]


class Policy:
    """Call it with one observation or a batch, in the environment's own structure.

    Making one builds the algorithm's networks.
    """

    def __init__(self, algorithm: Any, spec: Spec, device: torch.device, deterministic: bool = True) -> None:
        self.algorithm, self.config, self.spec, self.device = algorithm, as_spinup_reads(algorithm.config), spec, device
        self.observation_space, self.action_space = spec.observation_space, spec.action_space
        self.normalizer = Normalizer(spec, self.config.normalize_obs, self.config.obs_clip, self.config.obs_min_std)
        self._deterministic, self._on_cpu = deterministic, device.type == "cpu"
        self._name = type(algorithm).__name__
        self._given = GivenObservations(spec)
        self.shared_cnn: Encoder | None = None
        with self._on_device():
            if spec.images and algorithm.cnn_teacher:
                self.shared_cnn = build_behind_cnn(algorithm, spec)
            else:
                algorithm.build(spec)
        self.starting_rates = starting_rates(algorithm)
        self.state = AlgorithmState(algorithm, self.normalizer, device)

    def __call__(self, observation: Any, deterministic: bool | None = None, mask: Any = None) -> Any:
        """`mask` says which discrete actions are allowed, if the policy was trained with masks."""
        rows, is_batch = self._given.rows(observation, mask)
        explore = not (self._deterministic if deterministic is None else deterministic)
        with contextlib.nullcontext() if explore else self.in_eval_mode():
            action = self.act(rows, explore)
        return self.spec.actions.to_env(action if is_batch else action[0])

    def reset(self, count: int = 1) -> None:
        """Start `count` new episodes side by side. With memory or stacked frames, call it before each episode."""
        self._given.forget()
        with no_gradients(), self._on_device():
            self.hook("reset_memory")(count)

    @property
    def has_memory(self) -> bool:
        return self.hook("reset_memory").func.__qualname__ != "Algorithm.reset_memory"

    def in_eval_mode(self) -> eval_mode:
        """For acting without exploration, so that Dropout is off even if the algorithm's own `act` forgets it."""
        return eval_mode(*(value for value in vars(self.algorithm).values() if isinstance(value, nn.Module)))

    def act(self, raw_obs: np.ndarray, explore: bool) -> np.ndarray:
        """Flat observations [N, width] -> actions in the algorithm's units."""
        with no_gradients():
            output = self.algorithm.act(self.prepare(raw_obs, explore), explore)
        return self.check(output, len(raw_obs))[0]

    def prepare(self, raw_obs: np.ndarray, explore: bool = True) -> Tensor:
        """Flat observations [N, width] -> the networks' input, [N, obs_dim]."""
        normalizer = self.normalizer if explore else self.normalizer.for_tests
        obs = torch.from_numpy(normalizer(raw_obs))
        return self.features(obs if self._on_cpu else obs.to(self.device))

    def features(self, obs: Tensor) -> Tensor:
        return obs if self.shared_cnn is None else features_for_acting(self.shared_cnn, obs)

    def check(self, output: Any, rows: int) -> tuple[np.ndarray, Extras]:
        """What `act` returned for `rows` observations -> valid actions, and its extras, as arrays."""
        extras = {}
        if isinstance(output, tuple):
            output, tensors = output
            extras = {key: _to_numpy(value) for key, value in tensors.items()}
            for key in (key for key, value in extras.items() if value.shape[:1] != (rows,)):
                raise TrainingError(
                    f"{self._name}.act() must return its extra {key!r} with one row for each observation."
                )
        action, actions = _to_numpy(output), self.spec.actions
        if action.shape != (shape := (rows, *actions.shape)):
            raise TrainingError(
                f"{self._name}.act() returned the shape {list(action.shape)}; it must be {list(shape)}."
            )
        if problem := actions.check(action):
            raise TrainingError(f"{self._name}.act() returned {problem}")
        return action.astype(actions.dtype, copy=False), extras

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self.device)

    def hook(self, name: str) -> functools.partial[Any]:
        """An optional method of one argument. A user's attribute, constant or other method of that name is not it."""
        methods = (vars(cls)[name] for cls in type(self.algorithm).__mro__ if name in vars(cls))
        return functools.partial(next(filter(_takes_one_argument, methods)), self.algorithm)

    def save(self, path: Path) -> None:
        about = {"algorithm": algorithm_id(type(self.algorithm)), "config": as_data(self.algorithm.config)}
        write_policy(path, about | {"progress": self.algorithm.progress}, self.spec, self.state.for_acting())

    def _on_device(self) -> contextlib.AbstractContextManager[Any]:
        """New tensors go to the device by themselves."""
        return contextlib.nullcontext() if self._on_cpu else self.device


def _takes_one_argument(method: Any) -> bool:
    try:
        inspect.signature(method, annotation_format=Format.FORWARDREF).bind("self", "argument")
    except TypeError, ValueError:
        return False
    return True


def _to_numpy(value: Any) -> np.ndarray:
    """A copy, since the algorithm may reuse its tensor."""
    if not isinstance(value, Tensor):
        return np.array(value)
    try:
        return value.numpy().copy()
    except RuntimeError, TypeError:  # it is on a GPU or has a gradient; always forcing is several times slower
        return value.numpy(force=True).copy()
