"""Steps the training environments, and knows how to get back into the middle of their episodes."""

from typing import Any

import numpy as np

from spinup.buffers.batch import Step
from spinup.core.metrics import Metrics
from spinup.envs.group import LaneGroup
from spinup.envs.lane import success_of
from spinup.seeding import derive_seed


class Collector:
    """Each episode is seeded by the run's seed, its lane and its number, so its actions are all there is to save.

    An environment is reset only when its next observation is needed. Resets are not steps.
    """

    def __init__(self, group: LaneGroup, lanes: int, width: int, seed: int, metrics: Metrics) -> None:
        self._group, self._seed, self._metrics = group, seed, metrics
        self._obs = np.zeros((lanes, width), np.float32)
        self._episodes = [0] * lanes  # begun so far
        self._returns = [0.0] * lanes
        self._actions: list[list[np.ndarray]] = [[] for _ in range(lanes)]  # of the open episodes
        self._waiting = list(range(lanes))  # for a reset
        self.latest_return: float | None = None

    @property
    def has_ended_episodes(self) -> bool:
        return bool(self._waiting)

    @property
    def between_episodes(self) -> bool:
        return len(self._waiting) == len(self._obs)

    def _reset(self, lane: int) -> np.ndarray:
        return self._group.reset(lane, derive_seed(self._seed, "train", lane, self._episodes[lane]))

    def observe(self) -> np.ndarray:
        if self._waiting:
            self._obs = self._obs.copy()  # a rollout still holds the old one, as the episodes' last observations
            for lane in self._waiting:
                self._episodes[lane] += 1
                self._obs[lane] = self._reset(lane)
            self._waiting = []
        return self._obs

    def step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step:
        index = np.array([*map(len, self._actions)], np.int32)
        outcomes = self._group.step(action)
        next_obs, rewards, terminated, ended, infos = zip(*outcomes, strict=True)
        for lane, outcome in enumerate(outcomes):
            self._actions[lane].append(action[lane])
            self._returns[lane] += outcome.reward
            if outcome.ended:
                self._metrics.add_episode("", self._returns[lane], len(self._actions[lane]), success_of(outcome.info))
                self.latest_return = self._returns[lane]
                self.abandon(lane)
        obs, self._obs = self._obs, np.array(next_obs)
        return Step(
            obs, action, np.array(rewards), self._obs, np.array(terminated), np.array(ended), index, extras, list(infos)
        )

    def abandon(self, lane: int) -> None:
        if lane not in self._waiting:
            self._actions[lane], self._returns[lane] = [], 0.0
            self._waiting.append(lane)

    def state_dict(self) -> dict[str, Any]:
        actions = [np.array(actions) for actions in self._actions]
        return {"obs": self._obs, "episodes": self._episodes, "returns": self._returns, "actions": actions}

    def resume(self, state: dict[str, Any], may_replay: bool) -> np.ndarray:
        """Play the open episodes again. Returns a mask of the lanes that start a new episode instead."""
        self._obs, self._episodes, self._returns = state["obs"], state["episodes"], state["returns"]
        self._actions = [list(actions) for actions in state["actions"]]
        self._waiting = [lane for lane, actions in enumerate(self._actions) if not actions]
        lost = np.zeros(len(self._obs), bool)
        for lane, actions in enumerate(state["actions"]):
            if len(actions) and not (may_replay and self._reproduces(lane, actions)):
                lost[lane] = True
                self.abandon(lane)
        return lost

    def _reproduces(self, lane: int, actions: np.ndarray) -> bool:
        self._reset(lane)
        outcome = self._group.play(lane, actions)
        return not outcome.ended and np.array_equal(outcome.obs, self._obs[lane])
