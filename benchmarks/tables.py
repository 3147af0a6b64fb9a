"""The tables of docs/benchmarks.md, from curves. `publish.py` puts them there."""

import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spinup.analysis.curves import Curve, by_env_and_method
from spinup.analysis.statistics import first_reaching, mean_interval

Table = list[list[str]]  # the header first

BASELINE, HER = "Spinning Up", "SAC+HER"


def as_markdown(table: Table, labels: int) -> str:
    """The first `labels` columns are text, and the rest figures."""
    rule = ["---"] * labels + ["--:"] * (len(table[0]) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (table[0], rule, *table[1:]))


def task(env: str) -> str:
    """An environment's name without its version, as published scores are filed."""
    return env.partition("-")[0]


def _cells(curves: Sequence[Curve]) -> Iterator[tuple[str, str, list[Curve]]]:
    for env, methods in by_env_and_method(curves).items():
        for method, runs in methods.items():
            yield env, method, runs


def _finals(runs: Sequence[Curve], last: int) -> list[float]:
    return [float(run.y[-last:].mean()) for run in runs]


def _score(finals: list[float]) -> str:
    mean, interval = statistics.mean(finals), mean_interval(finals)
    return f"{mean:,.0f}" + (f" ± {interval[1] - mean:,.0f}" if interval else "")


def _score_at(run: Curve, steps: int) -> float:
    return float(run.y[run.x.tolist().index(steps)])


def _published(published: dict[str, Any], source: str, env: str, method: str, section: str = "sources") -> float:
    scores = published[section][source].get(method)
    return scores[published["envs"].index(task(env))] if scores else math.nan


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
    ratios = {cell: ratio for cell, ratio in _ratios(curves, last, published, random).items() if not math.isnan(ratio)}
    table = [["Method", "Steps", "Tasks", "Runs", "Median gain ratio"]]
    for method in dict.fromkeys(method for _, method in ratios):
        each = [ratio for (_, name), ratio in ratios.items() if name == method]
        runs = [run for run in curves if run.method == method and (run.env, method) in ratios]
        counts = _budget(curves, method), str(len(each)), str(len(runs))
        table.append([method, *counts, _ratio_text(statistics.median(each))])
    return table


def against(
    curves: Sequence[Curve], last: int, published: dict[str, Any], source: str, section: str = "sources"
) -> Table:
    """The tasks on which our mean is above that library's, and those on which it is below."""
    sides: dict[str, tuple[list[str], list[str]]] = {}
    for env, method, runs in _cells(curves):
        ours, theirs = statistics.mean(_finals(runs, last)), _published(published, source, env, method, section)
        if not math.isnan(theirs):
            sides.setdefault(f"{method}, {_budget(curves, method)}", ([], []))[ours < theirs].append(task(env))
    rows = [[method, *(", ".join(envs) for envs in both)] for method, both in sides.items()]
    return [["Method, steps", f"Above {source}", f"Below {source}"], *rows]


def _budget(curves: Sequence[Curve], method: str) -> str:
    """Of the method's longest run, to two digits, since the last episode with a score may end a little early."""
    longest = max(run.x[-1] for run in curves if run.method == method)
    return _steps_text(float(f"{longest:.2g}"))


def _steps_to(run: Curve, success: float) -> float:
    return first_reaching(run.x, run.y, success, window=2)


def _steps_text(steps: float) -> str:
    if math.isinf(steps):
        return "not reached"
    return f"{steps / 1000:g}k" if steps < 1e6 else f"{steps / 1e6:g}M"


def _median_and_each(values: Sequence[float], as_text: Callable[[float], str]) -> str:
    each = f" ({', '.join(map(as_text, values))})" if len(set(values)) > 1 else ""
    return as_text(statistics.median(values)) + each


def reach(curves: Sequence[Curve]) -> Table:
    rows = [[str(run.seed), _steps_text(_steps_to(run, 1.0)), _steps_text(run.x[-1])] for run in curves]
    return [["Seed", "Steps to 100%", "Stopped at"], *rows]


def speed_up(her: Sequence[Curve], other: Sequence[Curve], success: float) -> str:
    """HER's steps over the other's. Where HER does not get there, its last evaluation gives a lower bound."""
    slow, quick = (statistics.median(_steps_to(run, success) for run in runs) for runs in (her, other))
    if math.isinf(quick):
        return ""
    at_least = statistics.median(min(_steps_to(run, success), run.x[-1]) for run in her)
    if math.isinf(slow):  # rounded down, or it would not be a bound
        return f"at least {10 * at_least // quick / 10:.1f}x"
    return f"{at_least / quick:.1f}x"


def fetch(curves: Sequence[Curve]) -> Table:
    table = [["Task", "Method", "Seeds", "Steps", "Final success", "To 50%", "To 90%"]]
    table[0] += ["Speed-up at 50%", "Speed-up at 90%"]
    for env, method, runs in _cells(curves):
        her = [run for run in curves if (run.env, run.method) == (env, HER)] if method != HER else []
        steps = [_median_and_each([_steps_to(run, success) for run in runs], _steps_text) for success in (0.5, 0.9)]
        gains = [speed_up(her, runs, success) if her else "" for success in (0.5, 0.9)]
        final = _median_and_each(_finals(runs, 2), "{:.0%}".format)
        table.append([env, method, str(len(runs)), _steps_text(runs[0].x[-1]), final, *steps, *gains])
    return table


def returns(curves: Sequence[Curve]) -> Table:
    rows = [
        [env, method, str(len(runs)), _steps_text(runs[0].x[-1]), _score(_finals(runs, 1))]
        for env, method, runs in _cells(curves)
    ]
    return [["Task", "Method", "Seeds", "Steps", "Test return"], *rows]


def shares(curves: Sequence[Curve], published: dict[str, Any], budget: str) -> Table:
    """Each seed's last evaluation, and their mean as a share of Tianshou's score at that budget, where it has one."""
    table = [["Task", "Method", "Steps", "Test return", "By seed", "Tianshou", "Share"]]
    for env, method, runs in _cells(curves):
        ours, peer = _finals(runs, 1), ["", ""]
        if not math.isnan(theirs := _published(published, "Tianshou", env, method, budget)):
            peer = [f"{theirs:,.0f}", f"{statistics.mean(ours) / theirs:.2f}" if theirs > 0 else ""]
        each = "; ".join(map("{:,.0f}".format, ours)) if len(ours) > 1 else "one seed"
        table.append([env, method, _budget(runs, method), f"{statistics.mean(ours):,.0f}", each, *peer])
    return table


def median_shares(curves: Sequence[Curve], published: dict[str, Any], budget: str) -> Table:
    """Each method's median and lowest share of Tianshou's score, over the tasks that it has run."""
    by_method: dict[str, dict[str, float]] = {}
    for env, method, runs in _cells(curves):
        if (theirs := _published(published, "Tianshou", env, method, budget)) > 0:
            by_method.setdefault(method, {})[task(env)] = statistics.mean(_finals(runs, 1)) / theirs
    table = [["Method", "Steps", "Tasks", "Median share", "Lowest share"]]
    for method, each in by_method.items():
        lowest, where = min(zip(each.values(), each, strict=True))
        figures = f"{statistics.median(each.values()):.2f}", f"{lowest:.2f} ({where})"
        table.append([method, _budget(curves, method), f"{len(each)} of {len(published['envs'])}", *figures])
    return table


def _paired_with_sac(curves: Sequence[Curve], method: str) -> Iterator[tuple[str, list[list[Curve]]]]:
    """Each task that both have run, with the method's runs and then SAC's."""
    for env, methods in by_env_and_method(curves).items():
        if method in methods and "SAC" in methods:
            yield env, [_one_for_each_seed(methods[name]) for name in (method, "SAC")]


def _one_for_each_seed(runs: Sequence[Curve]) -> list[Curve]:
    """The longest, since a shorter run of the same seed repeats its beginning, but for rounding."""
    return list({run.seed: run for run in sorted(runs, key=lambda run: run.x[-1])}.values())


def beside_sac(curves: Sequence[Curve], method: str, steps: int, published: dict[str, Any], paper: str) -> Table:
    """On the tasks where both have run: the two means at that step, their ratio, and the ratio that `paper` reports."""
    table = [["Task", "Seeds", method, "SAC", "Ratio", f"Ratio in {paper}"]]
    for env, pair in _paired_with_sac(curves, method):
        ours, sac = ([_score_at(run, steps) for run in runs] for runs in pair)
        theirs = [_published(published, paper, env, name, f"at_{_steps_text(steps)}") for name in (method, "SAC")]
        ratios = statistics.mean(ours) / statistics.mean(sac), theirs[0] / theirs[1]
        table.append([env, f"{len(ours)} and {len(sac)}", _score(ours), _score(sac), *map(_ratio_text, ratios)])
    return table


def recent_beside_sac(curves: Sequence[Curve], method: str, start: int, stop: int) -> Table:
    """Each run's mean over its evaluations after `start` and up to `stop`, which one bad evaluation moves less."""
    table = [["Task", method, "SAC", "Ratio"]]
    for env, pair in _paired_with_sac(curves, method):
        ours, sac = ([float(run.y[(run.x > start) & (run.x <= stop)].mean()) for run in runs] for runs in pair)
        table.append([env, _score(ours), _score(sac), _ratio_text(statistics.mean(ours) / statistics.mean(sac))])
    return table


def success_at(curves: Sequence[Curve], steps: int) -> Table:
    rows = [
        [method, _median_and_each([_score_at(run, steps) for run in runs], "{:.0%}".format)]
        for _, method, runs in _cells(curves)
    ]
    return [["Method", f"Success after {_steps_text(steps)} steps"], *rows]


def pretrained(shipped: dict[str, dict[str, Any]]) -> Table:
    table = [["Name", "Method", "Steps", "Score"]]
    for env, about in shipped.items():
        score = format(about["score"], ".0%" if env.startswith("Fetch") else ",.0f")
        table.append([f"`pretrained:{env}`", about["method"], _steps_text(about["steps"]), score])
    return table


def _short_cpu_name(name: str) -> str:
    return re.sub(r"\(R\)| Processor| @", "", name)


def minutes_to(curves: Sequence[Curve], goals: dict[str, float], cpus: dict[Path, str]) -> Table:
    """From curves against time. The methods whose median seed reaches the goal, the quickest first."""

    def as_text(seconds: float) -> str:
        return "not reached" if math.isinf(seconds) else f"{seconds / 60:.1f}"

    table = [["Task", "Method", "CPU", "Score", "Minutes to it"]]
    for env, methods in by_env_and_method(curves).items():
        goal = goals[task(env)]
        seconds = {method: [first_reaching(run.x, run.y, goal) for run in runs] for method, runs in methods.items()}
        for method, each in sorted(seconds.items(), key=lambda item: statistics.median(item[1])):
            if math.isfinite(statistics.median(each)):
                cpu = ", ".join(sorted({_short_cpu_name(cpus[run.path]) for run in methods[method]}))
                score = format(goal, ".0%" if "Success" in methods[method][0].column else ",")
                table.append([env, method, cpu, score, _median_and_each(each, as_text)])
    return table


def finals(curves: Sequence[Curve], last: int = 1, goals: dict[str, float] | None = None) -> Table:
    """Medians, with each seed's. A task in `goals` also gets the steps to the first evaluation that reaches its own."""
    table = [["Task", "Method", "Seeds", "Steps", "Final score", *["Goal", "Steps to it"] * bool(goals)]]
    for env, method, runs in _cells(curves):
        is_small = all(abs(value) < 20 for value in _finals(runs, last))
        as_text = "{:.0%}" if "Success" in runs[0].column else "{:.1f}" if is_small else "{:,.0f}"
        row = [
            env,
            method,
            str(len(runs)),
            _budget(runs, method),
            _median_and_each(_finals(runs, last), as_text.format),
        ]
        if goals:
            steps = [first_reaching(run.x, run.y, goals[env]) for run in runs]
            row += [f"{goals[env]:g}", _median_and_each([float(f"{each:.3g}") for each in steps], _steps_text)]
        table.append(row)
    return table
