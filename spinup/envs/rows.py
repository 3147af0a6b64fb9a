"""A row: all that the agent knows at one step, as flat float32 numbers.

It is the observation itself, unless frames are stacked or actions masked. Its columns are, in order: the vector
parts, the action mask, and the images. Each part holds its frames side by side, the oldest first.
"""

from collections.abc import Collection, Sequence

import numpy as np

from spinup.envs.observations import ObservationLayout


class RowFormat:
    """The `unstacked` parts, such as goals, keep only their newest frame."""

    def __init__(self, layout: ObservationLayout, frames: int, mask_width: int, unstacked: Collection[str]) -> None:
        self._layout, self.frames = layout, frames
        self.repeats = {name: 1 if name in unstacked else frames for name in layout.parts}
        self.slices: dict[str, slice] = {}
        vectors = sum(self.repeats[name] * part.width for name, part in layout.parts.items() if not part.image)
        start = 0
        for name, part in layout.parts.items():
            start = max(start, vectors + mask_width) if part.image else start
            self.slices[name] = slice(start, start + self.repeats[name] * part.width)
            start = self.slices[name].stop
        self.width = max(start, vectors + mask_width)
        self.vectors, self.mask = slice(0, vectors), slice(vectors, vectors + mask_width)
        self.pixels = slice(self.mask.stop, self.width)
        self.is_plain = frames == 1 and not mask_width

    def frame_columns(self, name: str, frame: int) -> slice:
        """Where a part has its `frame`, counted from the oldest."""
        width = self._layout.parts[name].width
        start = self.slices[name].start + width * min(frame, self.repeats[name] - 1)
        return slice(start, start + width)

    def join(self, frames: Sequence[np.ndarray], mask: np.ndarray | bool = True) -> np.ndarray:
        """Flat observations, each [..., layout.width] -> [..., width]"""
        rows = np.empty((*frames[0].shape[:-1], self.width), np.float32)
        for name, part in self._layout.parts.items():
            for index, frame in enumerate(frames):
                rows[..., self.frame_columns(name, index)] = frame[..., part.columns]
        rows[..., self.mask] = mask
        return rows

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """The inverse of `join`, without the mask."""
        return [
            np.concatenate([rows[..., self.frame_columns(name, index)] for name in self.slices], axis=-1)
            for index in range(self.frames)
        ]

    def advance(self, previous: np.ndarray | None, frame: np.ndarray, mask: np.ndarray | bool = True) -> np.ndarray:
        """The row after `previous`. An episode's first row, which has none before it, repeats its frame."""
        if previous is None:
            return self.join([frame] * self.frames, mask)
        rows = np.empty_like(previous)
        for name, part in self._layout.parts.items():
            start, stop = self.slices[name].start, self.slices[name].stop
            rows[..., start : stop - part.width] = previous[..., start + part.width : stop]
            rows[..., stop - part.width : stop] = frame[..., part.columns]
        rows[..., self.mask] = mask
        return rows
