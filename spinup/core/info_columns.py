"""`--log_info`: numbers from the environment's info, as columns of the log."""

import math
from collections.abc import Sequence
from typing import Any

from spinup.envs.goals import numeric_info
from spinup.envs.training import Step
from spinup.errors import did_you_mean, warn
from spinup.runs.log import Row


class InfoColumns:
    """A key's column is its mean over the epoch's training steps that gave it."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys, self._unseen = keys, set(keys)
        self._sums: dict[str, list[float]] = {}  # by key: the count and the total
        self._latest: dict[str, Any] = {}

    def record(self, step: Step) -> None:
        for lane, info in enumerate(step.infos):
            if step.repeated is None or not step.repeated[lane]:
                self._latest = info
                for key, values in numeric_info({key: info[key] for key in self._keys if key in info}).items():
                    if math.isfinite(value := float(values.mean())):
                        count, total = self._sums.get(key, (0, 0.0))
                        self._sums[key] = [count + 1, total + value]

    def take(self) -> Row:
        """Starts the next epoch."""
        sums, self._sums = self._sums, {}
        for key in sorted(self._unseen - sums.keys()):
            hint = did_you_mean(key, numeric_info(self._latest))
            warn(f"--log_info {key}: no step has had a number under that key in its info so far.{hint}")
        self._unseen.clear()
        return {key: total / count for key, (count, total) in sums.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"info_sums": self._sums}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums = {key: sums for key, sums in state.get("info_sums", {}).items() if key in self._keys}
