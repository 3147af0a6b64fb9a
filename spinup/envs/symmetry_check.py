"""Testing a symmetry against the simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinup.envs.known_symmetries import declared_symmetry
from spinup.envs.source import EnvLike, EnvSource
from spinup.envs.spec import Spec
from spinup.envs.symmetry import Symmetry
from spinup.errors import UsageError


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
    with source.make(index=1) as plain, source.make(index=2) as mirrored:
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
