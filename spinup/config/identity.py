"""How a run folder names a method, and tells whether its code is still the same."""

import contextlib
import hashlib
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

AlgorithmClass = type[Any]  # a subclass of Algorithm, which is defined a layer above this one


def algorithm_id(cls: type) -> str:
    """A user's class has a colon, and is never imported from a run folder."""
    if cls.__module__.startswith("spinup.algos."):
        return cls.__module__.removeprefix("spinup.algos.")
    return f"{cls.__module__}:{cls.__name__}"


def short_name(identifier: str) -> str:
    return identifier.rpartition(":")[2]


def code_hashes(classes: Iterable[type]) -> list[str]:
    """A hash of each of the user's files that define these classes or their parents."""
    hashes = {}
    for base in (base for cls in classes for base in cls.__mro__):
        if base.__module__.partition(".")[0] not in ("spinup", *sys.stdlib_module_names):
            with contextlib.suppress(OSError, TypeError):  # a notebook has no file
                file = Path(inspect.getfile(base))
                hashes[file] = hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12]
    return list(hashes.values())
