"""Taking a learning curve from each run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spinup.analysis.finding import files_under, match_folders
from spinup.analysis.logs import Table
from spinup.analysis.results import RESULT_SUFFIX, Result
from spinup.config.identity import short_name
from spinup.errors import UsageError, did_you_mean, warn
from spinup.naming import printable
from spinup.runs.files import read_json_object

UNKNOWN_ENV = "unknown environment"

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
    mujoco: str | None = None  # its version


def columns_for(name: str) -> tuple[str, ...]:
    return _MEANINGS.get(full_name(name), (name, f"Average{name}"))


def full_name(column: str) -> str:
    return _SHORT_NAMES.get(column, column)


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
            f for f in files_under(folder) if all(s in str(f) for s in select) and not any(s in str(f) for s in exclude)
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
    for file, label in _one_source_for_each_run(files, results):
        source = results.get(file) or Table(file)
        try:
            curve = _curve(file, source, full_name(x), full_name(y))
        except _NoColumn as error:
            lacking.append(error)
            continue
        if curve is None:
            warn(f"{file} has no measurement yet, and is left out.")
        else:
            curves.append(replace(curve, method=printable(label or curve.method), env=printable(curve.env)))
    if not curves:
        raise lacking[0] if lacking else UsageError(f"No log has a row with both {x} and {y} yet.")
    for problem in lacking[:5]:
        warn(f"Left out{f' (one of {len(lacking)})' if len(lacking) > 5 else ''}: {problem}")
    return _with_shared_labels(_without_copies(curves))


def _one_source_for_each_run(
    files: list[tuple[Path, str | None]], results: dict[Path, Result]
) -> list[tuple[Path, str | None]]:
    """A sweep's run has a folder and a result. The folder is the truth, and the result stands for it only while the
    two agree. Runs of other suites that merely share a name stay apart.
    """
    sources, by_name = dict(files), dict[str, list[Path]]()
    for path, result in results.items():
        by_name.setdefault(result.run_name, []).append(path)
    for log in [file for file in sources if file not in results and (file.parent / "job.json").is_file()]:
        identity = read_json_object(log.parent / "job.json")
        for path in by_name.get(log.parent.name, ()):
            result = results[path]
            is_same = identity == result.identity()
            if path not in sources or not (is_same or path.resolve().parents[1] == log.parent.parent.parent.resolve()):
                continue
            if is_same and Table(log).largest("TotalEnvInteracts") <= result.numbers("TotalEnvInteracts")[-1]:
                sources.pop(log, None)
            elif log in sources:
                warn(f"{path} is out of date, so the run in {log.parent} is shown instead.")
                sources[log] = sources.pop(path) or result.method
    return list(sources.items())


def _without_copies(curves: list[Curve]) -> list[Curve]:
    first: dict[Any, Curve] = {}
    for index, curve in enumerate(curves):
        key = (
            index if curve.seed is None else (curve.method, curve.env, curve.seed, curve.x.tobytes(), curve.y.tobytes())
        )
        if first.setdefault(key, curve) is not curve:
            warn(f"{curve.path} is a copy of {first[key].path}, with seed {curve.seed}, and is left out.")
    return list(first.values())


def _with_shared_labels(curves: list[Curve]) -> list[Curve]:
    """Drop the environment's name from labels, so that panels share them; but never make two methods one."""
    if len({curve.env for curve in curves}) == 1:
        return curves
    originals: dict[tuple[str, str], set[str]] = {}
    for curve in curves:
        originals.setdefault((curve.env, _without_env(curve)), set()).add(curve.method)
    return [
        replace(curve, method=_without_env(curve)) if len(originals[curve.env, _without_env(curve)]) == 1 else curve
        for curve in curves
    ]


class _NoColumn(UsageError):
    pass


def _column(file: Path, source: Table | Result, name: str) -> tuple[str, np.ndarray]:
    present = [column for column in map(source.find, columns_for(name)) if column]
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
        settings = source.settings | {"algorithm": source.algorithm}
        return Curve(
            file, source.method, source.env, source.seed, x, y, column, settings, source.versions.get("mujoco")
        )
    config = _read_config(folder := file.resolve().parent)
    if "format_version" not in config:
        return Curve(file, *_identify(folder, config), x, y, column)
    settings, versions = config | {"algorithm": short_name(str(config.get("algorithm")))}, config.get("versions")
    mujoco = str(versions.get("mujoco", "")) if isinstance(versions, dict) else None
    return Curve(file, *_identify(folder, config), x, y, column, settings, mujoco)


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
    in_config = re.fullmatch(r"(\d{1,19})(\.0*)?", str(config.get("seed")).strip())
    seed = int(in_config[1]) if in_config else int(in_name[2]) if in_name else None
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


def run_name(curve: Curve) -> str:
    return (
        curve.path.name.removesuffix(RESULT_SUFFIX)
        if curve.path.name.endswith(RESULT_SUFFIX)
        else curve.path.resolve().parent.name
    )
