"""Score tables with intervals: printed, and written as Markdown, CSV and one self-contained HTML page."""

import warnings
from pathlib import Path

from spinup.analysis import plots
from spinup.analysis.curves import find_curves
from spinup.analysis.pages import as_markdown, write_report
from spinup.analysis.report import make_report
from spinup.cli.parser import Parser, finite_number, whole_number
from spinup.errors import SpinupWarning, UsageError, warn
from spinup.naming import printable


def main(arguments: list[str]) -> int:
    parser = Parser("report", __doc__)
    parser.add_log_options()
    parser.add_argument("--value", "-y", default="Performance", help="the column to score")
    parser.add_argument("--last", type=whole_number(1), default=1, help="measurements that a final score averages")
    parser.add_argument(
        "--threshold", type=finite_number, nargs="+", default=[], help="also give the steps to these scores"
    )
    parser.add_argument("--window", type=whole_number(1), default=1, help="measurements in a row that must average one")
    parser.add_argument(
        "--out", type=Path, default=Path("report.html"), metavar="FILE", help="the .md and .csv go beside it"
    )
    options = parser.read(arguments)
    if options.out.suffix not in (".html", ".md", ".csv"):
        raise UsageError(f"--out {options.out}: the name must end in .html, .md or .csv.")
    with warnings.catch_warnings(record=True, action="always", category=SpinupWarning) as caught:
        curves = find_curves(
            options.logdir, options.xaxis, options.value, options.legend, options.select, options.exclude
        )
    remarks = list(dict.fromkeys(printable(str(each.message)) for each in caught))
    for remark in remarks:
        warn(remark)
    report = make_report(curves, options.xaxis, options.last, options.threshold, options.window)
    report.notes += remarks  # the page outlives the terminal
    fits = len({curve.env for curve in curves}) <= plots.MOST_PANELS
    pictures = [plots.render(plots.draw(curves, options.xaxis), ".png")] if fits else []
    files = write_report(report, options.out, "Report", pictures)
    print(as_markdown(report))
    print("Wrote", ", ".join(map(str, files)))
    return 0
