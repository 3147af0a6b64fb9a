"""Spinning Up's logger, for training loops of your own. What it writes can be plotted and reported."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from spinup.deploy.episodes import print_table
from spinup.errors import UsageError, warn
from spinup.runs.files import write_atomically


def default_output_dir() -> str:
    parent = Path(tempfile.gettempdir(), "experiments")
    parent.mkdir(exist_ok=True)
    return tempfile.mkdtemp(prefix=f"{int(time.time())}-", dir=parent)  # two calls in one second must not meet


def _as_json(value: Any, depth: int = 0) -> Any:
    if isinstance(value, int | float | str | None):
        return value
    if depth < 6 and isinstance(value, dict):
        return {str(key): _as_json(item, depth + 1) for key, item in value.items()}
    if depth < 6 and isinstance(value, list | tuple):
        return [_as_json(item, depth + 1) for item in value]
    return (
        value.tolist()
        if hasattr(value, "tolist") and not isinstance(value, type)
        else getattr(value, "__name__", str(value))
    )


class Logger:
    def __init__(
        self, output_dir: str | None = None, output_fname: str = "progress.txt", exp_name: str | None = None
    ) -> None:
        self.output_dir, self.exp_name = str(output_dir or default_output_dir()), exp_name
        self._file = Path(self.output_dir, output_fname)
        if self._file.exists():
            warn(f"{self._file} exists, and is overwritten.")
        write_atomically(self._file, "")
        self.log_headers: list[str] = []
        self.log_current_row: dict[str, Any] = {}
        self.first_row = True
        self._model: Any = None
        self.log(f"Logging data to {self._file}")

    def log(self, msg: str, color: str = "green") -> None:
        style = {"gray": "bright_black", "crimson": "red"}.get(color, color)
        Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(msg, style=f"bold {style}")

    def log_tabular(self, key: str, val: Any) -> None:
        if key in self.log_current_row:
            raise UsageError(f"{key} is logged twice in one row. Call dump_tabular() between rows.")
        if self.first_row:
            self.log_headers.append(key)
        elif key not in self.log_headers:
            raise UsageError(f"{key} was not in the first row, which fixes the columns.")
        self.log_current_row[key] = val.item() if getattr(val, "shape", None) == () else val

    def dump_tabular(self) -> None:
        row = {key: self.log_current_row.get(key, "") for key in self.log_headers}
        print_table(row)
        with self._file.open("a", encoding="utf-8", newline="") as file:
            for cells in [row.keys()] * self.first_row + [row.values()]:
                file.write("\t".join(map(str, cells)) + "\n")
        self.log_current_row, self.first_row = {}, False

    def save_config(self, config: dict[str, Any]) -> None:
        content = _as_json(config) | ({"exp_name": self.exp_name} if self.exp_name else {})
        write_atomically(Path(self.output_dir, "config.json"), json.dumps(content, indent=4, sort_keys=True))

    def setup_pytorch_saver(self, what_to_save: Any) -> None:
        self._model = what_to_save

    def save_state(self, state_dict: dict[str, Any], itr: int | None = None) -> None:
        """Writes vars.json, and the model's weights to pyt_save/model.safetensors. Objects are saved by name only."""
        number = "" if itr is None else itr
        write_atomically(Path(self.output_dir, f"vars{number}.json"), json.dumps(_as_json(state_dict), indent=4))
        if self._model is not None:
            import safetensors.torch

            weights = {name: tensor.cpu().contiguous().clone() for name, tensor in self._model.state_dict().items()}
            write_atomically(
                Path(self.output_dir, "pyt_save", f"model{number}.safetensors"), safetensors.torch.save(weights)
            )


class EpochLogger(Logger):
    """Adds `store`, to gather values during an epoch and log their statistics."""

    def __init__(
        self, output_dir: str | None = None, output_fname: str = "progress.txt", exp_name: str | None = None
    ) -> None:
        super().__init__(output_dir, output_fname, exp_name)
        self.epoch_dict: dict[str, list[Any]] = {}

    def store(self, **values: Any) -> None:
        for key, value in values.items():
            self.epoch_dict.setdefault(key, []).append(
                value.numpy(force=True).copy() if hasattr(value, "detach") else value
            )

    def _stored(self, key: str) -> np.ndarray:
        return np.concatenate(self.epoch_dict.get(key) or [np.nan], axis=None, dtype=np.float64)

    def get_stats(self, key: str) -> tuple[float, float]:
        return float(self._stored(key).mean()), float(self._stored(key).std())

    def log_tabular(
        self, key: str, val: Any = None, with_min_and_max: bool = False, average_only: bool = False
    ) -> None:
        columns = {key: val}
        if val is None:
            mean, std = self.get_stats(key)
            columns = {key: mean} if average_only else {f"Average{key}": mean, f"Std{key}": std}
            if with_min_and_max:
                columns |= {f"Max{key}": self._stored(key).max(), f"Min{key}": self._stored(key).min()}
        for name, value in columns.items():
            super().log_tabular(name, value)
        self.epoch_dict[key] = []
