"""One run to be made in a process of its own, and how it ended."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Job:
    algorithm: str  # a built-in name, or file.py:Class
    env: str
    settings: dict[str, Any]
    folder: str
    steps: int  # the budget, for the progress display
    method: str = ""
    # For a suite: the resolved settings and revision. A folder that was begun with others is started again.
    identity: dict[str, Any] | None = None
    keep_replay: bool = True


@dataclass(frozen=True)
class Ending:
    status: Literal["finished", "unfinished", "failed"]
    error: str = ""
    result: dict[str, Any] | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # of the run folder, from a worker on another disk
