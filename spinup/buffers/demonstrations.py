"""Replay with a fixed share of demonstrations in each batch (Ball et al., 2023, arXiv:2302.02948)."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from spinup.buffers.batch import Batch
from spinup.buffers.plan import ReplayPlan
from spinup.buffers.relay import Relay
from spinup.buffers.replay import Replay
from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Wrapper


def wrappers_for_demos(plan: ReplayPlan) -> ReplayBuffer | Wrapper:
    """Copies, round a new buffer. Those that prefer recent rows are left out, since no demonstration is newer."""
    nested: ReplayBuffer | Wrapper = ReplayBuffer()
    for wrapper in plan.wrappers:
        if not wrapper.overrides("window"):
            inner, nested = nested, copy.copy(wrapper)
            nested.inner = inner
    return nested


class WithDemonstrations(Relay):
    """The demonstrations have a replay of their own, which is never added to. Their rows come last in a batch, have
    zeros for the extras of `act`, and are marked by `extras["is_demo"]`.
    """

    def __init__(self, experience: Replay, demos: Replay) -> None:
        super().__init__(experience)
        self._demos, self._own_rows = demos, 0

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        theirs = self._demos.batches(count, progress)
        for own in self.inner.batches(count, progress):
            self._own_rows = len(own.reward)
            yield _joined(own, next(theirs))

    def feedback(self, report: Any) -> None:
        if self._demos.listeners and isinstance(report, dict) and report.get("priority") is not None:
            priority = torch.atleast_1d(torch.as_tensor(report["priority"]))
            self.inner.feedback({"priority": priority[: self._own_rows]})
            self._demos.feedback({"priority": priority[self._own_rows :]})
        else:
            self.inner.feedback(report)

    def state_dict(self) -> dict[str, Any]:
        return self.inner.state_dict() | {"demos": self._demos.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.inner.load_state_dict(state)
        self._demos.load_state_dict(state["demos"])


def _joined(own: Batch, demos: Batch) -> Batch:
    def padded(values: Tensor) -> Tensor:
        return torch.cat([values, values.new_zeros(len(demos.reward), *values.shape[1:])])

    names = "obs", "action", "reward", "discount", "next_obs", "weight"
    fields = {name: torch.cat([getattr(own, name), getattr(demos, name)]) for name in names}
    is_demo = ~padded(torch.ones_like(own.reward, dtype=torch.bool))
    return Batch(**fields, extras={key: padded(values) for key, values in own.extras.items()} | {"is_demo": is_demo})
