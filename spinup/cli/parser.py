"""argparse for the commands with fixed options, with spinup's manners."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from spinup.errors import UsageError, did_you_mean


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"python -m spinup.run {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help")

    def add_policy_options(self) -> None:
        self.add_argument("run", help="a run folder, a policy file, or a shipped policy such as pretrained:Ant-v4")
        self.add_argument("--best", action="store_true", help="the policy of the best evaluation, not the latest")
        self.add_argument("--algo", metavar="FILE.py:Class", help="needed if the run used a class of your own")
        self.add_argument("--actor_critic", metavar="FILE.py:Class", help="needed if it used one, Spinning Up's way")

    def add_play_options(self) -> None:
        self.add_argument("--len", "-l", type=whole_number(0), default=0, help="cut episodes here; 0 is as in training")
        self.add_argument("--seed", type=whole_number(0), default=0, help="of the first episode, and of exploration")
        self.add_argument("--env", help="needed if the run's environment is not a built-in id")
        self.add_argument("--wrappers", metavar="[FILE.py:Class]", help="needed if the run had wrappers of your own")

    def add_executor_options(self, file: str) -> None:
        self.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
        self.add_argument("--max_time", type=positive_number, metavar="SECONDS", help="then checkpoint and stop")
        self.add_argument("--allow_code", action="store_true", help="import the files and modules that it names")
        self.add_argument("--data_dir", type=Path, default=Path("data"), help=f"runs go to DATA_DIR/{file}/")
        self.add_argument("--out", type=Path, help=f"for the figures; default: DATA_DIR/{file}/report")

    def add_log_options(self) -> None:
        self.add_argument(
            "logdir", nargs="+", help="with a final slash, that folder; without, all whose names contain it"
        )
        self.add_argument("--legend", "-l", nargs="+", default=[], help="a label for each folder that matched")
        self.add_argument("--xaxis", "-x", default="steps", help="steps (the default), updates, time, or any column")
        self.add_argument("--select", nargs="+", default=[], help="keep the runs whose paths contain all of these")
        self.add_argument("--exclude", nargs="+", default=[], help="drop the runs whose paths contain any of these")

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        known = self._option_string_actions
        spelled = []
        for word in arguments:
            flag, equals, value = word.partition("=")
            underscored = "--" + flag[2:].replace("-", "_")
            if flag.startswith("--") and flag != "--" and underscored not in known:
                raise UsageError(f"There is no flag {flag[:60]}.{did_you_mean(underscored, known) or ' See --help.'}")
            spelled.append(underscored + equals + value if flag.startswith("--") else word)
        return self.parse_intermixed_args(spelled)


def finite_number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def positive_number(text: str) -> float:
    if (value := finite_number(text)) <= 0:
        raise argparse.ArgumentTypeError("should be above 0")
    return value


def whole_number(lowest: int, highest: int = 10**9) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if lowest <= (value := float(text)) <= highest and value.is_integer():
                return int(value)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text[:40]!r} should be a whole number from {lowest} to {highest:,}")

    return convert
