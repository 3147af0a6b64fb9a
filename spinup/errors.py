"""The errors a user is meant to read, and the way to warn them."""

import difflib
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar

note_receiver: ContextVar[Callable[[str], None] | None] = ContextVar("note_receiver", default=None)

EXIT_FAILED, EXIT_USAGE = 1, 2
EXIT_UNFINISHED = 75  # saved and stopped early: run the same command again (EX_TEMPFAIL)


class SpinupError(Exception):
    """A failure whose message names the cause and the mend; shown without a traceback."""


class UsageError(SpinupError, ValueError):
    """A setting, environment or folder that cannot be used as asked."""


class BadSetting(UsageError):
    """A setting that does not exist, or a value outside its range."""


class TrainingError(SpinupError, RuntimeError):
    """A run that had started cannot go on. Its last checkpoint is kept."""

    in_step = False  # whether it came from a step of the environments, which is then not counted


class EnvFailed(TrainingError):
    """An environment raised, or returned something unusable. All that it gave before is sound, and is saved."""


class StopTraining(Exception):
    """Raise this from a callback to end a run cleanly."""


class SpinupWarning(UserWarning):
    """Something that works, but probably not as the user expects."""


def warn(message: str) -> None:
    warnings.warn(message, SpinupWarning, stacklevel=2)


def note(line: str) -> None:
    """Tell of something that a run has worked out, or is busy with. Outside a run, or with --quiet, it is dropped."""
    if show := note_receiver.get():
        show(line)


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append to a message, or nothing when no known word is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), by_lower, n=1)
    return f" Did you mean {prefix}{by_lower[close[0]]}?" if close else ""


def describe(error: BaseException) -> str:
    """Someone else's exception on one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    try:
        return repr(value)[:80]
    except ValueError, RecursionError:  # thousands of digits, or of levels
        return f"<a huge {type(value).__name__}>"
