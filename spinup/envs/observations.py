"""How an observation of any supported space lies in one flat float32 vector."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from spinup.envs.images import ImageShape, image_shape, looks_like_image
from spinup.errors import UsageError

Key = str | int


@dataclass(frozen=True)
class Part:
    """One leaf of an observation space: numbers as they are, categories one-hot."""

    path: tuple[Key, ...]
    space: Space[Any]
    columns: slice
    image: ImageShape | None = None

    @property
    def width(self) -> int:
        return self.columns.stop - self.columns.start

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.space.shape or ()

    @property
    def categories(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The first value and the number of values of each entry, for a categorical space."""
        return _categories(self.space)

    def encode(self, value: Any, batch: tuple[int, ...]) -> np.ndarray:
        """[*batch, *shape] -> [*batch, width]"""
        array = np.asarray(value)
        if array.shape != batch + self.shape:
            raise ValueError(f"{self.name} has shape {array.shape}, but its space says {batch + self.shape}")
        array = array.reshape(*batch, math.prod(self.shape))
        if self.image and array.dtype != np.uint8 and not np.array_equal(array, array.clip(0, 255) // 1):
            raise ValueError(f"{self.name} has pixels that are not whole numbers from 0 to 255")
        if (categories := self.categories) is None:
            return array.astype(np.float32)
        starts, counts = categories
        index = array - starts
        if not ((index >= 0) & (index < counts) & (index == index // 1)).all():
            raise ValueError(f"{self.name} is {value}, which is outside {self.space}")
        hot = np.zeros((*batch, counts.sum()), np.float32)
        np.put_along_axis(hot, index.astype(np.int64) + counts.cumsum() - counts, 1.0, axis=-1)
        return hot

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """[rows, width] -> [rows, *shape]. Floats stay float32; other kinds get their space's type back."""
        if (categories := self.categories) is not None:
            starts, counts = categories
            groups = np.split(encoded, counts.cumsum()[:-1], axis=-1)
            encoded = np.stack([group.argmax(-1) for group in groups], -1) + starts
        if not np.issubdtype(self.space.dtype, np.floating):
            encoded = encoded.astype(self.space.dtype)
        return encoded.reshape(len(encoded), *self.shape)

    def pick(self, observation: Any) -> Any:
        for key in self.path:
            try:
                observation = observation[key]
            except KeyError, IndexError, TypeError:
                raise ValueError(f"the part {self.name!r} of its space is missing") from None
        return observation


class ObservationLayout:
    """Flattens observations. The parts of a Dict are sorted by key, with the images last."""

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.parts: dict[str, Part] = {}
        self.width = 0
        for path, leaf in sorted(_leaves(space, ()), key=lambda found: image_shape(found[1]) is not None):
            categories = _categories(leaf)
            width = math.prod(leaf.shape or ()) if categories is None else int(categories[1].sum())
            part = Part(path, leaf, slice(self.width, self.width + width), image_shape(leaf))
            self.parts[part.name] = part
            self.width += width
        if not self.width:
            raise UsageError("The observation space is empty: give the environment something to observe.")
        self._vector_shape = space.shape if isinstance(space, spaces.Box) and len(space.shape) == 1 else None

    def flatten(self, observation: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """A new array [*batch, width]. Raises ValueError if the observation does not fit the space."""
        if not batch and type(observation) is np.ndarray and observation.shape == self._vector_shape:
            return observation.astype(np.float32)
        return np.concatenate([part.encode(part.pick(observation), batch) for part in self.parts.values()], axis=-1)

    def unflatten(self, flat: np.ndarray) -> Any:
        """[rows, width] -> a batch in the environment's own structure."""
        return self.nest({name: part.decode(flat[:, part.columns].copy()) for name, part in self.parts.items()})

    def nest(self, by_name: dict[str, Any]) -> Any:
        """Arrange one value for each part in the structure of the space."""
        by_path = {part.path: by_name[name] for name, part in self.parts.items()}

        def build(space: Space[Any], path: tuple[Key, ...]) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: build(inner, (*path, key)) for key, inner in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(build(inner, (*path, index)) for index, inner in enumerate(space))
            return by_path[path]

        return build(self.space, ())

    def batch_shape(self, observation: Any) -> tuple[int, ...]:
        """() for one observation, (rows,) for a batch."""
        part = next(iter(self.parts.values()))
        shape = np.shape(part.pick(observation))
        return shape[:1] if len(shape) > len(part.shape) else ()


def _categories(space: Space[Any]) -> tuple[np.ndarray, np.ndarray] | None:
    if isinstance(space, spaces.Discrete):
        return np.array([space.start], np.int64), np.array([space.n], np.int64)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel().astype(np.int64), space.nvec.ravel().astype(np.int64)
    return None


def _leaves(space: Space[Any], path: tuple[Key, ...]) -> Iterator[tuple[tuple[Key, ...], Space[Any]]]:
    where = f" (part {'.'.join(map(str, path))!r})" if path else ""
    if isinstance(space, spaces.Dict):
        for key in sorted(space.keys(), key=str):
            yield from _leaves(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space):
            yield from _leaves(inner, (*path, index))
    elif isinstance(space, spaces.Box) and looks_like_image(space):
        raise UsageError(
            f"Image observations{where} must be uint8, not {space.dtype}: leave the scaling to the networks. "
            "For booleans, add --preprocess grid. If this is not an image, use gymnasium.wrappers.FlattenObservation."
        )
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield path, space
    else:
        raise UsageError(
            f"The observation space{where} is {type(space).__name__}. Wrap the environment so that it uses "
            "Gymnasium's Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple."
        )
