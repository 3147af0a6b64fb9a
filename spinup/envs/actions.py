"""Between an algorithm's actions (units of [-1, 1], or indices from 0) and the environment's."""

from typing import Any, Literal, Protocol

import numpy as np
from gymnasium import Space, spaces

from spinup.errors import UsageError
from spinup.fast.finite import all_finite

ActionKind = Literal["bounded", "unbounded", "discrete", "multi_discrete"]

# Some environments write "no bound" as the largest float.
_NO_BOUND = 1e9


class Actions(Protocol):
    """One kind of action space. Arrays have a row for each environment, in the algorithm's units."""

    kind: ActionKind
    width: int  # numbers in one action
    shape: tuple[int, ...]  # of one action, as `act` returns it
    dtype: type

    def check(self, action: np.ndarray) -> str | None:
        """What is wrong with these actions, if anything, as the end of the sentence "act() returned ..."."""

    def clip(self, action: np.ndarray) -> np.ndarray: ...

    def to_env(self, action: np.ndarray) -> Any: ...

    def from_env(self, action: np.ndarray) -> np.ndarray: ...

    def random(self, rng: np.random.Generator, rows: int) -> np.ndarray: ...


class BoxActions:
    """Scales each dimension by its own bounds. A dimension that lacks one is only clipped to the other."""

    dtype: type = np.float32

    def __init__(self, space: spaces.Box) -> None:
        self.space = space
        self.low, self.high = space.low.astype(np.float64).ravel(), space.high.astype(np.float64).ravel()
        bounded = (self.low > -_NO_BOUND) & (self.high < _NO_BOUND)
        low, high = np.where(bounded, self.low, -1.0), np.where(bounded, self.high, 1.0)
        self.centre, self.half_range = (high + low) / 2, (high - low) / 2
        self.kind: ActionKind = "bounded" if bounded.all() else "unbounded"
        self.width = len(low)
        self.shape: tuple[int, ...] = (self.width,)
        self._is_scaled = bool(self.centre.any() or (self.half_range != 1).any())
        self._is_as_given = not self._is_scaled and len(space.shape) == 1 and space.dtype == np.float32
        self._unit_low = np.where(bounded, -1, self.low).astype(np.float32)
        self._unit_high = np.where(bounded, 1, self.high).astype(np.float32)

    def check(self, action: np.ndarray) -> str | None:
        return None if all_finite(action) else "NaN or infinity. Try a lower learning rate or --normalize_obs."

    def clip(self, action: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(action, self._unit_low), self._unit_high)

    def to_env(self, action: np.ndarray) -> Any:
        """[..., width] -> [..., *shape], inside the space."""
        if self._is_as_given and action.dtype == self.space.dtype:
            return self.clip(action)
        if self._is_scaled:
            action = self.centre + self.half_range * action
        inside = np.minimum(np.maximum(action, self.low), self.high)
        return inside.astype(self.space.dtype).reshape(action.shape[:-1] + self.space.shape)

    def float32_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Rounded inwards, so that a float32 between them is inside a float64 space too."""
        low, high = (np.clip(bound, -3e38, 3e38).astype(np.float32) for bound in (self.low, self.high))
        return np.where(low < self.low, np.nextafter(low, high), low), np.where(
            high > self.high, np.nextafter(high, low), high
        )

    def from_env(self, action: np.ndarray) -> np.ndarray:
        """[rows, *shape] -> [rows, width], clipped to the space."""
        inside = np.clip(np.reshape(action, (len(action), self.width)), self.low, self.high)
        return ((inside - self.centre) / np.where(self.half_range > 0, self.half_range, 1)).astype(np.float32)

    def random(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        return rng.uniform(-1, 1, (rows, self.width)).astype(np.float32)


class DiscreteActions:
    """Shifts indices by the space's `start`."""

    kind: ActionKind = "discrete"
    width = 1
    shape: tuple[int, ...] = ()
    dtype: type = np.int64

    def __init__(self, space: spaces.Discrete[Any]) -> None:
        self.space = space
        self.start, self.count = int(space.start), int(space.n)

    def check(self, action: np.ndarray) -> str | None:
        is_valid = all(index in range(self.count) for index in action.tolist())
        return None if is_valid else f"{action}; indices go from 0 to {self.count - 1}."

    def clip(self, action: np.ndarray) -> np.ndarray:
        return action

    def to_env(self, action: np.ndarray) -> Any:
        return action + self.start if np.ndim(action) else int(action) + self.start

    def from_env(self, action: np.ndarray) -> np.ndarray:
        return np.asarray(action, np.int64) - self.start

    def random(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        return rng.integers(self.count, size=rows)


class MultiDiscreteActions:
    """Several choices at once, as a flat row of indices from 0. A MultiBinary's choices have two options each."""

    kind: ActionKind = "multi_discrete"
    dtype: type = np.int64

    def __init__(self, space: spaces.MultiDiscrete | spaces.MultiBinary) -> None:
        self.space = space
        if isinstance(space, spaces.MultiBinary):
            space = spaces.MultiDiscrete(np.full(space.shape, 2))
        self.starts, self.counts = space.start.astype(np.int64).ravel(), space.nvec.astype(np.int64).ravel()
        self.width = len(self.counts)
        self.shape: tuple[int, ...] = (self.width,)

    def check(self, action: np.ndarray) -> str | None:
        is_valid = ((action >= 0) & (action < self.counts) & (action == np.floor(action))).all()
        return None if is_valid else f"{action}; indices go from 0 to {self.counts - 1}."

    def clip(self, action: np.ndarray) -> np.ndarray:
        return action

    def to_env(self, action: np.ndarray) -> Any:
        return (action + self.starts).astype(self.space.dtype).reshape(action.shape[:-1] + self.space.shape)

    def from_env(self, action: np.ndarray) -> np.ndarray:
        return np.asarray(action, np.int64).reshape(len(action), self.width) - self.starts

    def random(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        return rng.integers(self.counts, size=(rows, self.width))


def actions_for(space: Space[Any]) -> Actions:
    if isinstance(space, spaces.Discrete):
        return DiscreteActions(space)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return MultiDiscreteActions(space)
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return BoxActions(space)
    raise UsageError(
        f"No method here handles the action space {space}. Wrap the environment (gymnasium.ActionWrapper) "
        "so that it takes a float Box, a Discrete, a MultiDiscrete or a MultiBinary."
    )
