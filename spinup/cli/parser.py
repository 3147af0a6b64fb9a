"""argparse for the commands with fixed options, with spinup's manners."""

import argparse
from collections.abc import Callable, Sequence
from typing import NoReturn

from spinup.errors import UsageError, did_you_mean


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"python -m spinup.run {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help")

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


def whole_number(lowest: int, highest: int = 10**9) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if lowest <= (value := float(text)) <= highest and value.is_integer():
                return int(value)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text[:40]!r} should be a whole number from {lowest} to {highest:,}")

    return convert
