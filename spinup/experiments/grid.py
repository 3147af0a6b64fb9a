"""The product of several values for several settings, with Spinning Up's names for its runs."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spinup.errors import UsageError
from spinup.naming import slug

MOST_RUNS = 10_000


@dataclass(frozen=True)
class Axis:
    key: str
    values: list[Any]
    shorthand: str | None = None
    in_name: bool = False

    @property
    def is_named(self) -> bool:
        return (len(self.values) > 1 or self.in_name) and self.key != "seed"

    def label(self, value: Any) -> str:
        short = self.shorthand
        if short is None:
            short = "-".join(re.sub(r"[^a-zA-Z0-9]", "", part[:3]) for part in self.key.split(":"))
        if all(isinstance(each, bool) for each in self.values):
            return f"_{short}" if value else ""
        return f"_{short}{slug(value)}"


def check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise UsageError(f"That makes {runs:,} runs, and the limit is {MOST_RUNS:,}. Split it, or give fewer values.")


def variants(axes: Sequence[Axis]) -> Iterator[dict[str, Any]]:
    """The first axis varies slowest."""
    check_size(math.prod(len(axis.values) for axis in axes))
    for values in itertools.product(*(axis.values for axis in axes)):
        yield {axis.key: value for axis, value in zip(axes, values, strict=True)}


def variant_name(name: str, axes: Sequence[Axis], variant: Mapping[str, Any]) -> str:
    return (name + "".join(axis.label(variant[axis.key]) for axis in axes if axis.is_named)).lstrip("_")
