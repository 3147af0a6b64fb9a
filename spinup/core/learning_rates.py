"""`--lr_schedule`, for all of a method's optimisers."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from spinup.buffers.batch import Batch
from spinup.buffers.buffer import Buffer
from spinup.buffers.relay import Relay


def share_left(schedule: str, progress: float) -> float:
    """Of a learning rate, at this point of the run."""
    return {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}[schedule]


def starting_rates(algorithm: Any) -> list[tuple[torch.optim.Optimizer, list[float]]]:
    """The optimisers that a freshly built algorithm holds, by themselves or in a list or dict, with their rates."""
    held = [
        each
        for value in vars(algorithm).values()
        for each in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
        )
    ]
    optimizers = [each for each in held if isinstance(each, torch.optim.Optimizer)]
    return [(optimizer, [float(group["lr"]) for group in optimizer.param_groups]) for optimizer in optimizers]


class ScheduledRates(Relay):
    """Sets the rates after each burst. spinup.Adam keeps its rate in a tensor, so nothing is compiled again."""

    def __init__(self, inner: Buffer, schedule: str, rates: list[tuple[torch.optim.Optimizer, list[float]]]) -> None:
        super().__init__(inner)
        self._schedule, self._rates = schedule, rates

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        yield from self.inner.batches(count, progress)
        for optimizer, rates in self._rates:
            for group, rate in zip(optimizer.param_groups, rates, strict=False):
                group["lr"] = rate * share_left(self._schedule, progress)
