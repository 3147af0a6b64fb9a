"""Hindsight experience replay (Andrychowicz et al., 2017, arXiv:1707.01495)."""

from typing import Any, Literal

import numpy as np

from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Goals, Wrapper
from spinup.envs.goal_functions import GoalFunction
from spinup.settings import Fraction, setting


class Hindsight(Wrapper):
    """Judges k of every k + 1 sampled rows by a goal that was really achieved.

    The paper stores k relabelled copies; relabelling at sampling gives the same mix from a smaller buffer.
    `reward_fn` and `terminated_fn` take (achieved_goal, desired_goal, info), and replace the environment's.
    """

    class Config(Wrapper.Config):
        strategy: Literal["future", "final", "episode", "random", "desired"] = setting(
            "future", "where new goals come from; desired takes those that other episodes were asked to reach"
        )
        k: float = setting(4, "relabelled transitions for each one that keeps its goal", gt=0, le=1e6)
        desired_share: Fraction = setting(0.0, "share of the relabelled transitions that use the strategy desired")

    name = "her"
    order = -10  # other wrappers refine the goal that this one chose
    config: Config

    def __init__(
        self,
        inner: ReplayBuffer | Wrapper,
        *,
        reward_fn: GoalFunction | None = None,
        terminated_fn: GoalFunction | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(inner, **settings)
        self.reward_fn, self.terminated_fn = reward_fn, terminated_fn

    def relabel(self, goals: Goals) -> Goals:
        chosen = np.flatnonzero(self.rng.random(len(goals.ids)) < self.config.k / (self.config.k + 1))
        storage, slices = self.context.storage, self.context.spec.slices
        if share := 1.0 if self.config.strategy == "desired" else self.config.desired_share:
            borrows = self.rng.random(len(chosen)) < share
            others = self.rng.integers(storage.oldest, storage.count, borrows.sum())
            goals.desired[chosen[borrows]] = storage.read("obs", others, slices["desired_goal"])
            chosen = chosen[~borrows]
        goals.desired[chosen] = storage.read("next_obs", self._sources(goals.ids[chosen]), slices["achieved_goal"])
        return goals

    def _sources(self, ids: np.ndarray) -> np.ndarray:
        """For each row, the row whose outcome becomes its goal."""
        storage, strategy = self.context.storage, self.config.strategy
        if strategy == "random":
            return self.rng.integers(storage.oldest, storage.count, len(ids))
        last = storage.episode_last(ids)
        if strategy == "final":
            return last
        first = ids if strategy == "future" else storage.episode_first(ids)
        return first + storage.lanes * self.rng.integers((last - first) // storage.lanes + 1)
