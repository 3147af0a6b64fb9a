"""One call of `learn`: making its parts, taking up the run where its folder left it, and stopping."""

import contextlib
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from spinup.config.plan import RunPlan
from spinup.core.checkpointer import Checkpointer, Part
from spinup.core.evaluation import Evaluator
from spinup.core.families import Experience
from spinup.core.monitor import Callback, Monitor
from spinup.core.policy import Policy
from spinup.core.process import StopSignals, keep_freed_memory, torch_threads
from spinup.core.setup import Setup
from spinup.envs.checked import CheckedEnv
from spinup.envs.source import Env
from spinup.envs.training import TrainingEnvs
from spinup.errors import EXIT_UNFINISHED, StepFailed, TrainingError, UsageError, warn
from spinup.fast.compile import compiling, why_no_compiler
from spinup.seeding import GlobalGenerators, derive_seed, side_stream

if TYPE_CHECKING:
    import pandas as pd

Family = Callable[[RunPlan, Policy, Env], Experience]


class Training:
    """The parts that the loop uses, and the rule for when it stops."""

    def __init__(
        self,
        setup: Setup,
        experience: Experience,
        envs: TrainingEnvs,
        test_env: CheckedEnv,
        callbacks: Sequence[Callback],
        signals: StopSignals,
    ) -> None:
        plan = self.plan = setup.plan
        self.envs, self.policy, self.clock, self._signals = envs, setup.policy, setup.clock, signals
        self.buffer, self.schedule, self.explorer, more_parts, storage = experience
        self.end_step = self.policy.hook("end_step")
        self._evaluator = Evaluator(self.policy, test_env)
        free_env = (lambda: self.cut_episodes(envs.abandon_episodes())) if setup.envs.tests_between_episodes else None
        self.monitor = Monitor(plan, self.clock, self.policy, self._evaluator, callbacks, free_env)
        parts: dict[str, list[Part]] = {  # the keys are those of the run folder's format
            "": [self.clock, self.monitor],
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

    def history(self) -> "pd.DataFrame":
        frame = self.monitor.log.frame()
        frame.attrs.update(status=self.status, output_dir=str(self.plan.folder.path))
        return frame


@contextlib.contextmanager
def open_training(setup: Setup, family: Family, callbacks: Sequence[Callback]) -> Iterator[Training]:
    """Entering locks the folder and loads its checkpoint. Leaving evaluates and saves."""
    plan, config, clock = setup.plan, setup.plan.config, setup.clock
    keep_freed_memory()
    clock.restart()
    with contextlib.ExitStack() as stack:
        signals = stack.enter_context(StopSignals())
        stack.enter_context(torch_threads(config.threads))
        stack.enter_context(side_stream(derive_seed(config.seed, "train"), plan.device))
        envs, test_env = stack.enter_context(setup.envs.opened(config, plan.spec))
        stack.enter_context(plan.folder.locked())
        run = Training(setup, family(plan, setup.policy, setup.envs.reference()), envs, test_env, callbacks, signals)
        display = run.monitor.display
        if not _load(run, setup):
            yield run
            display.say(f"The run in {plan.folder.path} is already finished, at {clock.steps:,} steps.")
            display.say("A larger --steps extends it; --overwrite starts it again.")
            return
        _begin(run, setup.notes)
        stack.enter_context(compiling(plan.fixed_at_start["compiled"] and why_no_compiler() is None, warn))
        if config.tensorboard:
            from spinup.runs.tensorboard import tensorboard_callback

            writer = stack.enter_context(tensorboard_callback(plan.folder.tensorboard, clock.steps))
            run.monitor.callbacks.insert(0, writer)
        with _explaining_failure(run):
            with display.showing(clock.steps, config.steps):
                yield run
            _leave(run)
    if run.status == "interrupted":
        raise KeyboardInterrupt if signals.received == signal.SIGINT else SystemExit(EXIT_UNFINISHED)


def _load(run: Training, setup: Setup) -> bool:
    """Load the folder's checkpoint, if it has one. Returns whether there is anything left to do."""
    plan, folder, checkpointer = run.plan, run.plan.folder, run.checkpointer
    if plan.config.overwrite and not setup.has_started:
        folder.clear()
    saved = folder.read_config()
    if saved and not (plan.saved or setup.has_started):
        raise UsageError(f"Another run has started in {folder.path} since this one was set up. Set it up again.")
    setup.has_started = True
    run.policy.reset(plan.config.num_envs)  # a checkpoint then fills in the memory of the open episodes
    # A kill before the first checkpoint leaves config.json alone, and nothing to lose.
    if not (saved and (checkpointer.exists() or folder.progress.exists())):
        return True

    def is_finished() -> bool:
        return run.is_over() and run.monitor.is_up_to_date

    state = checkpointer.load(is_finished)
    if is_finished():
        return False
    checkpointer.load_parts(state, "feed")
    lost_lanes, _ = checkpointer.load_parts(state, "collector")
    run.cut_episodes(lost_lanes)
    checkpointer.load_parts(state, "random")  # last, since replaying the open episodes may have drawn from these
    return True


def _begin(run: Training, notes: list[str]) -> None:
    for line in (*run.plan.introduction(), *notes):
        run.monitor.display.say(line)
    run.plan.folder.write_config(run.plan.record())
    if run.clock.steps:
        run.monitor.display.say(f"Continuing from step {run.clock.steps:,}.")
    else:
        run.checkpointer.save()
    run.monitor.log.write()
    run.monitor.begin_epoch()


def _leave(run: Training) -> None:
    if run.status == "finished":
        run.monitor.finish()
    run.checkpointer.save()
    if run.status == "stopped":
        run.monitor.add_test_to_last_row(keep_best=False)  # after saving: a continued run is the unbroken run
    config, path = run.plan.config, run.plan.folder.path
    where, how = f"at {run.clock.steps:,} steps, in {path}", "Run the same command again to go on."
    if config.overwrite or config.datestamp:
        how = f"This command starts afresh; go on with: python -m spinup.run resume {path}"
    run.monitor.display.say(f"Finished {where}" if run.status == "finished" else f"Saved {where} ({run.status}). {how}")


@contextlib.contextmanager
def _explaining_failure(run: Training) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if run.monitor.callback_failed:
            run.checkpointer.save()  # the run itself is sound
        if not isinstance(error, TrainingError):
            raise
        step = run.clock.steps + run.clock.stride * isinstance(error, StepFailed)
        kept = f"The last good checkpoint is kept in {run.plan.folder.path}."
        raise TrainingError(f"At step {step:,}: {error} {kept}") from error.__cause__
