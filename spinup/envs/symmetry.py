"""How to declare a symmetry of an environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from spinup.envs.source import Env
from spinup.errors import UsageError


class Symmetry(ABC):
    """A family of changes of frame that leave the dynamics and the reward as they are.

    Observations and actions come as batches in the environment's own structure and units.
    They are copies, so they may be changed in place.
    """

    planes = 1  # how many mirror planes `draw` spreads over by default; 1 if there is only the one

    def draw(self, rng: np.random.Generator, rows: int, planes: int) -> np.ndarray:
        """Choose a frame for each row. By default: mirrored or not, at even odds."""
        return rng.random(rows) < 0.5

    def straight(self, rows: int) -> np.ndarray:
        """The frames of the exact mirror, which `check_symmetry` tests."""
        return np.ones(rows, bool)

    @abstractmethod
    def observation(self, observation: Any, frames: np.ndarray) -> Any:
        """The batch of observations, each in its own frame."""

    @abstractmethod
    def action(self, action: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The batch of actions, each in its own frame."""

    def mirror_state(self, env: Env) -> None:
        """Turn a freshly reset, unwrapped environment into its mirror image. Only `check_symmetry` needs this."""
        raise UsageError("Testing a symmetry needs a way to mirror the simulator: give it state= (or mirror_state).")


class Mirror(Symmetry):
    """One reflection, declared by functions that each mirror a whole batch."""

    def __init__(
        self,
        observation: Callable[[Any], Any],
        action: Callable[[np.ndarray], np.ndarray],
        state: Callable[[Any], None] | None = None,
    ) -> None:
        self._observation, self._action, self._state = observation, action, state

    def observation(self, observation: Any, frames: np.ndarray) -> Any:
        return _where(frames, self._observation(_copy(observation)), observation)

    def action(self, action: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return _where(frames, self._action(action.copy()), action)

    def mirror_state(self, env: Env) -> None:
        (self._state or super().mirror_state)(env)


def _copy(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {key: _copy(value) for key, value in batch.items()}
    return tuple(map(_copy, batch)) if isinstance(batch, tuple) else batch.copy()


def _where(chosen: np.ndarray, mirrored: Any, original: Any) -> Any:
    if isinstance(original, dict):
        return {key: _where(chosen, mirrored[key], value) for key, value in original.items()}
    if isinstance(original, tuple):
        return tuple(_where(chosen, *pair) for pair in zip(mirrored, original, strict=True))
    if np.shape(mirrored) != original.shape:
        raise ValueError(f"a batch of shape {original.shape} was mirrored into one of shape {np.shape(mirrored)}")
    return np.where(chosen.reshape(-1, *[1] * (original.ndim - 1)), mirrored, original)
