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
        chance = 1.0 if steps < self._config.start_steps else self._config.random_action_prob
        if chance:
            replaced = self._rng.random(len(action)) < chance
            action[replaced] = self._spec.random_actions(self._rng, rows)[replaced]
        return self._spec.actions.clip(action)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
