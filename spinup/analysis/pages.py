"""A report as Markdown, as CSV, and as one HTML page that needs no other file. Labels stay text in each."""

import base64
import csv
import html
import io
import re
from collections.abc import Sequence
from pathlib import Path

from spinup.analysis.report import Cell, Report, Section
from spinup.runs.files import write_atomically

_CSS = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; color: #222; }
div { overflow-x: auto; } img { max-width: 100%; } p { color: #555; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: left; }
.number { text-align: right; }
"""


def _shown(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}" if abs(cell) >= 10 else f"{cell:.3g}"


def _all_rows(section: Section) -> list[Sequence[Cell]]:
    return [section.header, *section.rows]


def _is_numeric(section: Section) -> list[bool]:
    return [any(isinstance(row[column], int | float) for row in section.rows) for column in range(len(section.header))]


def as_markdown(report: Report) -> str:
    def text(value: str) -> str:
        return re.sub(r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(value.split()))

    parts = []
    for section in report.sections:
        cells = [[text(_shown(cell)) for cell in row] for row in _all_rows(section)]
        widths, numeric = [max(3, *map(len, column)) for column in zip(*cells, strict=True)], _is_numeric(section)
        cells.insert(
            1, ["-" * (width - 1) + ":" if right else "-" * width for width, right in zip(widths, numeric, strict=True)]
        )
        lines = [
            "| "
            + " | ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
            + " |"
            for row in cells
        ]
        parts += [f"## {section.title}", "\n".join(lines), text(section.method)]
    if report.notes:
        parts += ["## Notes", "\n".join(f"- {text(note)}" for note in report.notes)]
    return "\n\n".join(parts) + "\n"


def as_csv(section: Section) -> str:
    def inert(cell: Cell) -> Cell:
        # A spreadsheet would run such a text as a formula.
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(inert, row) for row in _all_rows(section))
    return buffer.getvalue()


def as_html(report: Report, title: str, pictures: Sequence[bytes]) -> str:
    def row(tag: str, cells: Sequence[Cell], numeric: list[bool]) -> str:
        opening = {False: f"<{tag}>", True: f'<{tag} class="number">'}
        return (
            "<tr>"
            + "".join(
                f"{opening[right]}{html.escape(_shown(c))}</{tag}>" for c, right in zip(cells, numeric, strict=True)
            )
            + "</tr>"
        )

    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>{html.escape(title)}</title><style>{_CSS}</style><h1>{html.escape(title)}</h1>",
        *(
            f'<img alt="Learning curves" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
            for png in pictures
        ),
    ]
    for section in report.sections:
        numeric = _is_numeric(section)
        rows = [row("th", section.header, numeric), *(row("td", cells, numeric) for cells in section.rows)]
        parts += [f"<h2>{section.title}</h2><div><table>", *rows, f"</table></div><p>{html.escape(section.method)}</p>"]
    if report.notes:
        parts += ["<h2>Notes</h2><ul>", *(f"<li>{html.escape(note)}</li>" for note in report.notes), "</ul>"]
    return "\n".join([*parts, "</html>\n"])


def write_report(report: Report, path: Path, title: str, pictures: Sequence[bytes]) -> list[Path]:
    """Writes NAME.html, NAME.md and NAME.csv (the final scores), and a NAME_*.csv for each further table."""
    files = {path.with_suffix(".html"): as_html(report, title, pictures), path.with_suffix(".md"): as_markdown(report)}
    for index, section in enumerate(report.sections):
        ending = "_" + section.title.lower().replace(" ", "_") if index else ""
        files[path.with_name(f"{path.stem}{ending}.csv")] = as_csv(section)
    for file, content in files.items():
        write_atomically(file, content)
    return list(files)
