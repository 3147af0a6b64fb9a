"""Learning curves: a panel for each environment, and a fixed colour for each method."""

import io
import itertools
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from spinup.analysis.curves import Curve, by_env_and_method, full_name, run_name
from spinup.errors import UsageError
from spinup.runs.files import write_atomically

MOST_PANELS = 60
_MOST_LABELS = 16
FORMATS = (".png", ".svg", ".pdf")
ESTIMATORS: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "max": np.nanmax,
    "min": np.nanmin,
}

# Okabe and Ito's colours, and three of Paul Tol's, which people with colour blindness can tell apart.
COLOURS = {
    "sac": "#0072B2", "td3": "#D55E00", "ddpg": "#009E73", "sop": "#CC79A7", "ppo": "#E69F00",
    "trpo": "#56B4E9", "vpg": "#000000", "crossq": "#882255", "tqc": "#999933", "td7": "#332288",
    "dqn": "#44AA99",
}  # fmt: skip
_AXIS_NAMES = {
    "TotalEnvInteracts": "Environment steps", "TotalUpdates": "Updates", "Time": "Wall time (s)",
    "AverageTestEpRet": "Test return", "TestEpRet": "Test return", "AverageEpRet": "Training return",
    "EpRet": "Training return", "TestSuccessRate": "Test success rate", "TestSuccess": "Test success rate",
}  # fmt: skip
# Labels are text: no $maths$, and still text in an SVG.
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 10,
}


def smooth(y: np.ndarray, width: int) -> np.ndarray:
    """A centred moving average, over fewer points at the edges."""
    sums, places = np.concatenate([[0], np.cumsum(y)]), np.arange(len(y))
    low, high = np.maximum(places - width // 2, 0), np.minimum(places + (width + 1) // 2, len(y))
    return (sums[high] - sums[low]) / (high - low) if width > 1 else y


def align(runs: Sequence[Curve], width: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """A shared x [P] and each run's values there [runs, P]; NaN outside a run's own range."""
    x = np.unique(np.concatenate([run.x for run in runs]))
    if len(x) > 2000:
        x = x[np.linspace(0, len(x) - 1, 2000).astype(int)]
    return x, np.stack([np.interp(x, run.x, smooth(run.y, width), left=np.nan, right=np.nan) for run in runs])


def styles_for(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A label that names a built-in method gets its colour; of several such labels, the shortest does."""
    colours: dict[str, str] = {}
    for method in sorted(methods, key=lambda method: (len(method), method)):
        words = re.findall(r"[a-z0-9]+", method.lower().replace("td3torch", "td3"))
        if (
            colour := next((COLOURS[word] for word in words if word in COLOURS), None)
        ) and colour not in colours.values():
            colours[method] = colour
    free = [{"color": colour} for colour in COLOURS.values() if colour not in colours.values()]
    marked = ({"color": c, "marker": m, "markevery": 0.15} for m in itertools.cycle("os^Dv") for c in COLOURS.values())
    spare: Iterator[Any] = itertools.chain(free, marked)
    return {method: {"color": colours[method]} if method in colours else next(spare) for method in sorted(methods)}


def draw(
    curves: Sequence[Curve],
    x: str,
    *,
    width: int = 1,
    each_run: bool = False,
    estimator: str = "mean",
    figure: Figure | None = None,
) -> Figure:
    groups = by_env_and_method(curves)
    if len(groups) > MOST_PANELS:
        raise UsageError(
            f"That is {len(groups)} environments, and a figure holds {MOST_PANELS}. Narrow it with --select."
        )
    columns = len(groups) if len(groups) <= 3 else 2 if len(groups) == 4 else 3
    rows, styles = math.ceil(len(groups) / columns), styles_for(list({curve.method for curve in curves}))
    with mpl.rc_context(_STYLE):
        figure = figure or Figure()
        figure.set_size_inches(max(4.8 * columns, 7), 3.7 * rows + 0.8)
        figure.set_layout_engine("constrained")
        for place, (env, methods) in enumerate(groups.items(), start=1):
            axes = figure.add_subplot(rows, columns, place)
            entries = []
            for method, runs in methods.items():
                if each_run:
                    entries += _draw_each(axes, runs, width, styles[method], alone=len(methods) == 1)
                else:
                    entries.append(_draw_band(axes, runs, width, styles[method], estimator))
            _finish(axes, env, x, [run for runs in methods.values() for run in runs], entries)
        if not each_run:
            figure.supxlabel(
                f"Line: {estimator} over seeds, dashed where some have no data. Band: one standard deviation.",
                fontsize=8,
                color="0.35",
            )
    return figure


def _draw_band(axes: Axes, runs: list[Curve], width: int, style: dict[str, Any], estimator: str) -> tuple[Any, str]:
    x, values = align(runs, width)
    centre, count = ESTIMATORS[estimator](values, axis=0), np.isfinite(values).sum(0)
    whole = count == len(runs)
    if not whole.all():
        axes.plot(x, centre, color=style["color"], linestyle="--", linewidth=1)
    lone_point: dict[str, Any] = {"marker": "o", "markevery": 1} if whole.sum() == 1 else {}
    (line,) = axes.plot(x, np.where(whole, centre, np.nan), linewidth=1.8, **style | lone_point)
    if (several := count > 1).any():
        spread = np.full(len(x), np.nan)
        spread[several] = np.nanstd(values[:, several], axis=0, ddof=1)
        axes.fill_between(x, centre - spread, centre + spread, color=style["color"], alpha=0.18, linewidth=0)
    return line, f"{runs[0].method} ({len(runs)} seed{'s' * (len(runs) > 1)})"


def _draw_each(axes: Axes, runs: list[Curve], width: int, style: dict[str, Any], alone: bool) -> list[tuple[Any, str]]:
    entries = []
    for run, colour, dashes in zip(runs, itertools.cycle(COLOURS.values()), itertools.cycle(["-", "--", ":", "-."])):
        look = {"color": colour} if alone else style | {"linestyle": dashes}
        (line,) = axes.plot(
            run.x, smooth(run.y, width), linewidth=1.3, **({"marker": "o"} if len(run.x) == 1 else {}) | look
        )
        entries.append((line, f"{run.method}, {run_name(run) if run.seed is None else f'seed {run.seed}'}"))
    return entries


def _finish(axes: Axes, env: str, x: str, runs: list[Curve], entries: list[tuple[Any, str]]) -> None:
    measures = dict.fromkeys(_AXIS_NAMES.get(run.column, run.column) for run in runs)
    axes.set(title=env, xlabel=_AXIS_NAMES.get(full_name(x), x), ylabel=" or ".join(measures))
    if max(run.x[-1] for run in runs) >= 1000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if list(measures) == ["Test success rate"]:
        axes.set_ylim(-0.03, 1.03)
    axes.locator_params(axis="x", nbins=6)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    shown, more = entries[:_MOST_LABELS], len(entries) - _MOST_LABELS
    title, place = (f"and {more} more", "lower right") if more > 0 else (None, "best")
    legend = axes.legend([line for line, _ in shown], ["x"] * len(shown), fontsize=8, title=title, loc=cast(Any, place))
    for text, (_, label) in zip(legend.get_texts(), shown, strict=True):
        text.set_text(textwrap.fill(label, 60))  # set afterwards: matplotlib drops a label that starts with _
    legend.set_in_layout(False)


def render(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("once", "Glyph")
        figure.savefig(buffer, format=suffix.lstrip(".").lower(), dpi=120)
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    write_atomically(path, render(figure, path.suffix))
