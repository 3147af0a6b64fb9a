"""Rewards and terminations of stored steps under other goals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinup.buffers.storage import ReplayBuffer
from spinup.envs.goal_rules import GoalRules
from spinup.envs.goals import numeric_info
from spinup.envs.training import Step
from spinup.errors import note

# Real steps are checked against the goal functions: all of the first, then one in so many, and every one that ends
# an episode or pays another reward than the step before.
_FIRST_ROWS, _ONE_IN = 500, 17


class GoalJudge:
    def __init__(self, rules: GoalRules, storage: ReplayBuffer, achieved_goal: slice) -> None:
        self.rules, self._storage, self._achieved = rules, storage, achieved_goal

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        """What judging needs later: each step's info, and which terminations no other goal would undo."""
        columns = {"crashed": np.zeros_like(step.terminated)}
        for lane, info in enumerate(step.infos):
            obs, next_obs, terminated = step.obs[lane], step.next_obs[lane], bool(step.terminated[lane])
            reward, row = float(step.reward[lane]), self._storage.count + lane
            is_new = row < max(_FIRST_ROWS, len(step)) or self._storage.read(
                "reward", np.array(row - len(step))
            ) != np.float32(reward)
            is_due = is_new or terminated or row % _ONE_IN == 0
            if is_due and (penalty := self.rules.check_step(obs, next_obs, reward, terminated, info)):
                if "penalty" not in self._storage.columns and "penalty" not in columns:
                    note(f"A crash costs {-penalty:.3g} more than compute_reward says, under relabelled goals too.")
                columns.setdefault("penalty", np.zeros(len(step), np.float32))[lane] = penalty
                columns["crashed"][lane] = True
            else:
                columns["crashed"][lane] = self.rules.is_crash(obs, next_obs, terminated, info)
            for key, value in numeric_info(info).items():
                # The shape is part of the name, so an entry that changes its shape does no harm.
                name = f"info.{value.dtype.kind}{'x'.join(map(str, value.shape))}.{key}"
                columns.setdefault(name, np.full((len(step), *value.shape), np.nan, np.float32))[lane] = value
        return columns

    def judge(self, ids: np.ndarray, desired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward and the termination of each row, had its goal been `desired`."""
        step = self._storage.read("next_obs", ids, self._achieved), desired, lambda: self._infos(ids)
        penalties = self._storage.read("penalty", ids) if "penalty" in self._storage.columns else 0
        return self.rules.rewards(*step) + penalties, self.rules.terminations(*step) | self._storage.read(
            "crashed", ids
        )

    def _infos(self, ids: np.ndarray) -> Iterator[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in ids]
        for name in [name for name in self._storage.columns if name.startswith("info.")]:
            _, kind, key = name.split(".", 2)
            values = self._storage.read(name, ids)
            present = np.flatnonzero(~np.isnan(values.reshape(len(ids), -1)).all(-1))
            typed: np.ndarray = values[present].astype({"b": bool, "f": np.float32}.get(kind[0], np.int64))
            for row, value in zip(present, typed, strict=True):
                infos[row][key] = value
        return iter(infos)
