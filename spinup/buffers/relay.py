"""Buffers that stand before another, and change what goes in or comes out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from spinup.buffers.batch import Batch
from spinup.buffers.buffer import Buffer
from spinup.envs.training import Step


class Relay:
    """Passes everything on as it is."""

    def __init__(self, inner: Buffer) -> None:
        self.inner = inner

    def add(self, step: Step) -> None:
        self.inner.add(step)

    def cut(self, lanes: np.ndarray) -> None:
        self.inner.cut(lanes)

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        return self.inner.batches(count, progress)

    def feedback(self, report: Any) -> None:
        self.inner.feedback(report)

    def state_dict(self) -> dict[str, Any]:
        return self.inner.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.inner.load_state_dict(state)


class ClippedRewards(Relay):
    """Learning sees rewards within a bound, while the log has them as they were."""

    def __init__(self, inner: Buffer, bound: float) -> None:
        super().__init__(inner)
        self._bound = bound

    def add(self, step: Step) -> None:
        self.inner.add(replace(step, reward=step.reward.clip(-self._bound, self._bound)))
