"""The pixels of replay: as bytes, and each frame once, however many rows show it."""

from typing import Any

import numpy as np

from spinup.envs.spec import Spec


class FrameStore:
    """Keeps the frame that each step led to, and apart from those the first frame of each episode.

    The ring reaches a stack's length further back than the rows do, so that the oldest row is still whole.
    """

    def __init__(self, spec: Spec, capacity: int, lanes: int) -> None:
        self._rows, self._lanes, self._names = spec.rows, lanes, list(spec.images)
        self._reach = spec.rows.frames * lanes
        widths = [spec.layout.parts[name].width for name in self._names]
        self._parts = [slice(stop - width, stop) for width, stop in zip(widths, np.cumsum(widths), strict=True)]
        self.frame_bytes, self.first_column = sum(widths), spec.rows.pixels.start
        self._ring = np.zeros((capacity + self._reach, self.frame_bytes), np.uint8)
        self._firsts: dict[int, np.ndarray] = {}  # by the id of the episode's first row, oldest first

    def add(self, first_id: int, obs: np.ndarray, next_obs: np.ndarray, index: np.ndarray) -> None:
        ids = np.arange(first_id, first_id + len(index))
        starts = np.flatnonzero(index == 0)
        self._keep(ids, self._newest(next_obs), ids[starts], self._newest(obs[starts]))

    def _newest(self, rows: np.ndarray) -> np.ndarray:
        parts = [rows[:, self._rows.frame_columns(name, self._rows.frames - 1)] for name in self._names]
        return np.concatenate(parts, axis=1, dtype=np.uint8, casting="unsafe")

    def _keep(self, ids: np.ndarray, frames: np.ndarray, first_ids: np.ndarray, firsts: np.ndarray) -> None:
        self._ring[ids % len(self._ring)] = frames
        self._firsts.update(zip(first_ids.tolist(), firsts, strict=True))
        while self._firsts and (oldest := next(iter(self._firsts))) <= ids[-1] - len(self._ring):
            del self._firsts[oldest]

    def whole_rows(self, front: np.ndarray, ids: np.ndarray, index: np.ndarray, is_next: bool) -> np.ndarray:
        """`front` has the columns before the pixels, and `index` each row's place in its episode."""
        rows = np.empty((len(ids), self._rows.width), np.float32)
        rows[:, : self.first_column] = front
        for place in range(self._rows.frames):
            steps_back = self._rows.frames - place - is_next
            frames = self._ring.take((ids - steps_back * self._lanes) % len(self._ring), axis=0)
            for row in np.flatnonzero(index < steps_back):
                frames[row] = self._firsts[int(ids[row] - index[row] * self._lanes)]
            for name, part in zip(self._names, self._parts, strict=True):
                rows[:, self._rows.frame_columns(name, place)] = frames[:, part]
        return rows

    def piece(self, first: int, end: int) -> dict[str, np.ndarray]:
        """All that the rows of a range of ids need."""
        ids = np.arange(max(first - self._reach, 0), end)
        first_ids = [each for each in self._firsts if ids[0] <= each < end]
        firsts = np.array([self._firsts[each] for each in first_ids], np.uint8).reshape(-1, self.frame_bytes)
        frames = self._ring[ids % len(self._ring)]
        return {"ids": ids, "frames": frames, "first_ids": np.array(first_ids, np.int64), "firsts": firsts}

    def add_piece(self, piece: dict[str, Any]) -> None:
        self._keep(piece["ids"], piece["frames"], piece["first_ids"], piece["firsts"])
