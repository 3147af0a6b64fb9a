"""Spinning Up's plotter: `make_plots` in Python, and `python -m spinup.utils.plot` with the flags of `plot`."""

import subprocess
import sys
from collections.abc import Sequence

from matplotlib import pyplot
from matplotlib.figure import Figure

from spinup.analysis import plots
from spinup.analysis.curves import find_curves
from spinup.analysis.notes import unlike_run_notes
from spinup.deploy.screen import has_screen
from spinup.errors import UsageError, warn


def make_plots(
    all_logdirs: Sequence[str],
    legend: Sequence[str] | None = None,
    xaxis: str | None = None,
    values: str | Sequence[str] | None = None,
    count: bool = False,
    font_scale: float = 1.5,
    smooth: int = 1,
    select: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    estimator: str = "mean",
) -> list[Figure]:
    """One figure for each of `values`, shown if there is a screen. `font_scale` is unused, as in Spinning Up."""
    if estimator not in plots.ESTIMATORS:
        raise UsageError(f"estimator={estimator!r} should be one of {', '.join(plots.ESTIMATORS)}.")
    logdirs, x, figures = [all_logdirs] if isinstance(all_logdirs, str) else all_logdirs, xaxis or "steps", []
    for value in [values] if isinstance(values, str) else values or ["Performance"]:
        curves = find_curves([*map(str, logdirs)], x, value, legend or (), select or (), exclude or ())
        for note in unlike_run_notes(curves):
            warn(note)
        figure = pyplot.figure() if has_screen() else None
        figures.append(plots.draw(curves, x, width=smooth, each_run=count, estimator=estimator, figure=figure))
    if has_screen():
        pyplot.show()
    return figures


if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, "-m", "spinup.run", "plot", *sys.argv[1:]]))
