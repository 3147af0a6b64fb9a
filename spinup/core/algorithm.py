"""The one training loop, and the methods that a learning method adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from torch import Tensor, nn

from spinup.buffers.batch import Batch
from spinup.config.history import as_spinup_reads
from spinup.config.schema import ReplayConfig, RolloutConfig
from spinup.core.clock import Counters
from spinup.core.families import from_replay, from_rollouts
from spinup.core.monitor import Callback
from spinup.core.setup import Setup, set_up
from spinup.core.training import open_training
from spinup.envs.actions import ActionKind
from spinup.envs.source import EnvLike
from spinup.envs.spec import Spec
from spinup.envs.supply import EnvSupply
from spinup.envs.training import Step
from spinup.fast.grad_mode import no_gradients
from spinup.nets.cnn import CNN

if TYPE_CHECKING:
    import pandas as pd


class Algorithm(ABC):
    """Owns seeding, environments, scaling, evaluation, logging and checkpoints. A direct subclass learns from replay.

    `env` is a Gymnasium id, a function that makes an environment, or an environment. The other keyword
    arguments are the fields of `Config`.
    """

    class Config(ReplayConfig):
        pass

    action_kinds: ClassVar[tuple[ActionKind, ...]] = ("bounded", "discrete")
    observation_kinds: ClassVar[tuple[str, ...]] = ("vector",)  # and "image"
    cnn_teacher: ClassVar[str | None] = None  # names an optimiser: on images, its loss trains a CNN before all networks
    takes_masks: ClassVar[bool] = False  # whether `act` and `update` heed the observation's `mask_columns`
    policy_attributes: ClassVar[tuple[str, ...] | None] = None  # what `act` needs; by default all but optimisers
    revision: ClassVar[int] = 1  # raise it when what the method learns changes, so that sweeps run it again
    config: Any
    _spinup: Setup
    _spinup_family = staticmethod(from_replay)

    def __init__(self, env: EnvLike | EnvSupply, *, test_env: EnvLike | None = None, **settings: Any) -> None:
        set_up(self, env, test_env, settings)

    def learn(self, callbacks: Sequence[Callback] = ()) -> "pd.DataFrame":  # noqa: UP037, for inspect.signature
        """Train, or continue what the run folder holds. Calls each `callback(algorithm, row)` after every epoch.

        Returns progress.txt; its `attrs` hold the "status" and the "output_dir".
        """
        # Entering locks the folder and loads its checkpoint. Leaving evaluates and saves.
        with open_training(self._spinup, self._spinup_family, callbacks) as run:
            envs, policy, buffer, clock, monitor = run.envs, run.policy, run.buffer, run.clock, run.monitor
            while not run.should_stop():
                # 1. Act.
                rows = envs.observe()
                obs = policy.prepare(rows)  # a normalised tensor
                with no_gradients():
                    output = self.act(obs, True)  # exploring
                action, extras = policy.check(output, clock.stride)
                action = run.explorer.choose(action, rows, clock.steps)  # random during the warm-up

                # 2. Step the environments, and store what happened.
                step = envs.step(action, extras)
                clock.steps += len(step)
                buffer.add(step)
                monitor.record_step(step)
                run.end_step(step)
                if step.has_endings:
                    self.end_episode(policy.tensor(step.episode_end))

                # 3. Learn: from replay every `update_every` steps, from a rollout once it is full.
                for length in run.schedule.due_bursts(clock, step):
                    for batch in buffer.batches(length, clock.progress):
                        report = self.update(batch)
                        monitor.record_update(report)
                        buffer.feedback(report)  # priorities
                        clock.updates += 1
                    if length:
                        self.end_burst()
                        monitor.end_burst()

                # 4. Evaluate, log and save, when each is due.
                monitor.after_step()
                run.save_if_due()
        return run.history()

    @abstractmethod
    def build(self, spec: Spec) -> None:
        """Make networks and optimisers, as attributes. Whatever is kept on `self` is saved in checkpoints."""

    @abstractmethod
    def act(self, obs: Tensor, explore: bool) -> Tensor | tuple[Tensor, dict[str, Tensor]]:
        """[N, obs_dim] -> [N, act_dim] in units of [-1, 1], or [N] indices. Runs without gradients.

        `obs` is the networks' input, standardised if `normalize_obs` is on. For raw observations, use `load_policy`.
        """

    @abstractmethod
    def update(self, batch: Batch) -> dict[str, Any]:
        """Learn from one batch. The returned keys become columns of the log."""

    def make_cnn(self, shape: tuple[int, int, int]) -> nn.Module:
        """The network for images of (channels, height, width), with pixels from 0 to 1: [B, *shape] -> features."""
        return CNN(shape, as_spinup_reads(self.config).cnn)

    def end_burst(self) -> None:  # noqa: B027 (optional)
        """Called after each run of consecutive updates."""

    def end_episode(self, mask: Tensor) -> None:  # noqa: B027 (optional)
        """Called when training episodes end; `mask` [N] says in which environments."""

    def end_step(self, step: Step) -> None:  # noqa: B027 (optional)
        """Called with each training step of all environments, in order, with its raw rewards."""

    def reset_memory(self, count: int) -> None:  # noqa: B027 (optional)
        """Called before `count` episodes start side by side: as training starts, and before each test episode."""

    def updates_due(self, owed: int) -> int:
        """How many of the updates owed to run now, from replay. Those held back are offered again."""
        return owed

    def _spinup_unused(self, given: dict[str, Any]) -> dict[str, str]:
        """Inherited settings that do nothing here, each with the reason."""
        return {}

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run's first budget of steps."""
        return self._spinup.clock.progress


class OffPolicy(Algorithm):
    """Learns from replay: `update` gets [B, ...] batches, in bursts."""

    class Config(Algorithm.Config):
        pass


class OnPolicy(Algorithm):
    """Learns from its own latest steps: `update` gets one [T, N, ...] rollout for each epoch."""

    class Config(RolloutConfig):  # type: ignore[misc, unused-ignore]
        pass

    action_kinds: ClassVar[tuple[ActionKind, ...]] = ("bounded", "unbounded", "discrete")
    _spinup_family = staticmethod(from_rollouts)


def clock(algorithm: Algorithm) -> Counters:
    """The run's `steps`, `updates`, `seconds` and `progress` at this moment."""
    return algorithm._spinup.clock.read()
