"""Import a class or function that the user names as `file.py:Class` or `package.module:Class`."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from spinup.errors import UsageError, describe, did_you_mean


def load_class[T](reference: str, base: type[T]) -> type[T]:
    """Run the named file or module, and return its subclass of `base`. Never call this on a run folder's text."""
    where, _, name = reference.rpartition(":")
    found = vars(load_module(where)).items()
    classes = {key: value for key, value in found if isinstance(value, type) and issubclass(value, base)}
    if name not in classes:
        raise UsageError(f"{where} has no {base.__name__} subclass named {name}.{did_you_mean(name, classes)}")
    return classes[name]


def load_callable(reference: str) -> Callable[..., Any]:
    """As `load_class`, for any class or function."""
    where, _, name = reference.rpartition(":")
    module = load_module(where)
    if not callable(found := getattr(module, name, None)):
        raise UsageError(f"{where} has no class or function named {name}.{did_you_mean(name, vars(module))}")
    return found


def load_module(where: str) -> ModuleType:
    """`where` is file.py or package.module."""
    if where.endswith(".py") and not Path(where).is_file():
        raise UsageError(f"There is no file {where} (looked from {Path.cwd()}).")
    try:
        return _import_file(Path(where).resolve()) if where.endswith(".py") else import_module(where)
    except Exception as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if Path(frame.filename) == Path(where).resolve()
        ]
        raise UsageError(f"Cannot import {where}{f', line {lines[-1]}' if lines else ''}: {describe(error)}") from error


def import_module(name: str) -> ModuleType:
    """Import as `python -m` would: the `spinup` script does not have the working directory on its path."""
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # its neighbours import as they would for a script
    # Under its plain name if that is free, so that `--env file:Id-v0` does not run it a second time.
    name = path.stem
    if not name.isidentifier() or _file_behind(name) != path:
        name = "_spinup_" + hashlib.sha256(bytes(path)).hexdigest()[:12]
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _file_behind(name: str) -> Path | None:
    if name in sys.modules:
        file = getattr(sys.modules[name], "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(name), "origin", None)
    return Path(file).resolve() if file else None
