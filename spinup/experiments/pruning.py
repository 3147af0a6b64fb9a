"""Stopping a trial that lags."""

import math
from typing import Any

from spinup.analysis.curves import columns_for
from spinup.errors import StopTraining
from spinup.experiments.job import Job
from spinup.runs.log import Row


class Pruner:
    """A callback. It needs nothing but the job, so it works on a worker that shares no disk with the study."""

    def __init__(self, job: Job) -> None:
        self._job, self.has_pruned = job, False
        self._best: dict[str, float] = {}  # by column

    def __call__(self, algorithm: Any, row: Row) -> None:
        columns = columns_for(self._job.value)
        self._best |= {name: max(row[name], self._best.get(name, -math.inf)) for name in columns if name in row}
        column, steps = next((name for name in columns if name in self._best), None), row["TotalEnvInteracts"]
        is_behind = column in row and any(at <= steps and self._best[column] < bar for at, bar in self._job.bars)
        if is_behind and steps < self._job.steps:
            self.has_pruned = True
            raise StopTraining
