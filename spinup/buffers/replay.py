"""Experience replay. Sampling is written once, as a row of stages that the wrappers override."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from spinup.buffers.batch import Batch, Samples
from spinup.buffers.goal_judge import GoalJudge
from spinup.buffers.plan import plan_replay
from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Burst, Context, Goals, Wrapper
from spinup.envs.goal_rules import GoalRules
from spinup.envs.normalizer import Normalizer
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.envs.training import Step
from spinup.errors import TrainingError, UsageError, warn
from spinup.fast.pixels import normalizing_for
from spinup.seeding import CPU, derive_seed

# Many batches share one draw, but it should still fit the cache.
_MOST_ROWS_PER_DRAW, _MOST_BYTES_PER_DRAW = 8192, 32 * 2**20


class _Uniform(Wrapper):
    """Supplies the default of the stages that only one wrapper may override."""

    name = "uniform"


class Replay:
    """Stores steps, and draws transitions through the wrappers' stages. It needs no algorithm:

        replay = Replay(Hindsight(ReplayBuffer(100_000)), env)
        replay.add_transition(obs, action, reward, next_obs, terminated, truncated, info)
        samples = replay.sample(256)

    `wrappers` is a buffer in its wrappers, or a text such as "her+nstep". `env` is read, and never stepped.
    """

    def __init__(
        self,
        wrappers: ReplayBuffer | Wrapper | str,
        env: Env,
        *,
        gamma: float = 0.99,
        seed: int = 0,
        num_envs: int = 1,
        capacity: int | None = None,
        batch_size: int = 256,
        normalizer: Normalizer | None = None,
        device: torch.device = CPU,
    ) -> None:
        plan = plan_replay(wrappers)
        self.spec = normalizer.spec if normalizer else Spec(env.observation_space, env.action_space)
        self._normalizer = normalizer or Normalizer(self.spec)
        self._gamma, self._batch_size, self._device = gamma, batch_size, device
        self.storage = plan.storage
        if len(self.storage):
            warn(
                f"The ReplayBuffer held {len(self.storage):,} transitions, and is emptied. Pass a new one to keep them."
            )
        self.storage.clear(capacity or self.storage.requested_capacity or 1_000_000, num_envs, self.spec)
        self.wrappers = [_Uniform(self.storage), *sorted(plan.wrappers, key=lambda wrapper: wrapper.order)]
        self._drawer, self._lookahead = self._only("draw"), self._only("lookahead")
        self._watchers, self.listeners = self._overriding("added"), self._overriding("feedback")
        self._judge = None
        if self._overriding("relabel"):
            reward_fn = next((w.reward_fn for w in plan.wrappers if w.reward_fn), None)
            terminated_fn = next((w.terminated_fn for w in plan.wrappers if w.terminated_fn), None)
            rules = GoalRules(env, self.spec, reward_fn, terminated_fn)
            self._judge = GoalJudge(rules, self.storage, self.spec.slices["achieved_goal"])
        for wrapper in self.wrappers:
            wrapper.context = Context(self.storage, self.spec, env)
            wrapper.rng = np.random.default_rng(derive_seed(seed, "replay", wrapper.name))
            wrapper.setup()
        self._rows_fitted = self._next_index = 0
        self._drawn_ids = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.storage)

    def _overriding(self, hook: str) -> list[Wrapper]:
        return [wrapper for wrapper in self.wrappers if wrapper.overrides(hook)]

    def _only(self, hook: str) -> Wrapper:
        found = self._overriding(hook)
        if len(found) > 1:
            raise UsageError(f"{found[0].name} and {found[1].name} both override {hook}(); keep one in --replay.")
        return (found or self.wrappers)[0]

    def add(self, step: Step) -> None:
        """Store one step of all environments."""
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
        if self._judge:
            values |= self._judge.columns(step)
        self.storage.add(values)
        for wrapper in self._watchers:
            wrapper.added(step)

    def add_transition(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any] | None = None,
    ) -> None:
        """Store one step of a single environment, with observations and the action as the environment has them."""
        if self.storage.lanes > 1:
            raise UsageError(f"This replay is for {self.storage.lanes} environments; give add() a Step of them all.")
        first, second = (self.spec.layout.flatten(each)[None] for each in (obs, next_obs))
        if self.spec.images and self._next_index:  # pixels are stored once, so after a jump an episode must begin
            newest = self.storage.read("next_obs", np.array([self.storage.count - 1]))
            self._next_index *= np.array_equal(newest[:, self.spec.rows.pixels], first[:, self.spec.rows.pixels])
        unit_action, index = self.spec.actions.from_env(np.array([action])), np.array([self._next_index], np.int32)
        ends = np.array([bool(terminated)]), np.array([bool(terminated or truncated)])
        self.add(Step(first, unit_action, np.array([reward], float), second, *ends, index, {}, [info or {}]))
        self._next_index = 0 if terminated or truncated else self._next_index + 1

    def cut(self, lanes: np.ndarray) -> None:
        """Nothing to do: replay tells an episode's end from the next row's index."""

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        self._fit_normalizer()
        rows = min(_MOST_ROWS_PER_DRAW, _MOST_BYTES_PER_DRAW // (8 * self.spec.rows.width))
        at_once = 1 if self.listeners else max(rows // self._batch_size, 1)
        encode = normalizing_for(self._device, self._normalizer)
        for first in range(0, count, at_once):
            updates = np.arange(first, min(first + at_once, count))
            samples = self.sample(self._batch_size, Burst(updates, count, progress))
            yield from samples.batches(len(updates), encode, self._device)

    def _spinup_columns(self, progress: float) -> dict[str, float]:
        return {key: value for each in self.wrappers for key, value in each._spinup_columns(progress).items()}

    def _fit_normalizer(self) -> None:
        """On the new rows as the networks will see them: relabelled and reflected."""
        ids = np.arange(max(self._rows_fitted, self.storage.oldest), self.storage.count)
        if self._normalizer.normalize and len(ids):
            self._normalizer.fit(self._gather(ids, np.ones(len(ids), np.float32)).obs)
        self._rows_fitted = self.storage.count

    def sample(self, batch_size: int, burst: Burst | None = None) -> Samples:
        """`batch_size` transitions, flat but not normalised. With a `burst`, that many for each of its updates."""
        if not len(self.storage):
            raise UsageError("The replay is empty: add a step before sampling.")
        burst = burst or Burst(np.arange(1), 1, 0.0)
        sizes = np.full(len(burst.updates), len(self.storage))
        for wrapper in self.wrappers:
            sizes = np.clip(wrapper.window(sizes, burst), 1, len(self.storage))
        ids, weight = self._drawer.draw(sizes, batch_size, burst)
        if ids.shape != (len(sizes), batch_size) or ids.min() < self.storage.oldest or ids.max() >= self.storage.count:
            raise TrainingError(f"{self._drawer.name}.draw() must return [K, batch_size] ids of rows that are stored.")
        for wrapper in self.wrappers:
            ids, weight = wrapper.redraw(ids, weight, sizes)
        samples = self._gather(ids.ravel(), weight.ravel())
        self._drawn_ids = samples.ids
        return samples

    def _gather(self, ids: np.ndarray, weight: np.ndarray) -> Samples:
        """The stages after the draw, for the given rows."""
        desired, changed = None, np.zeros(len(ids), bool)
        if self._judge:
            goal = self.spec.slices["desired_goal"]
            goals = Goals(ids, weight, self.storage.read("next_obs", ids, goal))
            for wrapper in self.wrappers:
                goals = wrapper.relabel(goals)
            ids, weight, desired = goals.ids, goals.weight, goals.desired
            changed = (desired != self.storage.read("next_obs", ids, goal)).any(-1)
        reward, discount, last = self._fold(ids, desired, changed)
        obs, next_obs = self.storage.read("obs", ids), self.storage.read("next_obs", last)
        if desired is not None:
            obs[changed, goal] = next_obs[changed, goal] = desired[changed]
        names = [name for name in self.storage.columns if name.startswith("extras.")]
        extras = {name.removeprefix("extras."): self.storage.read(name, ids) for name in names}
        samples = Samples(ids, obs, self.storage.read("action", ids), reward, discount, next_obs, weight, extras)
        for wrapper in self.wrappers:
            samples = wrapper.transform(samples)
        return samples

    def _fold(self, ids: np.ndarray, desired: np.ndarray | None, changed: np.ndarray) -> tuple[np.ndarray, ...]:
        """Sum rewards over the steps ahead, up to a termination or the episode's end. Also gives the last row used."""
        reward, discount, last = np.zeros(len(ids), np.float32), np.ones(len(ids), np.float32), ids.copy()
        steps = self._lookahead.lookahead()
        episode_last = self.storage.episode_last(ids) if steps > 1 else ids
        going = np.arange(len(ids))
        for ahead in range(steps):
            rows = ids[going] + ahead * self.storage.lanes
            step_reward, terminated = self.storage.read("reward", rows), self.storage.read("terminated", rows)
            if self._judge and desired is not None and (redo := np.flatnonzero(changed[going])).size:
                step_reward[redo], terminated[redo] = self._judge.judge(rows[redo], desired[going[redo]])
            reward[going] += discount[going] * step_reward
            discount[going] *= self._gamma * ~terminated
            last[going] = rows
            going = going[~terminated & (rows < episode_last[going])]
        return reward, discount, last

    def feedback(self, report: Any) -> None:
        """Hand `report["priority"]`, for the latest sample, to the wrappers that listen for it."""
        for wrapper in self.listeners:
            priority = report.get("priority") if isinstance(report, dict) else None
            values = None if priority is None else torch.as_tensor(priority).numpy(force=True)
            if values is None or values.shape != self._drawn_ids.shape:
                raise TrainingError(
                    f'--replay {wrapper.name} needs update() to return "priority", one number for each row '
                    "of the batch, such as the absolute TD error."
                )
            if not np.isfinite(values).all():
                raise TrainingError("update() returned a priority that is not finite: learning diverged.")
            wrapper.feedback(self._drawn_ids, values)

    def state_dict(self) -> dict[str, Any]:
        """The rows and the wrappers are saved apart from this."""
        return {"rows_fitted": self._rows_fitted} | (self._judge.rules.state_dict() if self._judge else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rows_fitted = state["rows_fitted"]
        if self._judge:
            self._judge.rules.load_state_dict(state)
