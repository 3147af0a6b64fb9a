"""Symmetries of an environment: how to declare one, and how to test it against the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinup.envs.goals import env_attribute
from spinup.envs.source import Env, EnvLike, EnvSource, env_name
from spinup.envs.spec import Spec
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
    def observation(self, observation: Any, frames: np.ndarray) -> Any: ...

    @abstractmethod
    def action(self, action: np.ndarray, frames: np.ndarray) -> np.ndarray: ...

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


def declared_symmetry(env: Env) -> Symmetry:
    """The environment's `symmetry` attribute, or the one shipped for it. Never a guess."""
    from spinup.envs.known_symmetries import known_symmetry

    symmetry = env_attribute(env, "symmetry") or known_symmetry(env)
    if not isinstance(symmetry, Symmetry):
        raise UsageError(
            f"No symmetry is declared for {env_name(env)}. The Fetch tasks and Walker2d-v5 have one, unless a wrapper "
            "changes their observations or actions. Give the environment a `symmetry = spinup.Mirror(...)` "
            "attribute, pass Kaleidoscope(..., symmetry=...), or drop ker from --replay."
        )
    return symmetry


@dataclass(frozen=True)
class SymmetryErrors:
    """Absolute differences between the mirrored simulator and the mirror of the original, at each trial's end."""

    observation: dict[str, np.ndarray]  # by part of the observation: [trials, width]
    reward: np.ndarray  # [trials]

    @property
    def worst_median(self) -> float:
        """The largest median error of any entry of the observation, or of the reward."""
        return max(float(np.median(errors, axis=0).max()) for errors in (*self.observation.values(), self.reward))


def check_symmetry(
    env: EnvLike | EnvSource,
    symmetry: Symmetry | None = None,
    *,
    steps: int = 10,
    trials: int = 20,
    policy: Callable[[Any], Any] | None = None,
) -> SymmetryErrors:
    """Step one simulator, and a mirrored one with mirrored actions; measure how far they drift apart.

    Actions are random, unless a `policy` (observation in, action out) is given to bring about contacts.
    """
    source = env if isinstance(env, EnvSource) else EnvSource(env)
    if source.is_instance:
        raise UsageError("check_symmetry steps two copies of the environment: pass its id or a factory.")
    with source.make() as plain, source.make() as mirrored:
        symmetry = symmetry or declared_symmetry(plain)
        spec = Spec(plain.observation_space, plain.action_space)
        layout, frame, rng = spec.layout, symmetry.straight(1), np.random.default_rng(0)
        errors, reward_errors = [], []
        for trial in range(trials):
            obs, _ = plain.reset(seed=trial)
            mirrored.reset(seed=trial)
            symmetry.mirror_state(mirrored.unwrapped)
            for _ in range(steps):
                action = policy(obs) if policy else spec.actions.to_env(spec.actions.random(rng, 1)[0])
                obs, reward, terminated, truncated, _ = plain.step(action)
                seen, seen_reward, *_ = mirrored.step(symmetry.action(np.array([action]), frame)[0])
                if terminated or truncated:
                    break
            expected = symmetry.observation(layout.unflatten(layout.flatten(obs)[None]), frame)
            errors.append(np.abs(layout.flatten(expected, (1,))[0] - layout.flatten(seen)))
            reward_errors.append(abs(float(reward) - float(seen_reward)))
    by_part = {name: np.stack(errors)[:, part.columns] for name, part in layout.parts.items()}
    return SymmetryErrors(by_part, np.array(reward_errors))
