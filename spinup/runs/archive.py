"""Nested plain data and arrays in one safetensors file, with a checksum. Reading one runs no code."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from spinup.errors import UsageError
from spinup.runs.files import write_atomically


class DamagedFile(UsageError):
    """A file is missing, cut short or changed."""


def write_archive(path: Path, tree: Any) -> None:
    """`tree` is made of dicts, lists, tuples, numbers, text, None, arrays and tensors."""
    tensors: dict[str, torch.Tensor] = {}
    layout = json.dumps(_pack(tree, "", tensors), separators=(",", ":"))
    metadata = {"tree": layout, "crc32": _checksum(layout, tensors)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_archive(path: Path) -> Any:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        if metadata["crc32"] != _checksum(metadata["tree"], tensors):
            raise ValueError("its checksum does not match")
        return _unpack(json.loads(metadata["tree"]), tensors)
    except FileNotFoundError:
        raise DamagedFile(f"{path} is missing") from None
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise DamagedFile(f"{path} is damaged ({error})") from None


def _checksum(layout: str, tensors: dict[str, torch.Tensor]) -> str:
    crc = zlib.crc32(layout.encode())
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), crc)
        if tensor.numel():
            crc = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"


def _pack(value: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor | np.ndarray):
        while name in tensors:
            name += "'"
        # Copies: safetensors takes only contiguous tensors that share no memory.
        if isinstance(value, np.ndarray):
            tensors[name] = torch.from_numpy(value.copy())
            return {"array": name}
        tensors[name] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        return {"tensor": name}
    if isinstance(value, dict):
        # Keys that begin with @ are structure, and stay out of the tensors' names.
        paths = {key: name if str(key).startswith("@") else f"{name}.{key}".lstrip(".") for key in value}
        return {"dict": [[_pack(k, paths[k], tensors), _pack(v, paths[k], tensors)] for k, v in value.items()]}
    if isinstance(value, list | tuple):
        items = [_pack(item, f"{name}.{index}", tensors) for index, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    return value.item() if isinstance(value, np.generic) else value


def _unpack(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, list):
        return [_unpack(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {_unpack(key, tensors): _unpack(item, tensors) for key, item in content}
    if kind == "tuple":
        return tuple(_unpack(content, tensors))
    return tensors[content].numpy() if kind == "array" else tensors[content]
