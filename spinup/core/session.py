"""A run while it trains: counters, evaluation, the log, checkpoints, and when to stop."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from spinup.buffers.batch import Step
from spinup.core.collector import Collector
from spinup.core.display import Display
from spinup.core.evaluation import Evaluator
from spinup.core.feeds import crossed
from spinup.core.metrics import Metrics
from spinup.core.process import StopSignals, keep_freed_memory, torch_threads
from spinup.core.run import Run
from spinup.core.streams import global_state, set_global_state, side_stream
from spinup.errors import EXIT_UNFINISHED, StopTraining, TrainingError, UsageError, warn
from spinup.nets.compile import compiling, why_no_compiler
from spinup.runs.checkpoints import Checkpoints
from spinup.runs.log import ProgressLog, Row
from spinup.seeding import derive_seed

Callback = Callable[[Any, Row], Any]


class Session:
    """One call of `learn`. Entering takes up the run where its folder left it; leaving saves it."""

    def __init__(self, run: Run, callbacks: Sequence[Callback]) -> None:
        self._run, self._config, self._folder, self.agent = run, run.config, run.folder, run.agent
        self._callbacks = list(callbacks)
        self._display, self._signals = Display(run.config.quiet), StopSignals()
        self._checkpoints = Checkpoints(run.folder.checkpoints)
        self.log, self.metrics = ProgressLog(run.folder.progress), Metrics()
        self.status = "running"  # then "finished", "stopped" by a callback, "out of time" or "interrupted"
        self._updates = 0
        self._test_is_owed = False
        self._entered = self._saved_at = time.monotonic()
        self._earlier_seconds = 0.0

    @contextlib.contextmanager
    def opened(self) -> Iterator["Session"]:
        run, config = self._run, self._config
        keep_freed_memory()
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._signals)
            stack.enter_context(torch_threads(config.threads))
            stack.enter_context(side_stream(derive_seed(config.seed, "train"), run.device))
            group, test_lane = stack.enter_context(run.environments())
            stack.enter_context(self._folder.locked())
            self.feed = run.new_feed()
            self.collector = Collector(group, config.num_envs, run.spec.layout.width, config.seed, self.metrics)
            self._evaluator = Evaluator(self.agent, test_lane)
            self._take_up()
            if self.status == "finished":
                yield self
                self._display.say(f"The run in {self._folder.path} is already finished, at {run.steps:,} steps.")
                self._display.say("A larger --steps extends it; --overwrite starts it again.")
                return
            stack.enter_context(compiling(run.fixed["compiled"] and why_no_compiler() is None, warn))
            if config.tensorboard:
                from spinup.runs.tensorboard import tensorboard_callback

                self._callbacks.insert(
                    0, stack.enter_context(tensorboard_callback(self._folder.tensorboard, run.steps))
                )
            try:
                with self._display.showing(run.steps, config.steps):
                    yield self
                self._leave()
            except TrainingError as error:
                kept = f" The last good checkpoint is kept in {self._folder.path}."
                raise TrainingError(f"At step {run.steps:,}: {error}{kept}") from error.__cause__
        if self.status == "interrupted":
            raise KeyboardInterrupt if self._signals.received == signal.SIGINT else SystemExit(EXIT_UNFINISHED)

    def _take_up(self) -> None:
        run = self._run
        if self._config.overwrite and not run.has_started:
            self._folder.clear()
        saved = self._folder.read_config()
        if saved and not (run.resolved.saved or run.has_started):
            raise UsageError(
                f"Another run has started in {self._folder.path} since this one was set up. Set it up again."
            )
        run.has_started = True
        # A kill before the first checkpoint leaves config.json alone, and nothing to lose.
        if saved and (self._checkpoints.states() or self._folder.progress.exists()):
            state = self._checkpoints.load(self._load_progress, warn)
            self.agent.load(state["agent"])
            if self.status == "finished":
                return
            self._load_experience(state)
        else:
            run.steps = 0
        for line in run.introduction():
            self._display.say(line)
        self._folder.write_config(run.record())
        if run.steps:
            self._display.say(f"Continuing from step {run.steps:,}.")
        else:
            self._save()
        self.log.write()
        self._epoch_began = (time.monotonic(), run.steps)

    def _load_progress(self, state: dict[str, Any]) -> None:
        self._run.steps, self._updates, self._earlier_seconds = state["steps"], state["updates"], state["seconds"]
        self.log.reset(state["log"])
        self._evaluator.load_state_dict(state["evaluator"])
        self.status = "finished" if self._is_over() and self._has_row() and not state["test_is_owed"] else "running"
        if self.status == "running" and self.feed.storage is not None:
            self._checkpoints.load_replay(self.feed.storage)

    def _load_experience(self, state: dict[str, Any]) -> None:
        self.metrics.sums, self._test_is_owed = state["metrics"], state["test_is_owed"]
        self.feed.load_state_dict(state["feed"])
        lost = self.collector.resume(state["collector"], may_replay=not self._run.is_instance)
        if lost.any():
            self._cut_episodes(lost)
            if not self._run.is_instance:
                warn(
                    "The environment does not repeat an episode from the same seed and actions, so the run goes on "
                    "with a new episode, and will differ from an unbroken one. Draw randomness from self.np_random."
                )
        set_global_state(state["random"], self._run.device)

    def _cut_episodes(self, lanes: np.ndarray) -> None:
        self.feed.cut(lanes)
        self.agent.algorithm.end_episode(self.agent.mask(lanes))

    def _save(self) -> None:
        state: dict[str, Any] = {
            "steps": self._run.steps,
            "updates": self._updates,
            "seconds": self._seconds(),
            "log": self.log.rows,
            "metrics": self.metrics.sums,
            "test_is_owed": self._test_is_owed,
            "evaluator": self._evaluator.state_dict(),
            "agent": self.agent.snapshot(),
            "feed": self.feed.state_dict(),
            "collector": self.collector.state_dict(),
            "random": global_state(self._run.device),
        }
        self.agent.check_finite(state["agent"]["algorithm"])
        self.agent.save_policy(self._folder.policy, self._run.progress)
        self._checkpoints.save(state, self.feed.storage)
        self._saved_at = time.monotonic()

    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._entered

    def _has_row(self) -> bool:
        return bool(self.log.rows) and self.log.rows[-1]["TotalEnvInteracts"] == self._run.steps

    def _is_over(self) -> bool:
        return self._run.steps >= self._config.steps or self._evaluator.reached_target()

    def keep_going(self) -> bool:
        if self.status == "running":
            if self._is_over():
                self.status = "finished"
            elif self._signals.received:
                self.status = "interrupted"
            elif self._config.max_time and time.monotonic() - self._entered > self._config.max_time:
                self.status = "out of time"
        return self.status == "running"

    def step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step:
        """Take one step of all environments, and store it."""
        action = self.feed.choose_action(action, self._run.steps)
        self._run.steps += self._config.num_envs
        step = self.collector.step(action, extras)
        self.feed.add(step)
        return step

    def record_update(self, result: Any) -> None:
        if not isinstance(result, dict | None):
            raise TrainingError(
                f"update() must return a dict such as {{'LossQ': loss}}, not a {type(result).__name__}."
            )
        values = dict(result or {})
        self.feed.feedback(values.pop("priority", None))
        self.metrics.add_update(values)
        self._updates += 1

    def after_step(self) -> None:
        """Evaluate, log and checkpoint, when each is due."""
        config, steps = self._config, self._run.steps
        is_epoch_end = crossed(steps, config.num_envs, config.steps_per_epoch)
        if is_epoch_end and steps < config.steps:
            epoch_end = steps - steps % config.steps_per_epoch
            self._test_is_owed |= crossed(epoch_end, config.steps_per_epoch, config.test_every or 1)
        if self._test_is_owed and (self.collector.between_episodes or not self._run.tests_between_episodes):
            self._evaluate()
        if is_epoch_end and steps < config.steps:
            self._end_epoch()
        now = time.monotonic()
        self._display.advance(steps, now, self.collector.latest_return)
        by_count = is_epoch_end and config.save_freq and steps // config.steps_per_epoch % config.save_freq == 0
        if (by_count or now - self._saved_at > config.save_every) and self.status == "running" and not self._is_over():
            self._save()

    def _evaluate(self, keep_best: bool = True) -> None:
        self._test_is_owed = False
        if not self._config.num_test_episodes:
            return
        if self._run.tests_between_episodes and not self.collector.between_episodes:
            self.collector.abandon(0)
            self._cut_episodes(np.ones(1, bool))
        self.metrics.forget_tests()  # a row shows one evaluation
        is_best = self._evaluator.evaluate(self._run.steps, self.metrics)
        self.agent.save_policy(self._folder.policy, self._run.progress)
        if (is_best and keep_best) or not self._folder.best_policy.exists():
            self.agent.save_policy(self._folder.best_policy, self._run.progress)

    def _end_epoch(self) -> None:
        now, steps, (began, steps_before) = time.monotonic(), self._run.steps, self._epoch_began
        counters = {"TotalEnvInteracts": steps, "TotalUpdates": self._updates}
        timing = {
            "StepsPerSecond": round((steps - steps_before) / (now - began + 1e-9), 2),
            "Time": round(self._seconds(), 3),
        }
        row = {"Epoch": len(self.log.rows), **counters} | self.metrics.take() | counters | timing
        self._epoch_began = (now, steps)
        self.log.append(row)
        self._display.epoch(row)
        try:
            with side_stream(derive_seed(self._config.seed, "callbacks", steps), self._run.device):
                for callback in self._callbacks:
                    callback(self.agent.algorithm, dict(row))
        except StopTraining:
            self.status = "finished" if self._is_over() else "stopped"
        except Exception:
            self._save()  # the run itself is sound
            raise

    def _leave(self) -> None:
        if self.status == "finished" and not self._has_row():
            if "TestEpRet" not in self.metrics.sums or not self._evaluator.reached_target():
                self._evaluate()
            self._end_epoch()
        elif self.status == "finished" and "AverageTestEpRet" not in self.log.rows[-1]:
            self._add_test_to_last_row(keep_best=True)
        self._test_is_owed &= self.status != "finished"
        self._save()
        if self.status == "stopped" and "AverageTestEpRet" not in self.log.rows[-1]:
            self._add_test_to_last_row(keep_best=False)  # after saving: a continued run is the unbroken run
        where = f"at {self._run.steps:,} steps, in {self._folder.path}"
        if self.status == "finished":
            self._display.say(f"Finished {where}")
        else:
            how = "Run the same command again to go on."
            if self._config.overwrite or self._config.datestamp:
                how = f"This command starts afresh; go on with: python -m spinup.run resume {self._folder.path}"
            self._display.say(f"Saved {where} ({self.status}). {how}")

    def _add_test_to_last_row(self, keep_best: bool) -> None:
        self._evaluate(keep_best)
        self.log.reset([*self.log.rows[:-1], self.log.rows[-1] | self.metrics.take()])
        self.log.write()
