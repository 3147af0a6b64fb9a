"""checkpoint/log.jsonl: the log's rows, each written once, so that a long log does not slow checkpoints."""

import contextlib
import json
import os
import zlib
from typing import Any

from spinup.errors import warn
from spinup.runs.archive import DamagedFile
from spinup.runs.files import writing
from spinup.runs.folder import RunFolder
from spinup.runs.log import ProgressLog, Row


class Journal:
    """A state names the first bytes of the file, with their checksum. The newest row may still gain an evaluation,
    so it stays in the state.
    """

    def __init__(self, log: ProgressLog, folder: RunFolder) -> None:
        self._log, self._path, self._progress = log, folder.journal, folder.progress
        self._rows = self._bytes = self._crc = 0

    def state_dict(self) -> dict[str, Any]:
        if fresh := self._log.rows[self._rows : -1]:
            text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in fresh).encode()
            with writing(self._path), self._path.open("ab") as file:
                file.truncate(self._bytes)  # what a killed run wrote after its last state
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            self._rows, self._bytes = self._rows + len(fresh), self._bytes + len(text)
            self._crc = zlib.crc32(text, self._crc)
        return {"log": {"rows": self._rows, "bytes": self._bytes, "crc32": self._crc, "last": self._log.rows[-1:]}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        saved, text = state["log"], b""
        self._rows = self._bytes = self._crc = 0
        if isinstance(saved, list):  # format 1 has all rows in the state
            self._log.reset(saved)
            return
        with contextlib.suppress(OSError):
            text = self._path.read_bytes()[: saved["bytes"]]
        if zlib.crc32(text) == saved["crc32"]:
            rows = [*map(json.loads, text.splitlines())]
            self._rows, self._bytes, self._crc = len(rows), len(text), saved["crc32"]
        else:
            rows = self._rows_of_progress(saved["rows"])
        self._log.reset(rows + saved["last"])

    def _rows_of_progress(self, count: int) -> list[Row]:
        import pandas as pd

        with contextlib.suppress(OSError, ValueError, TypeError):
            # As text, since pandas 2 can read a float's last digit wrongly.
            frame = pd.read_csv(self._progress, sep="\t", nrows=count, dtype=str)
            rows: list[Row] = [
                {name: int(text) if text.lstrip("-").isdigit() else float(text) for name, text in row.dropna().items()}
                for _, row in frame.iterrows()
            ]
            if len(rows) == count:
                warn(f"{self._path} is missing or damaged; taking the log's rows from {self._progress.name}.")
                return rows
        raise DamagedFile(f"{self._path} is missing or damaged")
