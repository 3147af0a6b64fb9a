"""The returns and successes of the training episodes that are under way."""

from typing import Any

import numpy as np

from spinup.core.metrics import Episode, Metrics
from spinup.envs.checked import success_of
from spinup.envs.training import Step


class OpenEpisodes:
    def __init__(self, lanes: int, metrics: Metrics) -> None:
        self._returns, self._metrics = [0.0] * lanes, metrics
        self._any_success, self._reports_success = [False] * lanes, False
        self.latest_return: float | None = None  # of the last episode that ended
        self.all_just_ended = False

    def record(self, step: Step) -> None:
        ended = step.episode_end.tolist()
        self.all_just_ended = False not in ended
        for lane, (reward, info) in enumerate(zip(step.reward.tolist(), step.infos, strict=True)):
            if step.repeated is not None and step.repeated[lane]:
                continue
            self._returns[lane] += reward
            if (success := success_of(info)) is not None:
                self._reports_success, self._any_success[lane] = True, self._any_success[lane] or success
            if ended[lane]:
                success = bool(success) if self._reports_success else None
                episode = Episode(self._returns[lane], int(step.index[lane]) + 1, success, self._any_success[lane])
                self._metrics.add_episode("", episode)
                self.latest_return, self._returns[lane], self._any_success[lane] = episode.total, 0.0, False

    def forget(self, lanes: np.ndarray) -> None:
        for lane in np.flatnonzero(lanes):
            self._returns[lane], self._any_success[lane] = 0.0, False

    def state_dict(self) -> dict[str, Any]:
        return {"returns": self._returns, "any_success": self._any_success, "reports_success": self._reports_success}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._returns, self._reports_success = state["returns"], state.get("reports_success", False)
        self._any_success = state.get("any_success", self._any_success)
