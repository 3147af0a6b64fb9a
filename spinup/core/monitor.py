"""An epoch's row: from the metrics and an evaluation to the log, the display and the callbacks."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from spinup.config.plan import RunPlan
from spinup.core.clock import Clock
from spinup.core.display import Display
from spinup.core.episodes import OpenEpisodes
from spinup.core.evaluation import Evaluator
from spinup.core.info_columns import InfoColumns
from spinup.core.metrics import Metrics, is_episode_column
from spinup.core.policy import Policy
from spinup.envs.training import Step
from spinup.errors import StopTraining, TrainingError
from spinup.runs.log import ProgressLog, Row
from spinup.seeding import derive_seed, side_stream

Callback = Callable[[Any, Row], Any]


class Monitor:
    """`free_env` is given if tests run on the training environment. They then wait for the end of an episode,
    and only the last evaluation calls it to cut one short.
    """

    def __init__(
        self,
        plan: RunPlan,
        clock: Clock,
        policy: Policy,
        evaluator: Evaluator,
        callbacks: Sequence[Callback],
        free_env: Callable[[], None] | None,
        buffer_columns: Callable[[float], dict[str, float]],
    ) -> None:
        self._config, self._folder, self._clock, self._policy = plan.config, plan.folder, clock, policy
        self._evaluator, self._free_env, self._buffer_columns = evaluator, free_env, buffer_columns
        self.callbacks, self.display = list(callbacks), Display(plan.config.quiet)
        self.log, self._metrics = ProgressLog(plan.folder.progress), Metrics()
        self.episodes = OpenEpisodes(plan.config.num_envs, self._metrics)
        self.info = InfoColumns(plan.config.log_info)
        self.listeners: list[Callback] = []  # they get each row after the callbacks have added to it
        self.was_stopped = self.callback_failed = self._test_is_owed = False
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self._epoch_began = (time.monotonic(), self._clock.steps)

    def record_step(self, step: Step) -> None:
        self.episodes.record(step)
        if self._config.log_info:
            self.info.record(step)

    def record_update(self, report: Any) -> None:
        if not isinstance(report, dict | None):
            raise TrainingError(
                f"update() must return a dict such as {{'LossQ': loss}}, not a {type(report).__name__}."
            )
        self._metrics.add_update({key: value for key, value in (report or {}).items() if key != "priority"})

    def end_burst(self) -> None:
        self._metrics.end_burst()

    def after_step(self) -> None:
        """Evaluate and log, when each is due. The run's last row is left to `finish`."""
        config, steps = self._config, self._clock.steps
        is_epoch_end = self._clock.has_passed(config.steps_per_epoch) and steps < config.steps
        if is_epoch_end:
            epoch_end = steps - steps % config.steps_per_epoch
            self._test_is_owed |= epoch_end % (config.test_every or 1) < config.steps_per_epoch
        if self._test_is_owed and (self._free_env is None or self.episodes.all_just_ended):
            self._evaluate()
        if is_epoch_end:
            self._end_epoch()
        self.display.advance(steps, time.monotonic(), self.episodes.latest_return)

    def catch_up(self) -> None:
        """Finish an epoch whose evaluation failed."""
        if self._clock.steps and self._clock.has_passed(self._config.steps_per_epoch) and not self._has_row():
            self.after_step()

    @property
    def is_up_to_date(self) -> bool:
        """Whether the log has a row for this very step, and no evaluation is owed."""
        return self._has_row() and not self._test_is_owed

    def _has_row(self) -> bool:
        return bool(self.log.rows) and self.log.rows[-1]["TotalEnvInteracts"] == self._clock.steps

    def finish(self) -> None:
        """End the log with a row that has an evaluation."""
        if self._has_row():
            self.add_test_to_last_row(keep_best=True)
        else:
            if "TestEpRet" not in self._metrics.sums or not self._evaluator.reached_target():
                self._evaluate()
            self._end_epoch()
        self._test_is_owed = False

    def add_test_to_last_row(self, keep_best: bool) -> None:
        if "AverageTestEpRet" not in self.log.rows[-1]:
            self._evaluate(keep_best)
            self.log.add_to_last(self._metrics.take())

    def _evaluate(self, keep_best: bool = True) -> None:
        if not self._config.num_test_episodes:
            self._test_is_owed = False
            return
        if self._free_env:
            self._free_env()
        self._metrics.forget_tests()  # a row shows one evaluation
        is_best = self._evaluator.evaluate(self._clock.steps, self._metrics)
        self._test_is_owed = False
        self._policy.save(self._folder.policy)
        if (is_best and keep_best) or not self._folder.best_policy.exists():
            self._policy.save(self._folder.best_policy)

    def _end_epoch(self) -> None:
        clock, (began, steps_before) = self._clock, self._epoch_began
        counters = {"TotalEnvInteracts": clock.steps, "TotalUpdates": clock.updates}
        rate = (clock.steps - steps_before) / (time.monotonic() - began + 1e-9)
        timing = {"StepsPerSecond": round(rate, 2), "Time": round(clock.seconds, 3)}
        measured = self._metrics.take() | self._buffer_columns(clock.progress)
        row = {"Epoch": len(self.log.rows), **counters} | measured | counters | timing
        # The built-in columns begin with a capital, and not all of them are in every row.
        row |= {
            f"Info{key}" if key in row or key[:1].isupper() else key: value for key, value in self.info.take().items()
        }
        self.begin_epoch()
        self.log.append(row)
        self.display.epoch(row)
        try:
            with side_stream(derive_seed(self._config.seed, "callbacks", clock.steps), self._policy.device):
                for callback in self.callbacks:
                    self._call(callback)
        except StopTraining:
            self.was_stopped = True
        except Exception:
            self.callback_failed = True
            raise
        for listener in self.listeners:
            listener(self._policy.algorithm, self.log.rows[-1])

    def _call(self, callback: Callback) -> None:
        """The numbers that it adds to its copy of the row are kept."""
        row = dict(self.log.rows[-1])
        try:
            callback(self._policy.algorithm, row)
        finally:
            added = {str(key): _as_number(value) for key, value in row.items() if key not in self.log.rows[-1]}
            if kept := {
                key: value for key, value in added.items() if not (math.isnan(value) or is_episode_column(key))
            }:
                self.log.add_to_last(kept)

    def state_dict(self) -> dict[str, Any]:
        state = {"metrics": self._metrics.sums, "test_is_owed": self._test_is_owed}
        return state | {"evaluator": self._evaluator.state_dict()} | self.info.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._metrics.sums, self._test_is_owed = state["metrics"], state["test_is_owed"]
        self.info.load_state_dict(state)
        self._evaluator.load_state_dict(state["evaluator"])


def _as_number(value: Any) -> float:
    """NaN for anything but one number."""
    try:
        return math.nan if isinstance(value, str | bytes) else float(value.item() if hasattr(value, "item") else value)
    except TypeError, ValueError, RuntimeError:
        return math.nan
