"""Put a snapshot back into a freshly built object, in place wherever that keeps references whole."""

import collections
import dataclasses
import enum
import random
import sys
import types
from typing import Any

import numpy as np
import torch
from torch import nn

from spinup.buffers.batch import Batch
from spinup.errors import UsageError
from spinup.runs.snapshot import attributes_of

_ABSENT: Any = object()
_CONTAINERS = (dict, collections.OrderedDict, collections.Counter, list, tuple, collections.deque, set, frozenset)


def restore(owner: Any, tree: dict[str, Any], device: torch.device) -> None:
    with torch.no_grad():
        _Restorer(owner, device).attributes(owner, tree, "self")


class _Restorer:
    def __init__(self, owner: Any, device: torch.device) -> None:
        self._device = device
        self._by_id: dict[int, Any] = {0: owner}
        self._filled: set[int] = set()
        # What `build` did not make can be made only from classes that the owner's own file already knows.
        module = sys.modules.get(type(owner).__module__)
        known = [
            *_CONTAINERS,
            Batch,
            types.SimpleNamespace,
            *vars(module or object).values(),
            *vars(type(owner)).values(),
        ]
        self._classes = {cls.__name__: cls for cls in known if isinstance(cls, type)}
        self._home = type(owner).__module__

    def attributes(self, target: Any, nodes: dict[str, Any], path: str) -> None:
        current = attributes_of(target)
        for name, node in nodes.items():
            before = current.get(name, _ABSENT)
            after = self._value(before, node, f"{path}.{name}")
            if after is not before and after is not _ABSENT:
                (setattr if isinstance(target, nn.Module) else object.__setattr__)(target, name, after)

    def _value(self, current: Any, node: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        kind = node["@kind"]
        if kind == "as built":
            return current
        if kind == "same":
            return self._by_id.get(node["@id"], current)
        if id(current) in self._filled:  # two names for one object at the start, and for two by now
            current = _ABSENT
        if kind in ("module", "object"):
            return self._object(current, node, path)
        if kind in ("dict", "sequence", "set"):
            value = self._container(current, node, path)
        else:
            value = self._leaf(current, node, path)
        return self._remember(node, value)

    def _remember(self, node: dict[str, Any], value: Any) -> Any:
        self._by_id[node["@id"]] = value
        if not isinstance(value, tuple | frozenset | enum.Enum):
            self._filled.add(id(value))
        return value

    def _class(self, current: Any, node: dict[str, Any], path: str) -> Any:
        cls = type(current) if type(current).__name__ == node["@class"] else self._classes.get(node["@class"])
        if cls is None:
            raise _not_built(path, node["@class"])
        return cls

    def _object(self, current: Any, node: dict[str, Any], path: str) -> Any:
        if type(current).__name__ != node["@class"] and not (
            node["@kind"] == "module" and isinstance(current, nn.Module)
        ):
            cls = self._class(current, node, path)
            is_data = dataclasses.is_dataclass(cls) or cls is types.SimpleNamespace or cls.__module__ == self._home
            if node["@kind"] == "module" or not is_data:
                raise _not_built(path, node["@class"])
            current = cls.__new__(cls)
        self.attributes(self._remember(node, current), node["@value"], path)
        return current

    def _container(self, current: Any, node: dict[str, Any], path: str) -> Any:
        cls, saved = self._class(current, node, path), node["@value"]
        if node["@kind"] == "set":
            return frozenset(saved) if cls is frozenset else set(saved)
        if node["@kind"] == "dict":
            if not issubclass(cls, dict):
                raise _not_built(path, node["@class"])
            target = current if type(current) is cls else cls()
            self._remember(node, target)
            items = {
                key: self._value(target.get(key, _ABSENT), item, f"{path}[{key!r}]") for key, item in saved.items()
            }
            target.clear()
            for key, item in items.items():
                if item is not _ABSENT:
                    target[key] = item
            return target
        before = [*(current if type(current) is cls else ()), *[_ABSENT] * len(saved)]
        values = [self._value(before[index], item, f"{path}[{index}]") for index, item in enumerate(saved)]
        values = [None if value is _ABSENT else value for value in values]
        if issubclass(cls, tuple):
            return cls(*values) if hasattr(cls, "_fields") else cls(values)
        if type(current) is not cls:
            return collections.deque(values, node["@maxlen"]) if cls is collections.deque else values
        current.clear()
        current.extend(values)
        return current

    def _leaf(self, current: Any, node: dict[str, Any], path: str) -> Any:
        kind, saved = node["@kind"], node["@value"]
        if kind == "tensor":
            return self._tensor(current, node, path)
        if kind == "scalar":
            return saved[()]
        if kind == "array":
            same = isinstance(current, np.ndarray) and (current.shape, current.dtype) == (saved.shape, saved.dtype)
            if not (same and current.flags.writeable and current.flags.owndata):
                return saved
            current[...] = saved
        elif kind == "enum":
            return self._class(current, node, path)[saved]
        elif kind == "state_dict":
            if not hasattr(current, "load_state_dict"):
                raise _not_built(path, "optimiser or scheduler")
            current.load_state_dict(self._value(current.state_dict(), saved, path))
        elif kind == "numpy generator":
            current = current if isinstance(current, np.random.Generator) else np.random.default_rng()
            current.bit_generator.state = saved
        elif kind == "python random":
            current = current if isinstance(current, random.Random) else random.Random()
            current.setstate(saved)
        else:
            cls = torch.Generator if kind == "torch generator" else np.random.RandomState
            current = current if isinstance(current, cls) else cls()
            current.set_state(saved)
        return current

    def _tensor(self, current: Any, node: dict[str, Any], path: str) -> torch.Tensor:
        saved = node["@value"]
        is_tensor = isinstance(current, torch.Tensor)
        if is_tensor and (current.shape, current.dtype) == (saved.shape, saved.dtype) and 0 not in current.stride():
            current.copy_(saved)
        elif isinstance(current, nn.Parameter):
            raise UsageError(
                f"{path} was saved with the shape {list(saved.shape)}, but is now built as {list(current.shape)}. "
                "Use the class as it was when the run started, or start again with --overwrite."
            )
        else:
            current = saved.to(current.device if is_tensor else self._device).requires_grad_(node["@learned"])
        if "grad" in node:
            current.grad = node["grad"].to(current.device)
        return current


def _not_built(path: str, what: str) -> UsageError:
    return UsageError(
        f"The saved run has {path} ({what}), which build() does not make. Make it in build(), "
        "or use the class as it was when the run started."
    )
