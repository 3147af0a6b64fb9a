"""Score tables from curves. `pages.py` writes them out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spinup.analysis import statistics
from spinup.analysis.curves import Curve, by_env_and_method, full_name
from spinup.analysis.notes import unlike_run_notes

_MOST_COMPARED = 20

Cell = str | float | None


@dataclass
class Section:
    title: str
    method: str  # how the numbers were made
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)


@dataclass
class Report:
    sections: list[Section]
    notes: list[str]


@dataclass(frozen=True)
class Failure:
    method: str
    env: str
    seed: int
    error: str


def make_report(
    curves: Sequence[Curve],
    x: str = "steps",
    last: int = 1,
    thresholds: Sequence[float] = (),
    window: int = 1,
    failures: Sequence[Failure] = (),
) -> Report:
    groups = by_env_and_method(curves)
    finals = {
        env: {method: np.array([run.y[-last:].mean() for run in runs]) for method, runs in methods.items()}
        for env, methods in groups.items()
    }
    for failure in failures:
        groups.setdefault(failure.env, {}).setdefault(failure.method, [])
    unit = {"TotalEnvInteracts": "Steps", "TotalUpdates": "Updates", "Time": "Seconds"}.get(full_name(x), x)

    final = "its last measurement" if last == 1 else f"the mean of its last {last} measurements"
    how = f"A run's final score is {final}. "
    how += "Low and High are Student's 95% interval for the mean over seeds; one seed gives none."
    header = ["Environment", "Method", "Measure", "Seeds", unit, "Mean", "Low", "High", "IQM"]
    for threshold in thresholds:
        header += [f"{unit} to {threshold:g}", f"Reached {threshold:g}"]
    if thresholds:
        first = "measurement that reaches it" if window == 1 else f"of {window} measurements in a row that average it"
        how += f" {unit} to a threshold: the median over seeds of the first {first}."
    scores = Section("Final scores", how, header + ["Failed"] * bool(failures))
    for env, methods in groups.items():
        for method, runs in methods.items():
            row: list[Cell] = [env, method, " or ".join(dict.fromkeys(run.column for run in runs)), len(runs)]
            row += _score_cells(runs, finals[env][method], thresholds, window) if runs else [None] * (len(header) - 4)
            failed = sum((failure.env, failure.method) == (env, method) for failure in failures)
            scores.rows.append(row + [f"{failed} failed" if failed else None] * bool(failures))

    notes = [f"{each.method} on {each.env}, seed {each.seed}, failed: {each.error}" for each in failures]
    sections = [scores, _overall(finals, notes), _improvement(finals, notes)]
    return Report([section for section in sections if section.rows], notes + unlike_run_notes(curves))


def _score_cells(runs: list[Curve], finals: np.ndarray, thresholds: Sequence[float], window: int) -> list[Cell]:
    cells: list[Cell] = [max(run.x[-1] for run in runs), finals.mean()]
    cells += [*(statistics.mean_interval(list(finals)) or (None, None)), float(statistics.interquartile_mean(finals))]
    for threshold in thresholds:
        times = [statistics.first_reaching(run.x, run.y, threshold, window) for run in runs]
        median = float(np.median(times))
        cells += [
            median if math.isfinite(median) else "not reached",
            f"{sum(map(math.isfinite, times))} of {len(runs)}",
        ]
    return cells


def _methods(finals: dict[str, dict[str, np.ndarray]]) -> list[str]:
    return list(dict.fromkeys(method for methods in finals.values() for method in methods))


def _overall(finals: dict[str, dict[str, np.ndarray]], notes: list[str]) -> Section:
    how = "The mean of the middle half of all runs, with a 95% bootstrap interval, stratified by environment."
    scaled = finals
    if len(finals) > 1:
        how += " Each environment's final scores are first scaled from 0 (its worst run here) to 1 (its best)."
        scaled = {}
        for env, methods in finals.items():
            every = np.concatenate(list(methods.values()))
            scaled[env] = {method: (values - every.min()) / (np.ptp(every) or 1) for method, values in methods.items()}
    section = Section("Interquartile mean", how, ["Method", "Environments", "Runs", "IQM", "Low", "High"])
    for method in _methods(finals):
        strata = [methods[method] for methods in scaled.values() if method in methods]
        interval = statistics.stratified_interval(strata) or (None, None)
        section.rows.append(
            [method, len(strata), sum(map(len, strata)), float(statistics.interquartile_mean(*strata)), *interval]
        )
    if len({frozenset(methods) for methods in finals.values()}) > 1:
        notes.append("Not every method ran on every environment, so their interquartile means cover different tasks.")
    if section.rows and min(len(values) for methods in finals.values() for values in methods.values()) < 5:
        notes.append("With fewer than five seeds, a bootstrap interval tends to be too narrow.")
    return section


def _improvement(finals: dict[str, dict[str, np.ndarray]], notes: list[str]) -> Section:
    methods = _methods(finals)
    how = "The chance that a run of the row's method beats one of the column's, averaged over shared environments."
    section = Section("Probability of improvement", how, ["Method", *methods])
    if len(methods) > _MOST_COMPARED:
        notes.append(f"Probability of improvement is left out for more than {_MOST_COMPARED} methods.")
    elif len(methods) > 1:
        for ours in methods:
            row: list[Cell] = [ours]
            for theirs in methods:
                shared = [(env[ours], env[theirs]) for env in finals.values() if ours in env and theirs in env]
                row.append(
                    statistics.probability_of_improvement(*zip(*shared, strict=True))
                    if shared and ours != theirs
                    else None
                )
            section.rows.append(row)
    return section
