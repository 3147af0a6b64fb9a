"""One call of `learn`: making its parts, taking up the run where its folder left it, and stopping."""

import contextlib
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence

from spinup.config.plan import RunPlan
from spinup.core.families import Experience
from spinup.core.monitor import Callback
from spinup.core.parts import Training
from spinup.core.policy import Policy
from spinup.core.process import StopSignals, keep_freed_memory, repeatable_convolutions, torch_threads
from spinup.core.setup import Setup
from spinup.envs.source import Env
from spinup.errors import EXIT_UNFINISHED, EnvFailed, TrainingError, UsageError, note_receiver, warn
from spinup.fast.compile import compiling
from spinup.fast.toolchain import why_no_compiler
from spinup.runs.policy_file import read_policy
from spinup.seeding import derive_seed, side_stream
from spinup.tracking.launch import tracking

Family = Callable[[RunPlan, Policy, Env], Experience]


@contextlib.contextmanager
def open_training(setup: Setup, family: Family, callbacks: Sequence[Callback]) -> Iterator[Training]:
    """Entering locks the folder and loads its checkpoint. Leaving evaluates and saves."""
    plan, config, clock = setup.plan, setup.plan.config, setup.clock
    if not isinstance(callbacks, Iterable) or not all(map(callable, callbacks := list(callbacks))):
        raise UsageError(
            "learn() takes a list of callbacks, and nothing else. The number of steps is a setting, as in "
            f"{plan.cls.__name__}(env, steps=100_000).learn()."
        )
    keep_freed_memory(even_huge=bool(plan.spec.images) and plan.replay is None)
    clock.restart()
    with contextlib.ExitStack() as stack:
        signals = stack.enter_context(StopSignals())
        stack.enter_context(torch_threads(config.threads))
        stack.enter_context(repeatable_convolutions())
        stack.enter_context(side_stream(derive_seed(config.seed, "train"), plan.device))
        envs, test_envs = stack.enter_context(setup.envs.opened(config, plan.spec, plan.seed_bits))
        stack.enter_context(plan.folder.locked())
        run = Training(setup, family(plan, setup.policy, setup.envs.reference()), envs, test_envs, callbacks, signals)
        display = run.monitor.display
        stack.callback(note_receiver.reset, note_receiver.set(display.say))
        if not _load(run, setup):
            _mend(run)
            _track(run, stack)
            yield run
            display.say(f"The run in {plan.folder.path} is already finished, at {clock.steps:,} steps.")
            display.say("A larger --steps extends it; --overwrite starts it again.")
            return
        _begin(run, setup.notes)
        _track(run, stack)
        stack.enter_context(compiling(plan.fixed_at_start["compiled"] and why_no_compiler() is None, warn))
        if config.tensorboard:
            from spinup.runs.tensorboard import tensorboard_callback

            writer = stack.enter_context(tensorboard_callback(plan.folder.tensorboard, clock.steps))
            run.monitor.listeners.append(writer)
        with _explaining_failure(run):
            with display.showing(clock.steps, config.steps):
                run.monitor.catch_up()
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


def _mend(run: Training) -> None:
    """Write a finished run's log or policy again, if it was lost or cut short."""
    folder, say = run.plan.folder, run.monitor.display.say
    if run.monitor.log.is_cut_short():
        run.monitor.log.write()
        say(f"Wrote {folder.progress} again, from the checkpoint.")
    try:
        read_policy(folder.policy)
    except UsageError:
        run.policy.save(folder.policy)
        say(f"Wrote {folder.policy} again, from the checkpoint.")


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


def _track(run: Training, stack: contextlib.ExitStack) -> None:
    if tracker := run.plan.config.track:
        run.monitor.listeners.append(stack.enter_context(tracking(tracker, run.plan.folder, lambda: run.status)))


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
        if is_sound := run.monitor.callback_failed or isinstance(error, EnvFailed):
            run.checkpointer.save()
        if not isinstance(error, TrainingError):
            raise
        step = run.clock.steps + run.clock.stride * error.in_step
        kept = "All steps before it are saved" if is_sound else "The last good checkpoint is kept"
        raise TrainingError(f"At step {step:,}: {error} {kept} in {run.plan.folder.path}.") from error.__cause__
