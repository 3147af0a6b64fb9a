"""Spotting a function that need not be called for each row, as Fetch's compute_terminated is."""

import dis
import inspect
from collections.abc import Callable
from typing import Any

_INERT = {"RESUME", "NOP", "LOAD_CONST", "LOAD_SMALL_INT", "RETURN_VALUE"}


def is_constant(function: Callable[..., Any]) -> bool:
    """Whether its whole body returns a literal."""
    function = function.__func__ if inspect.ismethod(function) else function
    return inspect.isfunction(function) and all(step.opname in _INERT for step in dis.get_instructions(function))
