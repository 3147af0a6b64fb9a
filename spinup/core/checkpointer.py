"""Saving the parts of a run, and loading them again."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from spinup.buffers.storage import ReplayBuffer
from spinup.config.plan import RunPlan
from spinup.core.clock import Clock
from spinup.errors import warn
from spinup.runs.checkpoints import Checkpoints


class Part(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> Any: ...


def _joined_states(parts: Sequence[Part]) -> dict[str, Any]:
    state: dict[str, Any] = {}
    for part in parts:
        state = dict(**state, **part.state_dict())  # raises if two parts use one name, where `|` would lose one
    return state


class Checkpointer:
    """`parts` maps each key of the checkpoint to the parts whose states share it. The key "" is the top level."""

    def __init__(
        self,
        plan: RunPlan,
        clock: Clock,
        parts: Mapping[str, Sequence[Part]],
        storage: ReplayBuffer | None,
        save_policy: Callable[[], None],
    ) -> None:
        self._config, self._clock, self._parts, self._storage = plan.config, clock, parts, storage
        self._files, self._save_policy = Checkpoints(plan.folder.checkpoints), save_policy
        self._saved_at = time.monotonic()

    def exists(self) -> bool:
        return bool(self._files.states())

    def is_due(self) -> bool:
        config = self._config
        by_count = config.save_freq and self._clock.has_passed(config.save_freq * config.steps_per_epoch)
        return by_count or time.monotonic() - self._saved_at > config.save_every

    def save(self) -> None:
        state = {key: _joined_states(parts) for key, parts in self._parts.items()}
        self._save_policy()
        self._files.save(state.pop("") | state, self._storage)
        self._saved_at = time.monotonic()

    def load(self, is_finished: Callable[[], bool]) -> dict[str, Any]:
        """Load the top level and the algorithm; and unless that shows a finished run, the rows of replay.

        Returns the checkpoint, for `load_parts`. A damaged one is passed over for the one before.
        """

        def accept(state: dict[str, Any]) -> None:
            self.load_parts(state, "")
            if self._storage is not None and not is_finished():
                self._files.load_replay(self._storage)

        state = self._files.load(accept, warn)
        self.load_parts(state, "agent")
        return state

    def load_parts(self, state: dict[str, Any], key: str) -> list[Any]:
        """Returns what each part's `load_state_dict` does."""
        return [part.load_state_dict(state[key] if key else state) for part in self._parts[key]]
