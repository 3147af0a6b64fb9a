"""The one training loop, and the three methods that a learning method adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from torch import Tensor

from spinup.buffers.batch import Batch
from spinup.core.config import ReplayConfig, RolloutConfig
from spinup.core.run import Run
from spinup.core.session import Callback, Session
from spinup.envs.actions import ActionKind
from spinup.envs.source import EnvLike
from spinup.envs.spec import Spec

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
    policy_attributes: ClassVar[tuple[str, ...] | None] = None  # what `act` needs; by default all but optimisers
    revision: ClassVar[int] = 1  # raise it when what the method learns changes, so that sweeps run it again
    config: Any

    def __init__(self, env: EnvLike, *, test_env: EnvLike | None = None, **settings: Any) -> None:
        self._spinup = Run(type(self), env, test_env, settings)
        self.config = self._spinup.config
        self._spinup.build(self)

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

    def end_burst(self) -> None:  # noqa: B027 (optional)
        """Called after each run of consecutive updates."""

    def end_episode(self, mask: Tensor) -> None:  # noqa: B027 (optional)
        """Called when training episodes end; `mask` [N] says in which environments."""

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run's first budget of steps."""
        return self._spinup.progress

    def learn(self, callbacks: Sequence[Callback] = ()) -> "pd.DataFrame":
        """Train, or continue what the run folder holds. Calls each `callback(algorithm, row)` after every epoch.

        Returns progress.txt; its `attrs` hold the "status" and the "output_dir".
        """
        run = self._spinup
        with Session(run, callbacks).opened() as session:
            while session.keep_going():
                action, extras = run.agent.explore(session.collector.observe(), run.steps)
                step = session.step(action, extras)  # steps the environments, and stores what happened
                if session.collector.has_ended_episodes:
                    self.end_episode(run.agent.mask(step.episode_end))
                for burst in session.feed.due_bursts(step, run.steps, run.progress):  # see feeds.py
                    for batch in burst:
                        session.record_update(self.update(batch))
                    self.end_burst()
                    session.metrics.end_burst()
                session.after_step()  # evaluates, logs and saves, when those are due
        history = session.log.frame()
        history.attrs.update(status=session.status, output_dir=str(run.folder.path))
        return history


class OffPolicy(Algorithm):
    """Learns from replay: `update` gets [B, ...] batches, in bursts."""

    class Config(Algorithm.Config):
        pass


class OnPolicy(Algorithm):
    """Learns from its own latest steps: `update` gets one [T, N, ...] rollout for each epoch."""

    class Config(RolloutConfig):  # type: ignore[misc, unused-ignore]
        pass

    action_kinds = ("bounded", "unbounded", "discrete")
