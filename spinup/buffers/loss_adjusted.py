"""Loss-adjusted prioritised replay, LAP (Fujimoto et al., 2020, arXiv:2007.06049), as TD7 uses it."""

import numpy as np

from spinup.buffers.prioritized import Prioritized
from spinup.buffers.wrapper import Burst, Wrapper
from spinup.settings import Count, Fraction, setting


class LossAdjusted(Prioritized):
    """Draws a row in proportion to max(|priority|, 1)^alpha. With a Huber loss that needs no importance weights."""

    class Config(Wrapper.Config):
        alpha: Fraction = setting(0.4, "how much priorities count; 0 is uniform")
        refresh: Count = setting(
            250, "updates after which the priority of new transitions falls to the largest one stored"
        )

    name = "lap"
    config: Config  # type: ignore[assignment]

    def setup(self) -> None:
        super().setup()
        self._updates = 0

    def weights(self, ids: np.ndarray, burst: Burst) -> np.ndarray:
        return np.ones(ids.shape, np.float32)

    def scaled(self, priority: np.ndarray) -> np.ndarray:
        return np.maximum(priority, 1) ** self.config.alpha

    def feedback(self, ids: np.ndarray, priority: np.ndarray) -> None:
        super().feedback(ids, priority)
        self._updates += 1
        if self._updates % self.config.refresh == 0:
            self._highest = self._tree.largest()
