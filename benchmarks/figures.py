"""The figures of the manual that `spinup.analysis.plots` does not draw by itself. `publish.py` saves them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from spinup.analysis import plots
from spinup.analysis.curves import Curve, by_env_and_method


def speed(rates: pd.DataFrame) -> Figure:
    names = {"spinup": "spinup", "eager": "spinup, no compiler", "sb3": "Stable-Baselines3", "sbx": "SBX"}
    figure = Figure((12, 4.4), layout="constrained")
    cases = rates.query("cores == 1 and contender != 'products'").groupby("case", sort=False)
    panels = figure.subplots(2, math.ceil(len(cases) / 2), sharey=True).ravel()
    for axes, (case, rows) in zip(panels, cases, strict=False):
        colours = ["#0072B2", "#56B4E9", "0.6", "0.6"][: len(rows)]
        bars = axes.barh(rows["contender"].map(names), rows["steps_per_second"], color=colours)
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        title = str(case).upper().replace("-ATARI", " on Atari")
        axes.set(title=title, xticks=[], xlim=(0, 1.3 * rows["steps_per_second"].max()))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    for axes in panels[len(cases) :]:
        axes.set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Training steps per second on one CPU core", fontsize=10)
    return figure


def longest(curves: Sequence[Curve]) -> list[Curve]:
    """For each task and method, the runs with the largest budget."""
    cells = [runs for methods in by_env_and_method(curves).values() for runs in methods.values()]
    return [run for runs in cells for run in runs if run.settings["steps"] == max(r.settings["steps"] for r in runs)]


def task(curves: Sequence[Curve], best: dict[str, Any]) -> Figure:
    """All the methods on one task. Their budgets differ tenfold, so the steps are on a log scale."""
    figure = plots.draw(curves, "steps")
    (axes,) = figure.axes
    mark = axes.axhline(best["score"], color="0.4", linestyle=":")
    old, formatter = axes.get_legend(), axes.xaxis.get_major_formatter()
    labels = [*(text.get_text() for text in old.get_texts()), f"Best published at 1M:\n{best['by']}"]
    axes.legend([*old.legend_handles, mark], labels, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    axes.set(xscale="log", xlim=(10_000, None))
    axes.xaxis.set_major_formatter(formatter)
    figure.set_size_inches(8.5, 4.2)
    return figure


def under_one_legend(figure: Figure) -> Figure:
    """Swap the panels' legends for one above them all, where it hides no curve."""
    lines = {}
    for axes in figure.axes:
        legend = axes.get_legend()
        names = (text.get_text().rpartition(" (")[0] for text in legend.get_texts())  # seeds differ between panels
        lines |= dict(zip(names, legend.legend_handles, strict=True))
        legend.remove()
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines), frameon=False)
    return figure


def wall_time(curves: Sequence[Curve]) -> Figure:
    """From curves against time: a panel for each task."""
    figure = plots.draw([replace(curve, x=curve.x / 60) for curve in curves], "Wall time (minutes)")
    for axes in figure.axes:
        axes.set(xscale="log", xlim=(0.3, None))
        axes.xaxis.set_major_formatter("{x:g}")
    return under_one_legend(figure)
