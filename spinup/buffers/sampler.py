"""Sampling, written once as a row of stages that the wrappers override."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spinup.buffers.batch import Samples, Step
from spinup.buffers.replay import ReplayBuffer
from spinup.buffers.wrapper import Burst, Context, Goals, Wrapper
from spinup.envs.goals import GoalRules, numeric_info
from spinup.errors import TrainingError, UsageError
from spinup.seeding import derive_seed

_CHECKED_ROWS = 500  # of each run, against the environment's own goal functions


class _Uniform(Wrapper):
    """Supplies the default of the stages that only one wrapper may override."""

    name = "uniform"


class Sampler:
    """Stores steps, and draws transitions through the wrappers' stages."""

    def __init__(self, wrappers: Sequence[Wrapper], context: Context, gamma: float, seed: int) -> None:
        self.storage: ReplayBuffer = context.storage
        self.wrappers = [_Uniform(self.storage), *sorted(wrappers, key=lambda wrapper: wrapper.order)]
        self._gamma, self._slices = gamma, context.spec.slices
        self._drawer, self._lookahead = self._only("draw"), self._only("lookahead")
        self._watchers, self.listeners = self._overriding("added"), self._overriding("feedback")
        self.rules: GoalRules | None = None
        if self._overriding("relabel"):
            reward_fn = next((w.reward_fn for w in wrappers if w.reward_fn), None)
            terminated_fn = next((w.terminated_fn for w in wrappers if w.terminated_fn), None)
            self.rules = GoalRules(context.env, context.spec, reward_fn, terminated_fn)
        for wrapper in self.wrappers:
            wrapper.context, wrapper.rng = context, np.random.default_rng(derive_seed(seed, "replay", wrapper.name))
            wrapper.setup()

    def _overriding(self, hook: str) -> list[Wrapper]:
        return [wrapper for wrapper in self.wrappers if wrapper.overrides(hook)]

    def _only(self, hook: str) -> Wrapper:
        found = self._overriding(hook)
        if len(found) > 1:
            raise UsageError(f"{found[0].name} and {found[1].name} both override {hook}(); keep one in --replay.")
        return (found or self.wrappers)[0]

    def add(self, step: Step) -> None:
        values = {
            "obs": step.obs,
            "action": step.action,
            "reward": step.reward.astype(np.float32),
            "next_obs": step.next_obs,
            "terminated": step.terminated,
            "index": step.index,
        }
        for key, value in step.extras.items():
            values[f"extras.{key}"] = value
        if self.rules:
            values |= self._goal_columns(step, self.rules)
        self.storage.add(values)
        for wrapper in self._watchers:
            wrapper.added(step)

    def _goal_columns(self, step: Step, rules: GoalRules) -> dict[str, np.ndarray]:
        """What relabelling needs later: each step's info, and which terminations no other goal would undo."""
        columns = {"crashed": np.zeros_like(step.terminated)}
        for lane, info in enumerate(step.infos):
            obs, next_obs, terminated = step.obs[lane], step.next_obs[lane], bool(step.terminated[lane])
            if self.storage.count < _CHECKED_ROWS:
                rules.check_step(obs, next_obs, float(step.reward[lane]), terminated, info)
            columns["crashed"][lane] = rules.is_crash(obs, next_obs, terminated, info)
            for key, value in numeric_info(info).items():
                # The shape is part of the name, so an entry that changes its shape does no harm.
                name = f"info.{value.dtype.kind}{'x'.join(map(str, value.shape))}.{key}"
                columns.setdefault(name, np.full((len(step.infos), *value.shape), np.nan, np.float32))[lane] = value
        return columns

    def _infos(self, ids: np.ndarray) -> Iterator[dict[str, Any]]:
        names = [name for name in self.storage.columns if name.startswith("info.")]
        infos: list[dict[str, Any]] = [{} for _ in ids]
        for name in names:
            _, kind, key = name.split(".", 2)
            values = self.storage.read(name, ids)
            present = np.flatnonzero(~np.isnan(values.reshape(len(ids), -1)).all(-1))
            typed = values[present].astype({"b": bool, "f": np.float32}.get(kind[0], np.int64))
            for row, value in zip(present, typed, strict=True):
                infos[row][key] = value
        return iter(infos)

    def sample(self, batch_size: int, burst: Burst) -> Samples:
        """The rows of one batch for each of the burst's updates, one batch after another."""
        sizes = np.full(len(burst.updates), len(self.storage))
        for wrapper in self.wrappers:
            sizes = np.clip(wrapper.window(sizes, burst), 1, len(self.storage))
        ids, weight = self._drawer.draw(sizes, batch_size, burst)
        if ids.shape != (len(sizes), batch_size) or ids.min() < self.storage.oldest or ids.max() >= self.storage.count:
            raise TrainingError(f"{self._drawer.name}.draw() must return [K, batch_size] ids of rows that are stored.")
        return self.read(ids.ravel(), weight.ravel())

    def read(self, ids: np.ndarray, weight: np.ndarray) -> Samples:
        """The stages after the draw, for the given rows."""
        goals = changed = None
        if self.rules:
            goal = self._slices["desired_goal"]
            goals = Goals(ids, weight, self.storage.read("next_obs", ids, goal))
            for wrapper in self.wrappers:
                goals = wrapper.relabel(goals)
            ids, weight = goals.ids, goals.weight
            changed = (goals.desired != self.storage.read("next_obs", ids, goal)).any(-1)
        reward, discount, last = self._fold(ids, goals, changed)
        obs, next_obs = self.storage.read("obs", ids), self.storage.read("next_obs", last)
        if goals is not None:
            obs[changed, goal] = next_obs[changed, goal] = goals.desired[changed]
        names = [name for name in self.storage.columns if name.startswith("extras.")]
        extras = {name.removeprefix("extras."): self.storage.read(name, ids) for name in names}
        samples = Samples(ids, obs, self.storage.read("action", ids), reward, discount, next_obs, weight, extras)
        for wrapper in self.wrappers:
            samples = wrapper.transform(samples)
        return samples

    def _fold(self, ids: np.ndarray, goals: Goals | None, changed: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Sum rewards over the steps ahead, up to a termination or the episode's end. Also gives the last row used."""
        reward, discount, last = np.zeros(len(ids), np.float32), np.ones(len(ids), np.float32), ids.copy()
        steps = self._lookahead.lookahead()
        episode_last = self.storage.episode_last(ids) if steps > 1 else ids
        going = np.arange(len(ids))
        for ahead in range(steps):
            rows = ids[going] + ahead * self.storage.lanes
            step_reward, terminated = self.storage.read("reward", rows), self.storage.read("terminated", rows)
            if goals is not None and changed is not None and (redo := np.flatnonzero(changed[going])).size:
                step_reward[redo], terminated[redo] = self._judge(rows[redo], goals.desired[going[redo]])
            reward[going] += discount[going] * step_reward
            discount[going] *= self._gamma * ~terminated
            last[going] = rows
            going = going[~terminated & (rows < episode_last[going])]
        return reward, discount, last

    def _judge(self, ids: np.ndarray, desired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.rules is not None
        step = self.storage.read("next_obs", ids, self._slices["achieved_goal"]), desired, lambda: self._infos(ids)
        return self.rules.rewards(*step), self.rules.terminations(*step) | self.storage.read("crashed", ids)
