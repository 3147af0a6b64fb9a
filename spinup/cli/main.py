"""Chooses the command, and turns errors into one message and an exit status."""

import contextlib
import errno
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from spinup.config.methods import METHODS
from spinup.errors import EXIT_FAILED, EXIT_UNFINISHED, EXIT_USAGE, SpinupError, UsageError, did_you_mean

COMMANDS = {
    "resume": "continue a run from its folder",
    "test_policy": "play or record a saved policy",
    "plot": "draw learning curves",
    "report": "score tables with intervals, and an HTML page",
    "sweep": "run a suite of methods, environments and seeds",
    "tune": "search for a method's best settings",
    "record": "write a policy's episodes as a dataset of demonstrations",
    "export": "write a policy as ONNX",
    "check_env": "say whether an environment is fit to train on",
}
HELP_WORDS = ("help", "-h", "--help")


def usage() -> str:
    rows = {" ".join(METHODS): "train", "file.py:Class": "train a method of your own", **COMMANDS}
    lines = [f"  {name:<15}{text}" if len(name) < 15 else f"  {name}\n  {'':<15}{text}" for name, text in rows.items()]
    return "\n".join(
        [
            "usage: python -m spinup.run COMMAND [flags]\n",
            *lines,
            "\nFor example: python -m spinup.run sac --env HalfCheetah-v4\nEach command explains itself with --help.",
        ]
    )


def main(argv: Sequence[str] | None = None) -> int:
    command, *arguments = list(sys.argv[1:] if argv is None else argv) or ["help"]
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a console may lack Greek letters
            with contextlib.suppress(OSError):
                stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return _dispatch(command, arguments)
    except SpinupError as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED
    except KeyboardInterrupt:
        return EXIT_UNFINISHED
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_FAILED
    except OSError as error:
        if error.filename is None and error.errno != errno.ENOSPC:  # not about a file, so perhaps the user's code
            raise
        print(f"error: {error.strerror}: {str(error.filename or 'the output')[:300]}", file=sys.stderr)
        return EXIT_FAILED


def _dispatch(command: str, arguments: list[str]) -> int:
    if command in HELP_WORDS:
        if arguments and arguments[0] not in HELP_WORDS:
            return _dispatch(arguments[0], ["--help"])
        print(usage())
        return 0
    if (name := command.replace("-", "_")) in COMMANDS:
        return importlib.import_module(f"spinup.cli.{name}").main(arguments)
    if command.endswith("_tf1"):
        raise UsageError(f"There is no TensorFlow version; use {command.removesuffix('_tf1')}.")
    if ":" not in command and command.lower().removesuffix("_pytorch") not in (*METHODS, "sop_ere"):
        hint = " Write file.py:Class." if command.endswith(".py") else did_you_mean(command, [*METHODS, *COMMANDS])
        raise UsageError(f"There is no command {command[:60]!r}.{hint or ' See --help.'}")
    return importlib.import_module("spinup.cli.train").main(command, arguments)


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    with contextlib.suppress(OSError):  # as after Ctrl-C under `2>&1 | tee`
        print(f"warning: {message}", file=sys.stderr, flush=True)
