"""Each row of the log as TensorBoard scalars."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from spinup.runs.log import Row


@contextlib.contextmanager
def tensorboard_callback(path: Path, steps: int) -> Iterator[Callable[[Any, Row], None]]:
    # purge_step hides what a killed run logged after its last checkpoint.
    with SummaryWriter(str(path), purge_step=steps + 1) as writer:

        def write(algorithm: Any, row: Row) -> None:
            for name, value in row.items():
                writer.add_scalar(name, value, int(row["TotalEnvInteracts"]))
            writer.flush()

        yield write
