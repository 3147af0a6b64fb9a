"""Random actions in place of the algorithm's own."""

from typing import Any

import numpy as np

from spinup.config.schema import ReplayConfig
from spinup.envs.spec import Spec
from spinup.seeding import derive_seed


class Explorer:
    """Leaves actions alone: an on-policy method must see them as they were sampled."""

    def choose(self, action: np.ndarray, rows: np.ndarray, steps: int) -> np.ndarray:
        return action

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


class RandomExplorer(Explorer):
    """Replaces actions by random ones, during the warm-up and by chance. Replay holds them clipped."""

    def __init__(self, config: ReplayConfig, spec: Spec) -> None:
        self._config, self._spec = config, spec
        self._rng = np.random.default_rng(derive_seed(config.seed, "random actions"))

    def choose(self, action: np.ndarray, rows: np.ndarray, steps: int) -> np.ndarray:
        if chance := self._chance(steps):
            replaced = self._rng.random(len(action)) < chance
            action[replaced] = self._spec.random_actions(self._rng, rows)[replaced]
        return self._spec.actions.clip(action)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]

    def _chance(self, steps: int) -> float:
        return 1.0 if steps < self._config.start_steps else self._config.random_action_prob


class HoldingExplorer(RandomExplorer):
    """Repeats each random action for a few steps, as in Dabney et al.'s ez-greedy (2020), with even durations.

    Fresh random actions cancel out. One that is held gets somewhere: it closes a gripper and lifts it.
    """

    def __init__(self, config: ReplayConfig, spec: Spec) -> None:
        super().__init__(config, spec)
        self._held = spec.actions.random(self._rng, config.num_envs)
        self._steps_left = np.zeros(config.num_envs, np.int64)

    def choose(self, action: np.ndarray, rows: np.ndarray, steps: int) -> np.ndarray:
        starts = (self._steps_left == 0) & (self._rng.random(len(action)) < self._chance(steps))
        if count := int(starts.sum()):
            self._held[starts] = self._spec.actions.random(self._rng, count)
            self._steps_left[starts] = self._rng.integers(1, self._config.random_action_hold + 1, count)
        holding = self._steps_left > 0
        action[holding] = self._held[holding]
        self._steps_left[holding] -= 1
        return self._spec.actions.clip(action)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"held_actions": self._held.copy(), "steps_left": self._steps_left.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._held[:], self._steps_left[:] = state["held_actions"], state["steps_left"]
