"""The environments that a run trains on, as the loop sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from spinup.envs.local import LocalEnvs
from spinup.errors import TrainingError, warn
from spinup.seeding import keeping_torch_random


@dataclass(slots=True)
class Step:
    """One step of all N environments, as the buffers receive it."""

    obs: np.ndarray  # [N, width], flat but not normalised
    action: np.ndarray  # [N, act_dim] in units of [-1, 1], or [N] indices
    reward: np.ndarray  # [N]
    next_obs: np.ndarray  # [N, width]; at an episode's end, its last observation
    terminated: np.ndarray  # [N]
    episode_end: np.ndarray  # [N], terminated or cut short
    index: np.ndarray  # [N], the step's place in its episode, from 0
    extras: dict[str, np.ndarray]
    infos: list[dict[str, Any]]
    repeated: np.ndarray | None = None  # [N], lanes that were resetting, and show an earlier transition again

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def completed(self) -> np.ndarray:
        """[N]: the lanes in which a whole episode has ended, and has a return."""
        return self.episode_end if self.repeated is None else self.episode_end & ~self.repeated

    @property
    def has_endings(self) -> bool:
        return True in self.episode_end.tolist()  # several times quicker than any() for a few environments


class TrainingEnvs(Protocol):
    """N environments that step together. Each is called a lane. When and how they reset is their own affair."""

    def observe(self) -> np.ndarray:
        """[N, width]: what the next action answers. After an episode's end, the next episode's first observation."""

    def step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> np.ndarray:
        """Returns a mask [N] of the lanes whose open episodes could not be restored, and start anew."""

    def abandon_episodes(self) -> np.ndarray:
        """Start all lanes anew, so that the environment can be used for testing. Returns those that were open."""


class SeededEnvs:
    """Each episode is seeded by the run's seed, its lane and its number, so its actions are all there is to save.

    An environment is reset only when its next observation is needed. Resets are not steps.
    """

    def __init__(self, group: LocalEnvs, lanes: int, width: int, seeds: Callable[..., int], may_replay: bool) -> None:
        self._group, self._seeds, self._may_replay = group, seeds, may_replay
        self._obs = np.zeros((lanes, width), np.float32)
        self._episodes = [0] * lanes  # begun so far
        self._actions: list[list[np.ndarray]] = [[] for _ in range(lanes)]  # of the open episodes
        self._waiting = list(range(lanes))  # for a reset

    def _reset(self, lane: int, episode: int) -> np.ndarray:
        seed = self._seeds("train", lane, episode)
        with keeping_torch_random(seed):
            return self._group.reset(lane, seed)

    def observe(self) -> np.ndarray:
        if self._waiting:
            self._obs = self._obs.copy()  # a rollout still holds the old one, as the episodes' last observations
            while self._waiting:
                lane = self._waiting[0]
                self._obs[lane] = self._reset(lane, self._episodes[lane] + 1)
                self._episodes[self._waiting.pop(0)] += 1
        return self._obs

    def step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step:
        index = np.array([*map(len, self._actions)], np.int32)
        try:
            next_obs, rewards, terminated, ended, infos = zip(*self._group.step(action), strict=True)
        except TrainingError as error:
            error.in_step = True
            raise
        for lane, has_ended in enumerate(ended):
            self._actions[lane].append(action[lane])
            if has_ended:
                self._end_episode(lane)
        obs, self._obs = self._obs, np.array(next_obs)
        return Step(
            obs, action, np.array(rewards), self._obs, np.array(terminated), np.array(ended), index, extras, list(infos)
        )

    def _end_episode(self, lane: int) -> None:
        self._actions[lane] = []
        self._waiting.append(lane)

    def abandon_episodes(self) -> np.ndarray:
        were_open = np.array([bool(actions) for actions in self._actions])
        for lane in np.flatnonzero(were_open).tolist():
            self._end_episode(lane)
        return were_open

    def state_dict(self) -> dict[str, Any]:
        # An episode that was reset, and failed before its first step, begins again.
        unplayed = [not actions and lane not in self._waiting for lane, actions in enumerate(self._actions)]
        episodes = [count - is_unplayed for count, is_unplayed in zip(self._episodes, unplayed, strict=True)]
        return {"obs": self._obs, "episodes": episodes, "actions": [*map(np.array, self._actions)]}

    def load_state_dict(self, state: dict[str, Any]) -> np.ndarray:
        """Plays the open episodes again."""
        if "obs" not in state:  # the run was on a vector environment
            self._episodes = [state["starts"] * 10**9] * len(self._obs)  # past any that it may have begun like this
            return state["open"]
        self._obs, self._episodes = state["obs"], state["episodes"]
        self._actions = [list(actions) for actions in state["actions"]]
        self._waiting = [lane for lane, actions in enumerate(self._actions) if not actions]
        lost = np.zeros(len(self._obs), bool)
        for lane, actions in enumerate(state["actions"]):
            if len(actions) and not (self._may_replay and self._reproduces(lane, actions)):
                lost[lane] = True
                self._end_episode(lane)
        if lost.any() and self._may_replay:
            warn(
                "The environment does not repeat an episode from the same seed and actions, so the run goes on "
                "with a new episode, and will differ from an unbroken one. Draw randomness from self.np_random."
            )
        return lost

    def _reproduces(self, lane: int, actions: np.ndarray) -> bool:
        self._reset(lane, self._episodes[lane])
        outcome = self._group.play(lane, actions)
        return not outcome.ended and np.array_equal(outcome.obs, self._obs[lane])
