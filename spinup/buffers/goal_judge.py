"""Rewards and terminations of stored steps under other goals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinup.buffers.storage import ReplayBuffer
from spinup.envs.goals import GoalRules, numeric_info
from spinup.envs.training import Step

_CHECKED_ROWS = 500  # of each run, against the environment's own goal functions


class GoalJudge:
    def __init__(self, rules: GoalRules, storage: ReplayBuffer, achieved_goal: slice) -> None:
        self.rules, self._storage, self._achieved = rules, storage, achieved_goal

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        """What judging needs later: each step's info, and which terminations no other goal would undo."""
        columns = {"crashed": np.zeros_like(step.terminated)}
        for lane, info in enumerate(step.infos):
            obs, next_obs, terminated = step.obs[lane], step.next_obs[lane], bool(step.terminated[lane])
            if self._storage.count < _CHECKED_ROWS:
                self.rules.check_step(obs, next_obs, float(step.reward[lane]), terminated, info)
            columns["crashed"][lane] = self.rules.is_crash(obs, next_obs, terminated, info)
            for key, value in numeric_info(info).items():
                # The shape is part of the name, so an entry that changes its shape does no harm.
                name = f"info.{value.dtype.kind}{'x'.join(map(str, value.shape))}.{key}"
                columns.setdefault(name, np.full((len(step), *value.shape), np.nan, np.float32))[lane] = value
        return columns

    def judge(self, ids: np.ndarray, desired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward and the termination of each row, had its goal been `desired`."""
        step = self._storage.read("next_obs", ids, self._achieved), desired, lambda: self._infos(ids)
        return self.rules.rewards(*step), self.rules.terminations(*step) | self._storage.read("crashed", ids)

    def _infos(self, ids: np.ndarray) -> Iterator[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in ids]
        for name in [name for name in self._storage.columns if name.startswith("info.")]:
            _, kind, key = name.split(".", 2)
            values = self._storage.read(name, ids)
            present = np.flatnonzero(~np.isnan(values.reshape(len(ids), -1)).all(-1))
            typed = values[present].astype({"b": bool, "f": np.float32}.get(kind[0], np.int64))
            for row, value in zip(present, typed, strict=True):
                infos[row][key] = value
        return iter(infos)
