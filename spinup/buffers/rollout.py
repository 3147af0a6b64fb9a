"""On-policy experience: the rollout, and generalised advantage estimation over it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spinup.buffers.batch import Batch
from spinup.envs.normalizer import Normalizer
from spinup.envs.training import Step
from spinup.errors import TrainingError
from spinup.fast.pixels import normalizing_for

_FIELDS = ("obs", "action", "reward", "next_obs", "terminated", "episode_end")


class Rollout:
    """The steps since the last update."""

    def __init__(self, gamma: float, normalizer: Normalizer, device: torch.device) -> None:
        self._gamma, self._normalizer, self._device = gamma, normalizer, device
        self._fields: dict[str, list[np.ndarray]] = {name: [] for name in _FIELDS}
        self._extras: dict[str, list[np.ndarray]] = {}

    def add(self, step: Step) -> None:
        for name, values in self._fields.items():
            values.append(getattr(step, name))
        for key, value in step.extras.items():
            self._extras.setdefault(key, []).append(value)

    def cut(self, lanes: np.ndarray) -> None:
        if ends := self._fields["episode_end"]:
            ends[-1] = ends[-1] | lanes

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        """Empty the rollout into one [T, N, ...] batch."""
        fields, extras = self.state_dict().values()
        self.load_state_dict({"fields": {name: [] for name in _FIELDS}, "extras": {}})
        for key, values in extras.items():
            if len(values) != len(fields["obs"]):
                raise TrainingError(f"act() returned the extra {key!r} on some steps only; return it on all.")

        def tensor(array: np.ndarray | Tensor) -> Tensor:
            return torch.as_tensor(array, device=self._device)

        encode = normalizing_for(self._device, self._normalizer)
        reward = tensor(fields["reward"].astype(np.float32))
        yield Batch(
            obs=tensor(encode(fields["obs"])),
            action=tensor(fields["action"]),
            reward=reward,
            discount=tensor(np.where(fields["terminated"], 0, self._gamma).astype(np.float32)),
            next_obs=tensor(encode(fields["next_obs"])),
            weight=torch.ones_like(reward),
            extras={key: tensor(values) for key, values in extras.items()},
            episode_end=tensor(fields["episode_end"]),
        )
        # Only now, so that the update saw what the policy saw.
        self._normalizer.fit(fields["obs"].reshape(-1, fields["obs"].shape[-1]))

    def feedback(self, report: Any) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        groups = {"fields": self._fields, "extras": self._extras}
        return {name: {key: np.array(values) for key, values in group.items()} for name, group in groups.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._fields = {key: list(values) for key, values in state["fields"].items()}
        self._extras = {key: list(values) for key, values in state["extras"].items()}


def gae(batch: Batch, values: Tensor, next_values: Tensor, lam: float) -> Tensor:
    """Generalised advantage estimates (Schulman et al., 2016) for a rollout; all tensors are [T, N].

        delta_t = reward_t + discount_t V(next_obs_t) - V(obs_t)
        A_t     = delta_t + discount_t lam A_{t+1},   with A_{t+1} = 0 past an episode's or the rollout's end

    `values + gae(...)` is the lambda-return; with lam = 1, the bootstrapped reward-to-go.
    """
    if batch.episode_end is None:
        raise ValueError("gae() needs a rollout, which has episode_end; this batch came from replay.")
    if not values.shape == next_values.shape == batch.reward.shape:
        raise ValueError(
            f"gae() needs values shaped like the rewards, {list(batch.reward.shape)}; got {list(values.shape)}."
        )
    advantages = (batch.reward + batch.discount * next_values - values).detach()
    carry = batch.discount * lam * batch.episode_end.logical_not()
    # The recurrence by doubling: after the pass with span s, each A_t sums 2s terms. That is log T passes, not T.
    span = 1
    while span < len(advantages):
        advantages[:-span] += carry[:-span] * advantages[span:]
        carry[:-span] = carry[:-span] * carry[span:]
        span *= 2
    return advantages
