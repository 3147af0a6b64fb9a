"""progress.txt: a tab-separated row for each epoch."""

import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from spinup.runs.files import write_atomically, writing

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, float]


class ProgressLog:
    """A cell with no measurement is empty. The checkpoint has the rows too, and is their source of truth."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.rows: list[Row] = []
        self._columns: list[str] = []

    def reset(self, rows: list[Row]) -> None:
        self.rows = rows
        self._columns = list(dict.fromkeys(key for row in rows for key in row))

    def append(self, row: Row) -> None:
        if self.rows and row.keys() <= set(self._columns) and self._path.exists():
            self.rows.append(row)
            with writing(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._line(row))
        else:  # a new column needs a new header
            self.reset([*self.rows, row])
            self.write()

    def add_to_last(self, values: Row) -> None:
        old = self._line(self.rows[-1]).encode()
        self.rows[-1] = self.rows[-1] | values
        if values.keys() <= set(self._columns) and self._path.exists():
            with writing(self._path), self._path.open("r+b") as file:
                file.seek(start := max(file.seek(0, os.SEEK_END) - len(old), 0))
                if file.read() == old:  # in place, so that a long log is not written again for each row
                    file.seek(start)
                    file.write(self._line(self.rows[-1]).encode())
                    file.truncate()
                    return
        self.reset(self.rows)
        self.write()

    def write(self) -> None:
        write_atomically(self._path, self._text())

    def is_cut_short(self) -> bool:
        """Whether the file is missing or only the start of the log. One that a person has edited is not."""
        whole, found = self._text().encode(), self._path.read_bytes() if self._path.exists() else b""
        return found != whole and whole.startswith(found)

    def _text(self) -> str:
        header = "\t".join(re.sub(r'[\t\r\n"]', " ", name) for name in self._columns) + "\n" if self.rows else ""
        return header + "".join(map(self._line, self.rows))

    def _line(self, row: Row) -> str:
        values = (row.get(name, math.nan) for name in self._columns)
        return "\t".join("" if math.isnan(value) else str(value) for value in values) + "\n"

    def frame(self) -> "pd.DataFrame":  # noqa: UP037, for inspect.signature
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self._columns)
