"""Read a progress table, whoever wrote it: spinup, Spinning Up, a fork, a run still going, or a spreadsheet."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from spinup.errors import UsageError, warn
from spinup.text_files import decode

LARGEST_LOG = 256 * 2**20
_DELIMITERS = "\t;,|"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_SPACES = re.compile("[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]")
_NUMBERLIKE = re.compile(r"[-+(\N{MINUS SIGN}]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[%)]?|[-+]?(nan|inf)", re.IGNORECASE)


class Table:
    """A log's header and cells. Numbers are converted a column at a time, so only what is plotted has to parse."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = _read_text(path)
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        try:
            start, delimiter = _find_header(lines)
            body = _without_stray_quotes(lines[start:], delimiter) if '"' in text else lines[start:]
            reader = csv.reader(body, delimiter=delimiter, skipinitialspace=delimiter != "\t")
            self.columns = [" ".join(name.split()) for name in next(reader, [])]
            self._rows = [(start + reader.line_num, row) for row in reader if any(row) and "".join(row).strip()]
        except csv.Error as error:
            raise UsageError(f"{path} is not a table ({error}). Save it as tab-separated text.") from None
        while self.columns and not self.columns[-1]:
            self.columns.pop()
        self._may_be_cut = bool(self._rows and lines[-1].strip())  # it has no line break at its end
        if self._may_be_cut and len(self._rows[-1][1]) < len(self.columns):
            self._may_be_cut = False
            warn(f"{path}: the last line is not whole, and is left out.")
            self._rows.pop()
        self._drop_text_rows()
        has_commas = '"' in text if delimiter == "," else "," in "".join(lines[start + 1 :])
        self._decimal = self._find_decimal_mark() if has_commas else "."

    def _drop_text_rows(self) -> None:
        """Repeated headers, comments, and the totals that a spreadsheet adds below."""
        kept, first = [], next((index for index, name in enumerate(self.columns) if name), 0)
        odd = [
            index for index, (_, row) in enumerate(self._rows) if _is_text(row[first] if len(row) > first else row[0])
        ]
        skip = set(odd) if 2 * len(odd) <= len(self._rows) else set()  # else the first column is a label
        for index, (number, row) in enumerate(self._rows):
            if index in skip:
                if [cell.strip() for cell in row[: len(self.columns)]] != self.columns:
                    warn(f"{self.path}, line {number}: not a row of numbers, and left out.")
            elif len(row) > len(self.columns) and any(map(str.strip, row[len(self.columns) :])):
                raise UsageError(
                    f"{self.path}, line {number}: it has {len(row)} cells under {len(self.columns)} column names. "
                    "Mend that line."
                )
            else:
                kept.append((number, row))
        self._rows = kept

    def _find_decimal_mark(self) -> str | None:
        """None if no cell settles it: 2,500 alone may be either."""
        cells = " ".join(f"<{cell.strip()}>" for _, row in self._rows for cell in row)
        for mark, other in (",", r"\."), (r"\.", ","):
            signs = (
                rf"{mark}(\d{{1,2}}|\d{{4,}})([eE][-+]?\d+)?\s?%?>",  # not three digits after it: 2,5
                rf"<-?(0|\d{{4,}}){mark}\d",  # no group could stand before it: 0,500 or 1234,500
                rf"\d{other}\d{{3}}({mark}|{other})\d",  # the other mark groups: 1.234,500 or 1.234.500
            )
            if any(re.search(sign, cells) for sign in signs):
                return mark[-1]
        return None

    def find(self, name: str) -> str | None:
        """The column of that name, in whatever case and spacing a person has retyped it."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if _folded(column) == _folded(name)), None)

    def largest(self, column: str) -> float:
        """The column's largest number, or 0."""
        return float(np.nanmax([0, *self.numbers(column)])) if column in self.columns else 0.0

    def numbers(self, column: str) -> np.ndarray:
        """NaN where a cell is empty."""
        if self.columns.count(column) > 1:
            raise UsageError(f"{self.path} has two columns named {column}. Rename or remove one.")
        index = self.columns.index(column)
        cells = [row[index] if index < len(row) else "" for _, row in self._rows]
        last = next((cell.strip() for cell in reversed(cells) if cell.strip()), "")
        if last.lower().lstrip("+-") in ("nan", "inf") and any(cell[-1:].isdecimal() for cell in cells):
            warn(f"{self.path}: {column} ends in {last}, so the run may have diverged. Its last finite value counts.")
        if self._may_be_cut and index == len(self.columns) - 1 and cells and cells[-1]:
            warn(f"{self.path} ends without a line break, so its last {column}, {cells[-1][:20]}, may be cut short.")
        if self._decimal == ".":
            try:
                return np.array([float(cell or "nan") for cell in cells])
            except ValueError:
                pass
        return np.array([self._number(cell, column, line) for cell, (line, _) in zip(cells, self._rows, strict=True)])

    def _number(self, cell: str, column: str, line: int) -> float:
        text = _SPACES.sub("", cell.strip()).replace("\N{MINUS SIGN}", "-")
        if text.lower() in _MISSING:
            return math.nan
        where = f"{self.path}, line {line}, column {column}"
        if self._decimal is None and "," in text:
            raise UsageError(
                f"{where}: {cell!r} could have a decimal comma or a thousands mark. Save numbers without grouping."
            )
        text = re.sub(r"^\((.*)\)$", r"-\1", text)
        group = "." if self._decimal == "," else ","
        if re.match(rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}(?![\d\{group}])", text):
            text = text.replace(group, "")
        try:
            if group in text:
                raise ValueError
            text = text.replace(",", ".")
            return float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            raise UsageError(
                f"{where}: {cell[:40]!r} is not a number as the rest of the file writes them. Mend or empty that cell."
            ) from None


def _folded(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()


def _is_text(cell: str) -> bool:
    return not cell.isdecimal() and cell.strip().lower() not in _MISSING and not _NUMBERLIKE.fullmatch(cell.strip(" '"))


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_LOG:
            raise UsageError(f"{path} is over the limit of {LARGEST_LOG // 2**20} MB for a log. Thin out its rows.")
        raw = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise UsageError(f"{path} is a workbook or an archive. Save it as tab-separated text or CSV.")
    return decode(raw).rstrip("\0\x1a")


def _without_stray_quotes(lines: list[str], delimiter: str) -> list[str]:
    """A quote that is never closed would swallow the rows below. In a cell of several lines, the next is no row."""
    marks = lines[0].count(delimiter)
    return [
        line.replace('"', "")
        if line.count('"') % 2 and line.count(delimiter) >= marks and (below.count(delimiter) >= marks or not below)
        else line
        for line, below in zip(lines, [*lines[1:], ""], strict=True)
    ]


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line of names above the first line of numbers, and their delimiter. Titles may come before it."""
    best, start, delimiter = 0, 0, "\t"
    for number, line in enumerate(lines[:50]):
        splits = {
            mark: [cell for cell in next(csv.reader([line], delimiter=mark), []) if cell.strip()]
            for mark in _DELIMITERS
        }
        cells = splits[delimiter]
        if best > 1 and cells and 2 * sum(not _is_text(cell) for cell in cells) > len(cells):
            break
        mark = max(_DELIMITERS, key=lambda mark: sum(map(_is_text, splits[mark])))
        if (names := sum(map(_is_text, splits[mark]))) > best:
            best, start, delimiter = names, number, mark
    return start, delimiter
