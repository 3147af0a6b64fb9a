"""One run to be made in a process of its own, and how it ended."""

import math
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
    # For a suite: the resolved settings and revision. A folder that was begun with others is set aside.
    identity: dict[str, Any] | None = None
    keep_replay: bool = True
    class_defaults: dict[str, Any] = field(default_factory=dict)
    # For a trial: it is pruned once it has passed a bar's steps with no `value` as high as that bar's.
    value: str = "Performance"
    bars: list[tuple[float, float]] = field(default_factory=list)

    def extends(self, earlier: dict[str, Any]) -> bool:
        """Whether this is the earlier run with a larger budget."""
        before, now = earlier.get("settings"), (self.identity or {}).get("settings", {})
        if not isinstance(before, dict) or before.get("steps", math.inf) >= now.get("steps", 0):
            return False
        budget = {key: now[key] for key in ("steps", "epochs", "test_every")}
        return self.is_same_run(earlier | {"settings": before | budget})

    def is_same_run(self, earlier: dict[str, Any]) -> bool:
        """Given an earlier identity. A setting that did not exist then is filled in as when a run resumes."""
        settings = earlier.get("settings")
        if not self.identity or not isinstance(settings, dict):
            return False
        filled = {key: value for key, value in self.class_defaults.items() if key in self.identity["settings"]}
        for key, value in settings.items():
            both_groups = isinstance(value, dict) and isinstance(filled.get(key), dict)
            filled[key] = filled[key] | value if both_groups else value
        return earlier | {"settings": filled} == self.identity


@dataclass(frozen=True)
class Ending:
    status: Literal["finished", "unfinished", "failed"]
    error: str = ""
    result: dict[str, Any] | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # of the run folder, from a worker on another disk
    was_pruned: bool = False
    was_killed: bool = False  # a failure that may say nothing of the job
