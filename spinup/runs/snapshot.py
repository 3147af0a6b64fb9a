"""Turn whatever an object keeps on `self` into plain data. `restore.py` is the way back.

A node of the result is a number, a text, None, or a dict with an "@kind". An object that is reached
twice is stored once, and named by its "@id" the second time.
"""

import collections
import enum
import functools
import logging
import random
import types
import weakref
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from spinup.envs.spec import Spec
from spinup.envs.symmetry import Symmetry
from spinup.fast.adam import Adam
from spinup.settings import Settings

# Code and constants: `build` makes them again, so there is nothing to save.
_CONSTANTS = (
    type, types.MethodType, types.ModuleType, functools.partial,
    np.ufunc, np.dtype, torch.dtype, torch.device, slice, range, PurePath, logging.Logger, weakref.ref,
    Settings, Spec, Symmetry, gym.Space,
)  # fmt: skip
_OPTIMISERS = (Adam, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)
_MODULE_INTERNALS = set(vars(nn.Module())) - {"training"}
_DEEPEST = 50


def attributes_of(value: Any) -> dict[str, Any]:
    if isinstance(value, nn.Module):
        plain = {name: item for name, item in vars(value).items() if name not in _MODULE_INTERNALS}
        return {**value._parameters, **value._buffers, **value._modules, **plain}
    slots = [name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ()) if hasattr(value, name)]
    return {name: getattr(value, name) for name in slots if not name.startswith("__")} | getattr(value, "__dict__", {})


class Snapshot:
    """The attributes of `owner` as `tree`, which shares their memory. `unsaved` names what could not be taken."""

    def __init__(self, owner: Any, skip: Collection[str] = (), for_acting: bool = False) -> None:
        self.unsaved: list[str] = []
        self._for_acting = for_acting
        self._tensors: list[tuple[torch.Tensor, dict[str, Any]]] = []
        self._seen: dict[int, tuple[int, Any]] = {id(owner): (0, owner)}  # holds objects, so that no id is reused
        self.tree = self._members({k: v for k, v in attributes_of(owner).items() if k not in skip}, ("self",))

        self.objects = [value for _, value in self._seen.values()]
        buffers = [item for value in self.objects if isinstance(value, nn.Module) for item in value._buffers.values()]
        weights = [tensor for tensor, node in self._tensors if node["@learned"] or isinstance(tensor, nn.Parameter)]
        self._weights = {
            id(tensor): _memory(tensor) for tensor in weights + buffers if tensor is not None and not _is_lazy(tensor)
        }
        self._weight_memory = set(self._weights.values())
        is_on_a_gpu = any(not tensor.is_cpu for tensor, _ in self._tensors)
        for tensor, node in self._tensors:
            if is_on_a_gpu and tensor.is_cpu:  # on purpose, as an optimiser's step counts are
                node["@cpu"] = True
            if self.is_view_of_weight(tensor):
                node["@view"] = True

    def is_view_of_weight(self, tensor: torch.Tensor) -> bool:
        """As `weight.detach()` and the tensors of a `state_dict()` are: writing to it would change the network."""
        return id(tensor) not in self._weights and _memory(tensor) in self._weight_memory

    def _members(self, members: dict[Any, Any], path: tuple[str, ...]) -> dict[Any, Any]:
        return {key: self._node(value, (*path, str(key))) for key, value in members.items()}

    def _node(self, value: Any, path: tuple[str, ...]) -> Any:
        if type(value) in (type(None), bool, int, float, str):
            return value
        if isinstance(value, types.FunctionType | types.BuiltinFunctionType):
            return {"@kind": "as built", "@function": value.__name__}
        if isinstance(value, _CONSTANTS) or (self._for_acting and isinstance(value, _OPTIMISERS)):
            return {"@kind": "as built"}
        if id(value) in self._seen:
            return {"@kind": "same", "@id": self._seen[id(value)][0]}
        self._seen[id(value)] = (number := len(self._seen), value)
        node = self._content(value, path) if len(path) < _DEEPEST else None
        if node is None:
            del self._seen[id(value)]
            self.unsaved.append(f"{'.'.join(path)} ({type(value).__name__})")
            return {"@kind": "as built"}
        node["@id"] = number
        return node

    def _content(self, value: Any, path: tuple[str, ...]) -> dict[str, Any] | None:
        if isinstance(value, torch.Tensor):
            return self._tensor(value)
        if isinstance(value, np.ndarray | np.generic):
            kind = "array" if isinstance(value, np.ndarray) else "scalar"
            return {"@kind": kind, "@value": np.asarray(value)} if value.dtype.kind in "biuf" else None
        if isinstance(value, np.random.Generator):
            return {"@kind": "numpy generator", "@value": value.bit_generator.state}
        if isinstance(value, np.random.RandomState):
            return {"@kind": "numpy random state", "@value": value.get_state(legacy=False)}
        if isinstance(value, random.Random):
            return {"@kind": "python random", "@value": value.getstate()}
        if isinstance(value, torch.Generator):
            return {"@kind": "torch generator", "@value": value.get_state()}
        named = {"@class": type(value).__name__}
        if isinstance(value, enum.Enum):
            return {"@kind": "enum", "@value": value.name, **named}
        if isinstance(value, collections.defaultdict):
            named["@factory"] = getattr(value.default_factory, "__name__", "")
        if isinstance(value, dict):
            return (
                {"@kind": "dict", "@value": self._members(value, path), **named} if all(map(_is_key, value)) else None
            )
        if isinstance(value, set | frozenset):
            return {"@kind": "set", "@value": list(value), **named} if all(map(_is_key, value)) else None
        if isinstance(value, list | tuple | collections.deque):
            items = list(self._members(dict(enumerate(value)), path).values())
            return {"@kind": "sequence", "@value": items, "@maxlen": getattr(value, "maxlen", None), **named}
        if not isinstance(value, nn.Module) and hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
            return {"@kind": "state_dict", "@value": self._node(value.state_dict(), path)}
        if isinstance(value, nn.Module) or _is_plain_object(value):
            kind = "module" if isinstance(value, nn.Module) else "object"
            return {"@kind": kind, "@value": self._members(attributes_of(value), path), **named}
        return None

    def _tensor(self, tensor: torch.Tensor) -> dict[str, Any] | None:
        if _is_lazy(tensor):
            return {"@kind": "as built"}
        if tensor.is_sparse:
            return None
        node = {"@kind": "tensor", "@value": tensor.detach(), "@learned": tensor.is_leaf and tensor.requires_grad}
        if node["@learned"] and tensor.grad is not None and not self._for_acting:
            node["grad"] = tensor.grad  # it may be accumulating over several updates
        self._tensors.append((tensor, node))
        return node


def _is_lazy(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, nn.UninitializedParameter | nn.UninitializedBuffer)


def _memory(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def same_trees(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, torch.Tensor):
        return first.shape == second.shape and bool(((first == second) | (first != first)).all())
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same_trees(value, second[key]) for key, value in first.items())
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same_trees, first, second, strict=True))
    return bool(first == second or first != first)


def _is_key(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_key, value))
    return value is None or isinstance(value, int | float | str | np.integer | np.floating | np.bool_)


def _is_plain_object(value: Any) -> bool:
    """Whether all of its state is in its attributes: no class it descends from is written in C."""
    in_python = all(
        "__dict__" in vars(cls) or "__slots__" in vars(cls) or cls.__basicsize__ == cls.__base__.__basicsize__
        for cls in type(value).__mro__
        if cls.__base__
    )
    built_in = type(value).__module__ in ("builtins", "_io", "_thread", "itertools")
    return (in_python and not built_in and not isinstance(value, gym.Env)) or isinstance(value, types.SimpleNamespace)


def weights_in(node: Any, path: str = "", in_module: bool = False) -> Iterator[tuple[str, torch.Tensor]]:
    """The networks' parameters and buffers, and lone learned tensors, in a snapshot's tree; by their paths."""
    if isinstance(node, list):
        node = dict(enumerate(node))
    if not isinstance(node, dict):
        return
    kind = node.get("@kind")
    if kind is None:
        for key, inner in node.items():
            yield from weights_in(inner, f"{path}.{key}".lstrip("."), in_module)
    elif kind == "tensor" and (in_module or node["@learned"]):
        yield path, node["@value"]
    elif kind in ("module", "object", "dict", "sequence"):
        yield from weights_in(node["@value"], path, in_module or kind == "module")
