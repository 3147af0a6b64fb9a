"""Running summaries of what happens during an epoch."""

import math
from typing import Any

import numpy as np
import torch

from spinup.errors import TrainingError
from spinup.runs.log import Row

_EPISODE_COLUMNS = ("EpRet", "EpLen", "SuccessRate", "TestEpRet", "TestEpLen", "TestSuccessRate")


class Metrics:
    """A number X is logged as its mean, X. A vector is logged as AverageX, StdX, MaxX and MinX."""

    def __init__(self) -> None:
        # By name: count, mean, sum of squared deviations, max, min, and whether to log all four columns.
        self.sums: dict[str, list[float]] = {}
        self._pending: dict[str, list[Any]] = {}

    def add_episode(self, prefix: str, total: float, length: int, success: bool | None) -> None:
        self._merge(f"{prefix}EpRet", np.array([total]), spread=True)
        self._merge(f"{prefix}EpLen", np.array([length], float), spread=False)
        if success is not None:
            self._merge(f"{prefix}SuccessRate", np.array([success], float), spread=False)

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
                arrays = [value.numpy(force=True) if isinstance(value, torch.Tensor) else value for value in values]
                numbers = np.concatenate(arrays, axis=None, dtype=np.float64)
            except (TypeError, ValueError):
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
        for name in _EPISODE_COLUMNS[3:]:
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
                row[name] = mean
        return row
