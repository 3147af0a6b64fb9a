"""What the training loop asks of a buffer."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from spinup.buffers.batch import Batch
from spinup.envs.training import Step


class Buffer(Protocol):
    def add(self, step: Step) -> None: ...

    def cut(self, lanes: np.ndarray) -> None:
        """The episodes of these lanes (a mask) end at the newest step, as at a time limit."""

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        """One batch for each update of a burst. The normaliser is fitted to the new steps, even if `count` is 0."""

    def feedback(self, report: Any) -> None:
        """Receives what `update` returned for the latest batch."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...
