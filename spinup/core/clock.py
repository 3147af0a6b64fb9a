"""A run's counters."""

import time
from typing import Any, NamedTuple


class Counters(NamedTuple):
    steps: int  # of all environments together
    updates: int
    seconds: float  # of training, over all starts of the run
    progress: float  # from 0 to 1 over the run's first budget of steps


class Clock:
    """`stride` is the number of environments: the steps by which the clock advances at a time."""

    def __init__(self, budget: int, stride: int = 1) -> None:
        self._budget, self.stride = budget, stride
        self._stopped_at: float | None = None
        self.restart()

    @classmethod
    def stopped(cls, progress: float) -> Clock:
        """For a loaded policy."""
        clock = cls(1)
        clock._stopped_at = progress
        return clock

    def restart(self) -> None:
        self.steps = self.updates = 0
        self._earlier_seconds, self._started = 0.0, time.monotonic()

    @property
    def is_stopped(self) -> bool:
        return self._stopped_at is not None

    @property
    def progress(self) -> float:
        return min(self.steps / self._budget, 1.0) if self._stopped_at is None else self._stopped_at

    @property
    def seconds_this_start(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + self.seconds_this_start

    def has_passed(self, interval: int) -> bool:
        """Whether the latest step reached or passed a multiple of `interval`."""
        return self.steps % interval < self.stride

    def read(self) -> Counters:
        return Counters(self.steps, self.updates, self.seconds, self.progress)

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "updates": self.updates, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.updates, self._earlier_seconds = state["steps"], state["updates"], state["seconds"]
