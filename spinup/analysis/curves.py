"""Find runs under folders, and take a learning curve from each."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spinup.analysis.logs import Table
from spinup.analysis.results import RESULT_SUFFIX, Result
from spinup.config.roles import is_learning
from spinup.errors import UsageError, did_you_mean, warn
from spinup.runs.files import read_json_object
from spinup.runs.folder import RECORD_KEYS

UNKNOWN_ENV = "unknown environment"
_LOG_NAMES = ("progress.txt", "progress.tsv", "progress.csv")

# What a name stands for, in order of preference; the later ones are what Spinning Up's forks call it.
_MEANINGS = {
    "Performance": ("AverageTestEpRet", "TestEpRet", "AverageEpRet", "EpRet"),
    "TestSuccessRate": ("TestSuccessRate", "TestSuccess"),
    "TotalEnvInteracts": ("TotalEnvInteracts",),
    "TotalUpdates": ("TotalUpdates",),
    "Time": ("Time", "TotalTime"),
}
_SHORT_NAMES = {"steps": "TotalEnvInteracts", "updates": "TotalUpdates", "time": "Time", "success": "TestSuccessRate"}


@dataclass(frozen=True)
class Curve:
    path: Path
    method: str  # the label that its seeds share
    env: str
    seed: int | None
    x: np.ndarray  # increasing
    y: np.ndarray
    column: str  # the one that y came from
    settings: dict[str, Any] = field(default_factory=dict)  # known for spinup's own runs


def full_name(column: str) -> str:
    return _SHORT_NAMES.get(column, column)


def match_folders(logdirs: Sequence[str]) -> list[Path]:
    """As in Spinning Up: a folder with a final slash is taken as it is, and any other name matches its siblings."""
    folders = []
    for logdir in logdirs:
        path = Path(logdir).expanduser()
        if path.is_file() or (path.is_dir() and (logdir.endswith(("/", os.sep)) or path.name in ("", ".."))):
            matches = [path]
        else:
            siblings = path.parent.iterdir() if path.parent.is_dir() else ()
            matches = sorted(sibling for sibling in siblings if path.name in sibling.name and sibling.is_dir())
        if not matches:
            raise UsageError(f"No folder matches {logdir}. Name a run, or a folder of runs such as data/.")
        folders += matches
    return folders


def _files_under(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
    for place, inner, names in os.walk(folder):
        inner.sort()
        logs = [name for name in _LOG_NAMES if name in names][:1]
        yield from (Path(place, name) for name in logs + sorted(n for n in names if n.endswith(RESULT_SUFFIX)))


def find_curves(
    logdirs: Sequence[str],
    x: str,
    y: str,
    legend: Sequence[str] = (),
    select: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> list[Curve]:
    # --select and --exclude go by each run's whole path, so they also work inside one folder.
    found = {
        folder: [
            f
            for f in _files_under(folder)
            if all(s in str(f) for s in select) and not any(s in str(f) for s in exclude)
        ]
        for folder in match_folders(logdirs)
    }
    found = {folder: files for folder, files in found.items() if files}
    if not found:
        raise UsageError(
            f"There is no progress.txt or result file under {', '.join(logdirs)}"
            + (" that --select and --exclude keep." if select or exclude else ".")
        )
    if legend and len(legend) != len(found):
        raise UsageError(f"--legend has {len(legend)} labels for {len(found)} folders: {', '.join(map(str, found))}")
    labels = dict(zip(found, legend, strict=False))
    by_file = {file.resolve(): (file, labels.get(folder)) for folder, files in found.items() for file in files}
    return read_curves(by_file.values(), x, y)


def read_curves(files: Iterable[tuple[Path, str | None]], x: str, y: str) -> list[Curve]:
    """A curve for each (file, label or None). Runs that lack a column are named and left out, unless all do."""
    files, curves, lacking = list(files), [], []
    results = {file: Result.read(file) for file, _ in files if file.name.endswith(RESULT_SUFFIX)}
    kept_runs = {result.run_name for result in results.values()}
    for file, label in files:
        if file not in results and (file.parent / "job.json").is_file() and file.parent.name in kept_runs:
            continue  # a sweep's run, beside its own result
        source = results.get(file) or Table(file)
        try:
            curve = _curve(file, source, full_name(x), full_name(y))
        except _NoColumn as error:
            lacking.append(error)
            continue
        if curve is None:
            warn(f"{file} has no measurement yet, and is left out.")
        else:
            curves.append(replace(curve, method=label) if label else curve)
    if not curves:
        raise lacking[0] if lacking else UsageError(f"No log has a row with both {x} and {y} yet.")
    for problem in lacking[:5]:
        warn(f"Left out{f' (one of {len(lacking)})' if len(lacking) > 5 else ''}: {problem}")
    if len({curve.env for curve in curves}) > 1:
        curves = [replace(curve, method=_without_env(curve)) for curve in curves]
    return curves


class _NoColumn(UsageError):
    pass


def _column(file: Path, source: Table | Result, name: str) -> tuple[str, np.ndarray]:
    present = [column for column in map(source.find, _MEANINGS.get(name, (name, f"Average{name}"))) if column]
    if not present:
        wanted = " or ".join(_MEANINGS.get(name, (name,)))
        raise _NoColumn(
            f"{file} has no column {wanted}.{did_you_mean(name, source.columns)} It has: "
            f"{', '.join(source.columns)[:2000]}"
        )
    for column in present:
        if np.isfinite(values := source.numbers(column)).any():
            break
    return column, values


def _curve(file: Path, source: Table | Result, x_name: str, y_name: str) -> Curve | None:
    if not source.columns:
        return None
    (_, x), (column, y) = _column(file, source, x_name), _column(file, source, y_name)
    measured = np.isfinite(x) & np.isfinite(y)
    if not measured.any():
        return None
    # Sorted by x. Where a restarted run logged a step twice, the later row counts.
    x, last = np.unique(x[measured][::-1], return_index=True)
    y = y[measured][::-1][last]
    if isinstance(source, Result):
        return Curve(file, source.method, source.env, source.seed, x, y, column, source.settings)
    config = _read_config(folder := file.resolve().parent)
    return Curve(file, *_identify(folder, config), x, y, column, config if "format_version" in config else {})


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        return read_json_object(folder / "config.json") if (folder / "config.json").exists() else {}
    except UsageError as error:
        warn(f"{error} The run is named after its folder.")
        return {}


def _identify(folder: Path, config: dict[str, Any]) -> tuple[str, str, int | None]:
    """Method, environment and seed: from config.json where it tells, else from the folder's name."""
    in_name = re.fullmatch(r"(.+)_s(\d{1,18})", folder.name)
    name = config.get("exp_name")
    method = name if isinstance(name, str) and name else in_name[1] if in_name else folder.name
    fixed = config.get("fixed_at_start")
    said = [fixed.get("env_name") if isinstance(fixed, dict) else None, *map(config.get, ("env", "env_name", "env_id"))]
    # Spinning Up keeps the id only in a grid's names, if at all.
    said += [
        found[1]
        for text in (method, *folder.parts[:-4:-1])
        if (found := re.search(r"(?:_env)?([A-Za-z][A-Za-z0-9]*-v\d+)", text))
    ]
    env = next((text for text in said if isinstance(text, str) and text), UNKNOWN_ENV)
    seed = config["seed"] if type(config.get("seed")) is int else int(in_name[2]) if in_name else None
    return method, env, seed


def _without_env(curve: Curve) -> str:
    """sac_hopper-v4 and sac_ant-v4 are one method."""
    env = re.sub(r"[^A-Za-z0-9]", ".", curve.env)
    return re.sub(rf"(^|[_-])(env)?{env}", "", curve.method, count=1, flags=re.IGNORECASE).strip("_-") or curve.method


def by_env_and_method(curves: Iterable[Curve]) -> dict[str, dict[str, list[Curve]]]:
    groups: dict[str, dict[str, list[Curve]]] = {}
    for curve in curves:
        groups.setdefault(curve.env, {}).setdefault(curve.method, []).append(curve)
    return groups


def unlike_run_notes(curves: Sequence[Curve]) -> list[str]:
    """Where runs that are averaged differ in more than their seeds."""
    notes = []
    for env, methods in by_env_and_method(curves).items():
        for method, runs in methods.items():
            longest = max(run.x[-1] for run in runs)
            notes += [
                f"{method} on {env}: {run_name(run)} ends at {run.x[-1]:,.0f}, short of {longest:,.0f}."
                for run in runs
                if run.x[-1] < 0.95 * longest
            ]
            if names := _differing_settings(runs):
                notes.append(f"{method} on {env}: its runs differ in {', '.join(names[:10])}.")
    return notes


def _differing_settings(runs: Sequence[Curve]) -> list[str]:
    """A default name holds only the flags that were typed, so it also covers runs made under other defaults."""
    first: dict[str, Any] = {}
    differing = {name for run in runs for name, value in run.settings.items() if first.setdefault(name, value) != value}
    return sorted(filter(is_learning, differing - {"seed", "env", "init_from", "preset", *RECORD_KEYS}))


def run_name(curve: Curve) -> str:
    return (
        curve.path.name.removesuffix(RESULT_SUFFIX)
        if curve.path.name.endswith(RESULT_SUFFIX)
        else curve.path.resolve().parent.name
    )
