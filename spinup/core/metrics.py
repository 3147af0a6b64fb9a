"""Running summaries of what happens during an epoch."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import torch

from spinup.errors import TrainingError
from spinup.runs.log import Row

_TRAINING_COLUMNS = ("EpRet", "EpLen", "SuccessRate", "AnySuccessRate")
_TEST_COLUMNS = tuple(f"Test{name}" for name in _TRAINING_COLUMNS)
_EPISODE_COLUMNS = _TRAINING_COLUMNS + _TEST_COLUMNS


def is_episode_column(name: str) -> bool:
    return re.sub("^(Average|Std|Max|Min)", "", name) in _EPISODE_COLUMNS


class Episode(NamedTuple):
    total: float
    length: int
    success: bool | None  # at its last step; None while the task has never reported on success
    any_success: bool = False  # at any step

    def after(self, reward: float, success: bool | None) -> Episode:
        """One step longer."""
        latest = None if success is None and self.success is None else bool(success)
        return Episode(self.total + reward, self.length + 1, latest, self.any_success or bool(success))


class Metrics:
    """A number X is logged as its mean, X. A vector is logged as AverageX, StdX, MaxX and MinX."""

    def __init__(self) -> None:
        # By name: count, mean, sum of squared deviations, max, min, and whether to log all four columns.
        self.sums: dict[str, list[float]] = {}
        self._pending: dict[str, list[Any]] = {}

    def add_episode(self, prefix: str, episode: Episode) -> None:
        if episode.success is not None:
            earlier = int(self.sums.get(f"{prefix}EpLen", [0])[0])
            for name, value in ("SuccessRate", episode.success), ("AnySuccessRate", episode.any_success):
                # A task may report only its successes, so the episodes before the first report were failures.
                failures = 0 if prefix + name in self.sums else earlier
                self._merge(prefix + name, np.array([0] * failures + [value], float), spread=False)
        self._merge(f"{prefix}EpRet", np.array([episode.total]), spread=True)
        self._merge(f"{prefix}EpLen", np.array([episode.length], float), spread=False)

    def add_update(self, values: dict[str, Any]) -> None:
        """Kept as they are until `end_burst`, so that a GPU is not waited for after every update."""
        for name, value in values.items():
            if value is not None:
                kept = value.detach().clone() if isinstance(value, torch.Tensor) else value
                self._pending.setdefault(str(name), []).append(kept)

    def end_burst(self) -> None:
        pending, self._pending = self._pending, {}
        for name, values in pending.items():
            try:
                arrays = _on_the_cpu(values)
                numbers = np.concatenate(arrays, axis=None, dtype=np.float64)
            except TypeError, ValueError:
                raise TrainingError(
                    f"update() returned {values[0]!r} as {name!r}; return numbers or tensors."
                ) from None
            if not (finite := np.isfinite(numbers)).all():
                if "loss" in name.lower():
                    raise TrainingError(
                        f"update() returned {name} = {numbers[~finite][0]}: learning diverged. "
                        "Try a lower learning rate, smaller rewards or --normalize_obs."
                    )
                numbers = numbers[finite]
            if len(numbers):
                self._merge(name, numbers, spread=np.ndim(arrays[0]) > 0 and np.size(arrays[0]) > 1)

    def _merge(self, name: str, values: np.ndarray, spread: bool) -> None:
        count, mean, squares, high, low, _ = self.sums.get(name, (0, 0.0, 0.0, -math.inf, math.inf, spread))
        total, gap = count + len(values), float(values.mean()) - mean
        squares += float(values.var()) * len(values) + gap**2 * count * len(values) / total
        mean += gap * len(values) / total
        self.sums[name] = [total, mean, squares, max(high, float(values.max())), min(low, float(values.min())), spread]

    def forget_tests(self) -> None:
        for name in _TEST_COLUMNS:
            self.sums.pop(name, None)

    def take(self) -> Row:
        """The epoch's columns, episodes first. Starts the next epoch."""
        row: Row = {}
        for name in sorted(self.sums, key=lambda name: [*_EPISODE_COLUMNS, name].index(name)):
            count, mean, squares, high, low, spread = self.sums.pop(name)
            if spread:
                row |= {
                    f"Average{name}": mean,
                    f"Std{name}": math.sqrt(squares / count),
                    f"Max{name}": high,
                    f"Min{name}": low,
                }
            else:
                row[name] = round(mean, 12) if name.endswith("SuccessRate") else mean  # 1 in 4 is exactly 0.25
        return row


def _on_the_cpu(values: list[Any]) -> list[Any]:
    """Each copy from a GPU waits for it, so like tensors are stacked there and copied once."""
    first = values[0]
    if all(
        isinstance(each, torch.Tensor) and (each.shape, each.device) == (first.shape, first.device) for each in values
    ):
        return list(torch.stack(values).numpy(force=True))
    return [value.numpy(force=True) if isinstance(value, torch.Tensor) else value for value in values]
