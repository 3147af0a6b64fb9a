"""The tables of docs/benchmarks.md, from curves. `publish.py` puts them there."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from spinup.experiments.curves import Curve, by_env_and_method
from spinup.experiments.statistics import first_reaching, mean_interval

Table = list[list[str]]  # the header first

BASELINE, HER = "Spinning Up", "SAC+HER"


def as_markdown(table: Table, labels: int) -> str:
    """The first `labels` columns are text, and the rest figures."""
    rule = ["---"] * labels + ["--:"] * (len(table[0]) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (table[0], rule, *table[1:]))


def _cells(curves: Sequence[Curve]) -> Iterator[tuple[str, str, list[Curve]]]:
    for env, methods in by_env_and_method(curves).items():
        for method, runs in methods.items():
            yield env, method, runs


def _finals(runs: Sequence[Curve], last: int) -> list[float]:
    return [float(run.y[-last:].mean()) for run in runs]


def _score(finals: list[float]) -> str:
    mean, interval = statistics.mean(finals), mean_interval(finals)
    return f"{mean:,.0f}" + (f" ± {interval[1] - mean:,.0f}" if interval else "")


def _published(published: dict[str, Any], source: str, env: str, method: str) -> float:
    scores = published["sources"][source].get(method)
    return scores[published["envs"].index(env.partition("-")[0])] if scores else math.nan


def gain_ratio(ours: float, theirs: float, random: float) -> float:
    """Our gain over random actions, as a multiple of theirs. If they have none, only who is ahead can be told."""
    if math.isnan(theirs) or theirs > random:
        return (ours - random) / (theirs - random)
    return math.inf if ours >= theirs else 0.0


def _ratios(
    curves: Sequence[Curve], last: int, published: dict[str, Any], random: dict[str, float]
) -> dict[tuple[str, str], float]:
    return {
        (env, method): gain_ratio(
            statistics.mean(_finals(runs, last)), _published(published, BASELINE, env, method), random[env]
        )
        for env, method, runs in _cells(curves)
    }


def _ratio_text(ratio: float) -> str:
    return "" if math.isnan(ratio) else "ahead" if math.isinf(ratio) else f"{ratio:.2f}"


def scores(curves: Sequence[Curve], last: int, published: dict[str, Any], random: dict[str, float]) -> Table:
    methods, ratios = {curve.method for curve in curves}, _ratios(curves, last, published, random)
    sources = [name for name, source in published["sources"].items() if methods & source.keys()]
    table = [["Task", "Method", "Seeds", "spinup", *sources, "Gain ratio"]]
    for env, method, runs in _cells(curves):
        theirs = [_published(published, source, env, method) for source in sources]
        texts = ["" if math.isnan(score) else f"{score:,.0f}" for score in theirs]
        table.append(
            [env, method, str(len(runs)), _score(_finals(runs, last)), *texts, _ratio_text(ratios[env, method])]
        )
    return table


def medians(curves: Sequence[Curve], last: int, published: dict[str, Any], random: dict[str, float]) -> Table:
    by_method: dict[str, list[float]] = {}
    for (_, method), ratio in _ratios(curves, last, published, random).items():
        if not math.isnan(ratio):
            by_method.setdefault(method, []).append(ratio)
    rows = [[method, str(len(each)), _ratio_text(statistics.median(each))] for method, each in by_method.items()]
    return [["Method", "Tasks", "Median gain ratio"], *rows]


def _steps_to(runs: Sequence[Curve], success: float) -> float:
    return statistics.median(first_reaching(run.x, run.y, success, window=2) for run in runs)


def _steps_text(steps: float) -> str:
    return f"{steps / 1000:g}k" if math.isfinite(steps) else "not reached"


def reach(curves: Sequence[Curve]) -> Table:
    rows = [[str(run.seed), _steps_text(_steps_to([run], 1.0)), _steps_text(run.x[-1])] for run in curves]
    return [["Seed", "Steps to 100%", "Stopped at"], *rows]


def speed_up(her: Sequence[Curve], other: Sequence[Curve], success: float) -> str:
    """HER's steps over the other's. Where HER does not get there, its last evaluation gives a lower bound."""
    slow, quick = _steps_to(her, success), _steps_to(other, success)
    if math.isinf(quick):
        return ""
    return f"{slow / quick:.1f}x" if math.isfinite(slow) else f"at least {min(run.x[-1] for run in her) / quick:.1f}x"


def fetch(curves: Sequence[Curve]) -> Table:
    table = [["Task", "Method", "Seeds", "Final success", "To 50%", "To 90%", "Speed-up at 50%", "Speed-up at 90%"]]
    for env, method, runs in _cells(curves):
        her = [run for run in curves if (run.env, run.method) == (env, HER)] if method != HER else []
        steps = [_steps_text(_steps_to(runs, success)) for success in (0.5, 0.9)]
        gains = [speed_up(her, runs, success) if her else "" for success in (0.5, 0.9)]
        table.append([env, method, str(len(runs)), f"{statistics.mean(_finals(runs, 1)):.0%}", *steps, *gains])
    return table


def returns(curves: Sequence[Curve]) -> Table:
    rows = [[env, method, str(len(runs)), _score(_finals(runs, 1))] for env, method, runs in _cells(curves)]
    return [["Task", "Method", "Seeds", "Test return"], *rows]


def minutes(times: Sequence[Curve]) -> Table:
    """From curves of time against steps: the mean minutes of a run."""
    groups = by_env_and_method(times)
    methods = list(dict.fromkeys(method for by_method in groups.values() for method in by_method))
    rows = [
        [env, *(f"{statistics.mean(_finals(runs[m], 1)) / 60:.1f}" if m in runs else "" for m in methods)]
        for env, runs in groups.items()
    ]
    return [["Task", *methods], *rows]
