"""What tells off-policy from on-policy training: which buffer is filled, and when batches are due."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from spinup.buffers.batch import Batch, Step
from spinup.buffers.plan import ReplayPlan
from spinup.buffers.replay import ReplayBuffer
from spinup.buffers.rollout import Rollout
from spinup.buffers.sampler import Sampler
from spinup.buffers.wrapper import Burst, Context
from spinup.core.agent import Agent
from spinup.core.config import ReplayConfig
from spinup.envs.source import Env
from spinup.errors import TrainingError, warn
from spinup.runs.restore import restore
from spinup.runs.snapshot import Snapshot
from spinup.seeding import derive_seed

_ROWS_PER_DRAW = 8192  # many batches share one call, but should still fit the cache
_WRAPPER_FIXTURES = ("inner", "config", "context", "given", "reward_fn", "terminated_fn")


def crossed(steps: int, stride: int, interval: int) -> bool:
    """Whether the last `stride` steps passed a multiple of `interval`."""
    return steps // interval > (steps - stride) // interval


class RolloutFeed:
    """One update for each epoch, on that epoch's steps."""

    storage = None

    def __init__(self, agent: Agent) -> None:
        self._agent, self._config = agent, agent.config
        self._rollout = Rollout()

    def choose_action(self, action: np.ndarray, steps: int) -> np.ndarray:
        return action

    def add(self, step: Step) -> None:
        self._rollout.add(step)

    def cut(self, lanes: np.ndarray) -> None:
        self._rollout.cut(lanes)

    def due_bursts(self, step: Step, steps: int, progress: float) -> Iterable[Iterator[Batch]]:
        return [self._burst()] if crossed(steps, self._config.num_envs, self._config.steps_per_epoch) else ()

    def _burst(self) -> Iterator[Batch]:
        batch, raw_obs = self._rollout.take(self._config.gamma, self._agent.encoder, self._agent.device)
        yield batch
        self._agent.encoder.fit(raw_obs)  # only now, so the update saw what the policy saw

    def feedback(self, priority: Any) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        return self._rollout.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rollout.load_state_dict(state)


class ReplayFeed:
    """Bursts of updates on batches from replay, `updates_per_step` for each step however many environments run."""

    def __init__(self, agent: Agent, plan: ReplayPlan, env: Env) -> None:
        assert isinstance(agent.config, ReplayConfig)
        self._agent, self._config = agent, agent.config
        self.storage: ReplayBuffer = plan.storage
        self.storage.clear(self._config.replay_size, self._config.num_envs)
        context = Context(self.storage, agent.spec, env)
        self._sampler = Sampler(plan.wrappers, context, self._config.gamma, self._config.seed)
        self._rng = np.random.default_rng(derive_seed(self._config.seed, "random actions"))
        self._last_burst = 0  # the step it was due at
        self._rows_fitted = 0
        self._drawn_ids = np.zeros(0, np.int64)

    def choose_action(self, action: np.ndarray, steps: int) -> np.ndarray:
        """Replace actions by random ones, during the warm-up or by chance. Replay holds them clipped."""
        chance = 1.0 if steps < self._config.start_steps else self._config.random_action_prob
        if chance:
            replaced = self._rng.random(len(action)) < chance
            action[replaced] = self._agent.spec.actions.random(self._rng, len(action))[replaced]
        return self._agent.spec.actions.clip(action)

    def add(self, step: Step) -> None:
        self._sampler.add(step)

    def cut(self, lanes: np.ndarray) -> None:
        """Nothing to do: replay tells an episode's end from the next row's index."""

    def due_bursts(self, step: Step, steps: int, progress: float) -> Iterator[Iterator[Batch]]:
        every = self._config.update_every
        if every == "episode":
            due = [steps] if step.episode_end.any() else []
        else:
            due = list(range(self._last_burst + every, min(steps, self._config.steps) + 1, every))
        for at in due:
            self._fit_encoder()
            # Rounded on the totals, so that fractions of an update carry over to the next burst.
            length = self._updates_until(at) - self._updates_until(self._last_burst)
            self._last_burst = at
            if at >= self._config.update_after and length:
                yield self._burst(length, progress)

    def _updates_until(self, steps: int) -> int:
        return math.floor(steps * self._config.updates_per_step + 1e-6)

    def _fit_encoder(self) -> None:
        """On the new rows as the networks will see them: relabelled and reflected."""
        ids = np.arange(max(self._rows_fitted, self.storage.oldest), self.storage.count)
        if self._config.normalize_obs and len(ids):
            self._agent.encoder.fit(self._sampler.read(ids, np.ones(len(ids), np.float32)).obs)
        self._rows_fitted = self.storage.count

    def _burst(self, length: int, progress: float) -> Iterator[Batch]:
        at_once = 1 if self._sampler.listeners else max(_ROWS_PER_DRAW // self._config.batch_size, 1)
        for first in range(0, length, at_once):
            updates = np.arange(first, min(first + at_once, length))
            samples = self._sampler.sample(self._config.batch_size, Burst(updates, length, progress))
            self._drawn_ids = samples.ids
            yield from samples.batches(len(updates), self._agent.encoder, self._agent.device)

    def feedback(self, priority: Any) -> None:
        """Hand the last update's priorities to the wrappers that listen for them."""
        for wrapper in self._sampler.listeners:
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
        snapshots = {wrapper.name: Snapshot(wrapper, _WRAPPER_FIXTURES) for wrapper in self._sampler.wrappers}
        for name, snapshot in snapshots.items():
            if snapshot.unsaved:
                warn(f"Checkpoints cannot hold {', '.join(snapshot.unsaved[:10])} of the replay wrapper {name}.")
        return {
            "wrappers": {name: snapshot.tree for name, snapshot in snapshots.items()},
            "rng": self._rng.bit_generator.state,
            "last_burst": self._last_burst,
            "rows_fitted": self._rows_fitted,
            "success_goes_on": bool(self._sampler.rules and self._sampler.rules.success_goes_on),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for wrapper in self._sampler.wrappers:
            restore(wrapper, state["wrappers"][wrapper.name], self._agent.device, _WRAPPER_FIXTURES)
        self._rng.bit_generator.state = state["rng"]
        self._last_burst, self._rows_fitted = state["last_burst"], state["rows_fitted"]
        if self._sampler.rules:
            self._sampler.rules.success_goes_on = state["success_goes_on"]
