"""Stopping a trial that lags."""

import csv
import math
from typing import Any

from spinup.analysis.curves import columns_for
from spinup.errors import StopTraining
from spinup.experiments.job import Job
from spinup.runs.folder import RunFolder
from spinup.runs.log import Row


class Pruner:
    """A callback. It needs nothing but the job, so it works on a worker that shares no disk with the study."""

    def __init__(self, job: Job) -> None:
        self._job, self.has_pruned = job, False
        self._best: dict[str, float] = {}  # by column

    def __call__(self, algorithm: Any, row: Row) -> None:
        columns = columns_for(self._job.value)
        for each in [row] if self._best else self._logged_rows():  # a continued run has earlier ones
            self._best |= {name: max(each[name], self._best.get(name, -math.inf)) for name in columns if name in each}
        column, steps = next((name for name in columns if name in self._best), None), row["TotalEnvInteracts"]
        is_behind = column in row and any(at <= steps and self._best[column] < bar for at, bar in self._job.bars)
        if is_behind and steps < self._job.steps:
            self.has_pruned = True
            raise StopTraining

    def _logged_rows(self) -> list[Row]:
        with RunFolder(self._job.folder).progress.open(encoding="utf-8", newline="") as log:
            rows = csv.DictReader(log, delimiter="\t")
            return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]
