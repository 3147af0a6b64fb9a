"""The parts that the loop uses, and the rule for when it stops."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from spinup.core.checkpointer import Checkpointer, Part
from spinup.core.evaluation import Evaluator
from spinup.core.families import Experience
from spinup.core.monitor import Callback, Monitor
from spinup.core.process import StopSignals
from spinup.core.setup import Setup
from spinup.envs.supply import TestEnvs
from spinup.envs.training import TrainingEnvs
from spinup.runs.journal import Journal
from spinup.seeding import GlobalGenerators

if TYPE_CHECKING:
    import pandas as pd


class Training:
    def __init__(
        self,
        setup: Setup,
        experience: Experience,
        envs: TrainingEnvs,
        test_envs: TestEnvs,
        callbacks: Sequence[Callback],
        signals: StopSignals,
    ) -> None:
        plan = self.plan = setup.plan
        self.envs, self.policy, self.clock, self._signals = envs, setup.policy, setup.clock, signals
        self.buffer, self.schedule, self.explorer, more_parts, storage, log_columns = experience
        self.end_step = self.policy.hook("end_step")
        self._evaluator = Evaluator(self.policy, test_envs, plan.seed_bits)
        free_env = (lambda: self.cut_episodes(envs.abandon_episodes())) if setup.envs.tests_between_episodes else None
        self.monitor = Monitor(plan, self.clock, self.policy, self._evaluator, callbacks, free_env, log_columns)
        parts: dict[str, list[Part]] = {  # the keys are those of the run folder's format
            "": [self.clock, self.monitor, Journal(self.monitor.log, plan.folder)],
            "agent": [self.policy.state],
            "feed": [self.buffer, self.schedule, self.explorer, *more_parts],
            "collector": [envs, self.monitor.episodes],
            "random": [GlobalGenerators(plan.device)],
        }
        self.checkpointer = Checkpointer(plan, self.clock, parts, storage, lambda: self.policy.save(plan.folder.policy))
        self.status = "running"  # then "finished", "stopped" by a callback, "out of time" or "interrupted"

    def is_over(self) -> bool:
        return self.clock.steps >= self.plan.config.steps or self._evaluator.reached_target()

    def should_stop(self) -> bool:
        max_time = self.plan.config.max_time
        if self.is_over():
            self.status = "finished"
        elif self.monitor.was_stopped:
            self.status = "stopped"
        elif self._signals.received:
            self.status = "interrupted"
        elif max_time and self.clock.seconds_this_start > max_time:
            self.status = "out of time"
        return self.status != "running"

    def save_if_due(self) -> None:
        if self.checkpointer.is_due() and not (self.is_over() or self.monitor.was_stopped):  # leaving saves those
            self.checkpointer.save()

    def cut_episodes(self, lanes: np.ndarray) -> None:
        """Tell all who follow episodes that those of these lanes (a mask) were abandoned."""
        if lanes.any():
            self.buffer.cut(lanes)
            self.monitor.episodes.forget(lanes)
            self.policy.algorithm.end_episode(self.policy.tensor(lanes))

    def history(self) -> "pd.DataFrame":  # noqa: UP037, for inspect.signature
        frame = self.monitor.log.frame()
        frame.attrs.update(status=self.status, output_dir=str(self.plan.folder.path))
        return frame
