"""Replay storage: a ring of raw transitions that sampling never rewrites."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinup.buffers.frames import FrameStore
from spinup.envs.spec import Spec
from spinup.errors import TrainingError, UsageError
from spinup.fast.gather import take_columns

_OPEN = -1
_OBSERVATIONS = ("obs", "next_obs")


class ReplayBuffer:
    """Holds the newest `capacity` transitions, in one lane for each environment.

    Rows are named by ids that count up for ever: the row after `id` in its lane is `id + lanes`.
    The ids from `oldest` to `count - 1` are stored.
    """

    def __init__(self, capacity: int | None = None) -> None:
        self.requested_capacity = capacity
        self.capacity, self.lanes, self.count, self._first = 0, 1, 0, 0
        self.columns: dict[str, np.ndarray] = {}
        self.spec: Spec | None = None
        self._frames: FrameStore | None = None  # the pixels, which "obs" and "next_obs" then lack

    def clear(self, capacity: int, lanes: int, spec: Spec | None = None) -> None:
        if capacity < lanes:
            raise UsageError(f"--replay_size {capacity} must hold at least one step of all {lanes} environments.")
        self.capacity, self.lanes, self.count, self._first = capacity - capacity % lanes, lanes, 0, 0
        self.columns, self.spec = {}, spec
        self._frames = FrameStore(spec, self.capacity, lanes) if spec and spec.images else None
        self._steps_left = np.zeros(self.capacity, np.int32)  # to the end of the row's episode, or _OPEN

    def skip_to(self, first: int) -> None:
        """Let an empty buffer begin at this id, to take up the rows of a ring that had wrapped."""
        self.count = self._first = first

    def __len__(self) -> int:
        return min(self.count - self._first, self.capacity)

    @property
    def oldest(self) -> int:
        return self.count - len(self)

    def add(self, values: Mapping[str, np.ndarray]) -> None:
        """Append whole steps of all lanes. The column "index" is each row's place in its episode.

        A column may first appear late. Where it has no value it holds zeros, or NaN if it is named "info.*".
        """
        if self._frames:
            self._frames.add(self.count, values["obs"], values["next_obs"], values["index"])
            values = {**values, **{name: values[name][:, : self._frames.first_column] for name in _OBSERVATIONS}}
        self._add_columns(values)

    def _add_columns(self, values: Mapping[str, np.ndarray]) -> None:
        rows = len(values["index"])
        start = self.count % self.capacity
        if start + rows > self.capacity:
            room = self.capacity - start
            self._add_columns({name: value[:room] for name, value in values.items()})
            self._add_columns({name: value[room:] for name, value in values.items()})
            return
        slots = slice(start, start + rows)
        for name, value in values.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *value.shape[1:]), value.dtype)
                if name.startswith("info."):
                    self.columns[name][: min(self.count, self.capacity)] = np.nan
            if value.shape[1:] != self.columns[name].shape[1:]:
                raise TrainingError(
                    f"{name} changed its shape to {value.shape[1:]}; replay needs one shape throughout."
                )
            self.columns[name][slots] = value
        if len(values) < len(self.columns):
            for name in self.columns.keys() - values.keys():
                self.columns[name][slots] = np.nan if name.startswith("info.") else 0
        self._steps_left[slots] = _OPEN
        self.count += rows
        if not values["index"].all():
            for row in np.flatnonzero(values["index"] == 0):
                self._close_episode(self.count - rows + int(row) - self.lanes)

    def _close_episode(self, last: int) -> None:
        if last >= self.oldest:
            ids = np.arange(last, self.episode_first(np.array([last]))[0] - 1, -self.lanes)
            self._steps_left[ids % self.capacity] = np.arange(len(ids))

    def read(self, column: str, ids: np.ndarray, part: slice | None = None) -> np.ndarray:
        """A copy of these rows of "obs", "action", "reward", "next_obs", "terminated" or "index"."""
        values, slots = self.columns[column], ids % self.capacity
        if self._frames and column in _OBSERVATIONS and (part is None or part.indices(2**62)[1] > values.shape[1]):
            rows = self._frames.whole_rows(values[slots], ids, self.read("index", ids), column == "next_obs")
            return rows if part is None else rows[:, part]
        return values.take(slots, axis=0) if part is None else take_columns(values, slots, part)

    def episode_first(self, ids: np.ndarray) -> np.ndarray:
        """The first row of each row's episode that is still stored."""
        back = np.minimum(self.read("index", ids), (ids - self.oldest) // self.lanes)
        return ids - back * self.lanes

    def episode_last(self, ids: np.ndarray) -> np.ndarray:
        """The last row of each row's episode; the newest so far, if the episode is still going."""
        ahead = self._steps_left.take(ids % self.capacity).astype(np.int64)
        return ids + np.where(ahead == _OPEN, (self.count - 1 - ids) // self.lanes, ahead) * self.lanes

    @property
    def row_bytes(self) -> int:
        return sum(column[:1].nbytes for column in self.columns.values()) + (
            self._frames.frame_bytes if self._frames else 0
        )

    def rows(self, first: int, end: int) -> dict[str, Any]:
        """A range of ids as it is stored, in the form that `add_rows` takes."""
        slots = np.arange(first, end) % self.capacity
        columns: dict[str, Any] = {name: values.take(slots, axis=0) for name, values in self.columns.items()}
        return columns | {"frames": self._frames.piece(first, end)} if self._frames else columns

    def add_rows(self, rows: dict[str, Any]) -> None:
        if self._frames:
            self._frames.add_piece(rows["frames"])
        self._add_columns({name: values for name, values in rows.items() if name != "frames"})
