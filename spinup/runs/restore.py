"""Put a snapshot back into a freshly built object, in place wherever that keeps references whole."""

import collections
import copy
import dataclasses
import enum
import random
import sys
import types
from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from torch import nn

from spinup.buffers.batch import Batch
from spinup.errors import UsageError, warn
from spinup.runs.snapshot import Snapshot, attributes_of, weights_in

_ABSENT: Any = object()
_ALWAYS_KNOWN = (
    dict, collections.OrderedDict, collections.Counter, collections.defaultdict, list, tuple, collections.deque,
    set, frozenset, types.SimpleNamespace, torch.Size, Batch, *vars(torch.distributions).values(),
)  # fmt: skip
_RETIRED = {("MLP", "_linears")}  # attributes that older folders hold, and the class no longer has
_FACTORIES = {cls.__name__: cls for cls in (int, float, list, dict, set)}


class _NotMakeable(Exception):
    pass


def restore(owner: Any, tree: dict[str, Any], device: torch.device, skip: Collection[str] = ()) -> None:
    """`skip` names the attributes that the snapshot left out."""
    with torch.no_grad():
        _Restorer(owner, device, skip).attributes(owner, tree, "self")


def makeable_classes(owner: Any, built: Snapshot) -> dict[str, type]:
    """What `build` did not make can be made only from classes that it used, or that the owner's own file defines."""
    home = type(owner).__module__
    nearby = [*vars(sys.modules.get(home, object)).values(), *vars(type(owner)).values()]
    own = [cls for cls in nearby if isinstance(cls, type) and (cls.__module__ == home or dataclasses.is_dataclass(cls))]
    grown = [getattr(type(value), "cls_to_become", None) for value in built.objects]  # what lazy modules turn into
    known = [*_ALWAYS_KNOWN, *own, *grown, *map(type, built.objects)]
    return {cls.__name__: cls for cls in known if isinstance(cls, type)}


def _shapes(module_node: dict[str, Any]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights_in(module_node)}


class _Restorer:
    def __init__(self, owner: Any, device: torch.device, skip: Collection[str]) -> None:
        self._device = device
        self._by_id: dict[int, Any] = {0: owner}
        self._filled: set[int] = set()
        self._built = Snapshot(owner, skip)
        self._classes = makeable_classes(owner, self._built)

    def attributes(self, target: Any, nodes: dict[str, Any], path: str) -> None:
        current = attributes_of(target)
        for name, node in nodes.items():
            if (type(target).__name__, name) in _RETIRED and name not in current:
                continue
            before = current.get(name, _ABSENT)
            after = self._value(before, node, f"{path}.{name}")
            if after is not before and after is not _ABSENT:
                (setattr if isinstance(target, nn.Module) else object.__setattr__)(target, name, after)

    def _value(self, current: Any, node: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        kind = node["@kind"]
        if kind == "as built":
            if node.get("@function") not in (None, name := getattr(current, "__name__", None)):
                warn(f"{path} was the function {node['@function']}, and is {name} now. Keep a name there instead.")
            return current
        if kind == "same":
            return self._by_id.get(node["@id"], current)
        if id(current) in self._filled:  # two names for one object at the start, and for two by now
            current = _ABSENT
        try:
            if kind in ("module", "object"):
                return self._object(current, node, path)
            fill = self._container if kind in ("dict", "sequence", "set") else self._leaf
            return self._remember(node, fill(current, node, path))
        except _NotMakeable:
            warn(f"{path} cannot be restored, so it stays as build() leaves it. Make it in build().")
            return current

    def _remember(self, node: dict[str, Any], value: Any) -> Any:
        self._by_id[node["@id"]] = value
        if not isinstance(value, tuple | frozenset | enum.Enum):
            self._filled.add(id(value))
        return value

    def _class(self, current: Any, node: dict[str, Any]) -> Any:
        cls = type(current) if type(current).__name__ == node["@class"] else self._classes.get(node["@class"])
        if cls is None:
            raise _NotMakeable
        return cls

    def _object(self, current: Any, node: dict[str, Any], path: str) -> Any:
        if node["@kind"] == "module" and not isinstance(current, nn.Module):
            current = self._copy_of_a_built_module(node)
        elif node["@kind"] == "object" and type(current).__name__ != node["@class"]:
            cls = self._class(current, node)
            current = cls.__new__(cls)
        self.attributes(self._remember(node, current), node["@value"], path)
        return current

    def _copy_of_a_built_module(self, node: dict[str, Any]) -> nn.Module:
        """For a network that was itself copied during training, such as the policy before an update."""
        for module in self._built.objects:
            if isinstance(module, nn.Module) and type(module).__name__ == node["@class"]:
                twin = {"@kind": "module", "@value": Snapshot(module).tree}
                if _shapes(twin) == _shapes(node):
                    return copy.deepcopy(module)
        raise _NotMakeable

    def _optimiser(self, current: torch.optim.Optimizer, state: dict[str, Any], path: str) -> None:
        groups = current.param_groups
        try:
            current.load_state_dict(state)
        except ValueError as error:
            raise UsageError(f"{path} does not fit ({error}). Give it all its parameters in build().") from None
        # Loading makes new groups, but the user may hold the old ones.
        for old, new in zip(groups, current.param_groups, strict=True):
            old.update(new)
        current.param_groups = groups

    def _container(self, current: Any, node: dict[str, Any], path: str) -> Any:
        cls, saved = self._class(current, node), node["@value"]
        if node["@kind"] == "set":
            return frozenset(saved) if cls is frozenset else set(saved)
        if node["@kind"] == "dict":
            if not issubclass(cls, dict):
                raise _NotMakeable
            target = current if type(current) is cls else cls()
            if isinstance(target, collections.defaultdict) and target.default_factory is None:
                target.default_factory = _FACTORIES.get(node.get("@factory", ""))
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
            return self._class(current, node)[saved]
        elif kind == "state_dict":
            if not hasattr(current, "load_state_dict"):
                raise _NotMakeable
            device = self._device  # an optimiser moves its own state to where each part belongs
            self._device = torch.device("cpu") if isinstance(current, torch.optim.Optimizer) else device
            state, self._device = self._value(current.state_dict(), saved, path), device
            if isinstance(current, torch.optim.Optimizer):
                self._optimiser(current, state, path)
            else:
                current.load_state_dict(state)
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
        if isinstance(current, nn.UninitializedParameter | nn.UninitializedBuffer):
            current.materialize(saved.shape)
        is_view = is_tensor and self._built.is_view_of_weight(current)
        if is_view and node.get("@view"):
            return current  # filled through the weight itself
        fits = is_tensor and (current.shape, current.dtype) == (saved.shape, saved.dtype) and 0 not in current.stride()
        if fits and not is_view:
            current.copy_(saved)
            if current.is_leaf:
                current.requires_grad_(node["@learned"])
        elif isinstance(current, nn.Parameter):
            raise UsageError(
                f"{path} was saved with the shape {list(saved.shape)}, but is now built as {list(current.shape)}. "
                "Use the class as it was when the run started, or start again with --overwrite."
            )
        else:
            device = current.device if is_tensor else "cpu" if node.get("@cpu") else self._device
            current = saved.to(device).requires_grad_(node["@learned"])
        if "grad" in node:
            current.grad = node["grad"].to(current.device)
        return current
