"""Finding the logs and result files under the folders that the user names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from spinup.analysis.results import RESULT_SUFFIX
from spinup.errors import UsageError, warn
from spinup.naming import user_path

SET_ASIDE = ".replaced"  # where a sweep keeps the runs and results that it has run again
_LOG_NAMES = ("progress.txt", "progress.tsv", "progress.csv")


def match_folders(logdirs: Sequence[str]) -> list[Path]:
    """As in Spinning Up: a folder with a final slash is taken as it is, and any other name matches its siblings."""
    folders = []
    for logdir in logdirs:
        path = user_path(logdir)
        if path.is_file() or (path.is_dir() and (logdir.endswith(("/", os.sep)) or path.name in ("", ".."))):
            matches = [path]
        else:
            siblings = path.parent.iterdir() if path.parent.is_dir() else ()
            matches = sorted(sibling for sibling in siblings if path.name in sibling.name and sibling.is_dir())
        if not matches:
            raise UsageError(f"No folder matches {logdir}. Name a run, or a folder of runs such as data/.")
        folders += matches
    return folders


def files_under(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
        return
    seen = set()
    for place, inner, names in os.walk(folder, followlinks=True, onerror=lambda error: warn(f"Left out: {error}.")):
        if (real := os.path.realpath(place)) in seen:  # a link may lead in a circle
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(name for name in inner if name != SET_ASIDE)
        logs = [name for name in _LOG_NAMES if name in names]
        if logs[1:]:
            warn(f"{place} has both {logs[0]} and {logs[1]}; only the first is read.")
        if not logs and "config.json" in names and "checkpoint" in inner:
            warn(f"The run in {place} has no progress.txt, and is left out. `resume` writes it again.")
        yield from (Path(place, name) for name in logs[:1] + sorted(n for n in names if n.endswith(RESULT_SUFFIX)))
