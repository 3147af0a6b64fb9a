"""Draw learning curves from run folders or sweep results, with a panel for each environment."""

from pathlib import Path

from spinup.analysis import plots
from spinup.analysis.curves import find_curves
from spinup.analysis.notes import unlike_run_notes
from spinup.cli.parser import Parser, whole_number
from spinup.deploy.screen import has_screen
from spinup.errors import UsageError, warn
from spinup.naming import slug


def main(arguments: list[str]) -> int:
    parser = Parser("plot", __doc__)
    parser.add_log_options()
    parser.add_argument("--value", "-y", nargs="+", default=["Performance"], help="a figure for each column named")
    parser.add_argument("--count", action="store_true", help="a line for each run, instead of a band over seeds")
    parser.add_argument("--smooth", "-s", type=whole_number(1), default=1, help="width of a moving average")
    parser.add_argument("--est", choices=list(plots.ESTIMATORS), default="mean", help="the line through the seeds")
    parser.add_argument("--out", type=Path, metavar="FILE", help=".png, .svg or .pdf; default: a window, or plot.png")
    options = parser.read(arguments)
    out = options.out or (None if has_screen() else Path("plot.png"))
    if out and out.suffix.lower() not in plots.FORMATS:
        raise UsageError(f"--out {out}: the name must end in {', '.join(plots.FORMATS)}.")
    if out is None:
        from matplotlib import pyplot
    for value in options.value:
        curves = find_curves(options.logdir, options.xaxis, value, options.legend, options.select, options.exclude)
        notes = unlike_run_notes(curves)
        for note in notes[:20] + [f"`report` lists {len(notes) - 20} more such notes."] * (len(notes) > 20):
            warn(note)
        looks = {"width": options.smooth, "each_run": options.count, "estimator": options.est}
        figure = plots.draw(curves, options.xaxis, figure=None if out else pyplot.figure(), **looks)
        if out:
            path = out.with_stem(f"{out.stem}_{slug(value)}") if len(options.value) > 1 else out
            plots.save(figure, path)
            print(f"Wrote {path}, from {len(curves)} run{'s' * (len(curves) > 1)}.")
    if out is None:
        pyplot.show()
    return 0
