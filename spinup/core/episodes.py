"""The returns of the training episodes that are under way."""

from typing import Any

import numpy as np

from spinup.core.metrics import Metrics
from spinup.envs.checked import success_of
from spinup.envs.training import Step


class OpenEpisodes:
    def __init__(self, lanes: int, metrics: Metrics) -> None:
        self._returns, self._metrics = [0.0] * lanes, metrics
        self.latest_return: float | None = None  # of the last episode that ended
        self.all_just_ended = False

    def record(self, step: Step) -> None:
        ended = step.episode_end.tolist()
        self.all_just_ended = False not in ended
        for lane, reward in enumerate(step.reward.tolist()):
            self._returns[lane] += reward
            if ended[lane]:
                self.latest_return, self._returns[lane] = self._returns[lane], 0.0
                length = int(step.index[lane]) + 1
                self._metrics.add_episode("", self.latest_return, length, success_of(step.infos[lane]))

    def forget(self, lanes: np.ndarray) -> None:
        self._returns = np.where(lanes, 0.0, self._returns).tolist()

    def state_dict(self) -> dict[str, Any]:
        return {"returns": self._returns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._returns = state["returns"]
