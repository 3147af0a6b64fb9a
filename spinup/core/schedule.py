"""When a burst of updates is due, and how many updates it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from spinup.config.schema import ReplayConfig
from spinup.core.clock import Clock
from spinup.envs.training import Step
from spinup.errors import TrainingError


class Schedule(Protocol):
    def due_bursts(self, clock: Clock, step: Step) -> Iterable[int]:
        """The length of each burst that the latest step makes due. It is 0 while updates have yet to begin."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class EveryRollout:
    """One update for each epoch."""

    def __init__(self, steps_per_epoch: int) -> None:
        self._steps_per_epoch = steps_per_epoch

    def due_bursts(self, clock: Clock, step: Step) -> Iterable[int]:
        return (1,) if clock.has_passed(self._steps_per_epoch) else ()

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


class _ReplaySchedule(ABC):
    """`updates_per_step` updates for each step, however many environments run.

    `updates_due(owed)` says how many of the updates owed to run now. The rest are offered again at the next burst.
    """

    def __init__(self, config: ReplayConfig, updates_due: Callable[[int], int]) -> None:
        self._config, self._updates_due = config, updates_due
        self._last_burst = 0  # the step it was due at
        self._held = 0

    @abstractmethod
    def _due_steps(self, clock: Clock, step: Step) -> Iterable[int]: ...

    def due_bursts(self, clock: Clock, step: Step) -> Iterator[int]:
        for at in self._due_steps(clock, step):
            # Rounded on the totals, so that fractions of an update carry over to the next burst.
            earned = self._updates_until(at) - self._updates_until(self._last_burst)
            self._last_burst = at
            yield self._release(self._held + earned) if at >= self._config.update_after else 0

    def _updates_until(self, steps: int) -> int:
        return math.floor(steps * self._config.updates_per_step + 1e-6)

    def _release(self, owed: int) -> int:
        count = self._updates_due(owed)
        if count not in range(owed + 1):
            raise TrainingError(f"updates_due({owed}) returned {count!r}; return a whole number from 0 to {owed}.")
        self._held = owed - int(count)
        return int(count)

    def state_dict(self) -> dict[str, Any]:
        return {"last_burst": self._last_burst, "held": self._held}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._last_burst, self._held = state["last_burst"], state.get("held", 0)


class EverySteps(_ReplaySchedule):
    def _due_steps(self, clock: Clock, step: Step) -> Iterable[int]:
        every = int(self._config.update_every)
        return range(self._last_burst + every, min(clock.steps, self._config.steps) + 1, every)


class EveryEpisode(_ReplaySchedule):
    def _due_steps(self, clock: Clock, step: Step) -> Iterable[int]:
        return (clock.steps,) if step.has_endings else ()
