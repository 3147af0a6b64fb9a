"""Writing files so that a kill or a full disk leaves the old content whole."""

import contextlib
import json
import os
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spinup.errors import TrainingError, UsageError

PARTIAL = ".partial"
_PARTIAL_NAME = "spinup-{}" + PARTIAL
_LARGEST_JSON = 16 * 2**20


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an operating system's refusal to write into a message."""
    try:
        yield
    except OSError as error:
        raise TrainingError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact; "
            "free some space or mend the permissions, then run the same command again."
        ) from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """Each writer has a temporary file of its own, since a suite's shards may write the same file at once."""
    partial = path.with_name(_PARTIAL_NAME.format(secrets.token_hex(6)))
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()


def remove_half_written(folder: Path) -> None:
    """What a killed writer left. Only for a folder that nobody else is writing in."""
    for file in folder.glob(_PARTIAL_NAME.format("*")):
        file.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while another process is reading the target, as a sweep does with the log."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def read_json_object(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_JSON:
            raise UsageError(f"{path} is larger than the limit of {_LARGEST_JSON // 2**20} MB.")
        content = json.loads(path.read_bytes())
    except UsageError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path} as JSON ({error}). Mend it, or restore it from a copy.") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path} should hold one JSON object. Restore it from a copy.")
    return content
