"""Finding settings that a method was given, and does not use."""

import contextlib
from collections.abc import Iterator
from typing import Any

from spinup.errors import warn

_SHAPING = {"hidden_sizes", "activation", "critic_sizes", "layer_norm"}  # only `build` has a use for these


@contextlib.contextmanager
def recording_reads(config: Any) -> Iterator[set[str]]:
    """The names of the settings that are read in this block."""
    cls, read = type(config), set[str]()

    def record(self: Any, name: str) -> Any:
        read.update(_SHAPING if name == "__dict__" else [name])
        return object.__getattribute__(self, name)

    recording = type(cls.__name__, (cls,), {"__getattribute__": record, "__module__": cls.__module__})
    object.__setattr__(config, "__class__", recording)
    try:
        yield read
    finally:
        object.__setattr__(config, "__class__", cls)


def unused_settings(algorithm: Any, given: dict[str, Any], read_in_build: set[str]) -> Iterator[str]:
    """Lines for the start of the run. A setting that the method disowns, and the user gave, draws a warning."""
    for name in sorted(given.keys() & _SHAPING - read_in_build):
        yield f"--{name} does nothing: {type(algorithm).__name__}.build does not read it."
    for name, reason in algorithm._spinup_unused(given).items():
        if name in given:
            warn(f"--{name} does nothing: {reason}. Drop it.")
        else:
            yield f"{name} does nothing: {reason}."
