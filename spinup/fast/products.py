"""Quicker matrix products, for compiled updates on x86 CPUs. The results are the same up to rounding.

Half to nine tenths of a trained ReLU layer's outputs are zero, and so are the gradients that pass back through it.
These are the left factor of most large products of an update. Libraries' sparse formats cost more to build than they
save at this size, so sparse.cpp reads the dense matrix as it is. There, 0 times infinity counts as 0.

PyTorch's own products come from Intel's MKL, which reaches half of what an AMD CPU with AVX-512 can do. On those,
dense.cpp takes the other products. PyTorch's oneDNN is as quick only for matrices larger than an MLP's.
"""

import functools
import hashlib
import sys
from pathlib import Path
from typing import Any

import torch
from torch._inductor.codecache import CppCodeCache
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.fx import Graph, Node

from spinup.fast.toolchain import remove_broken_library, why_it_failed

aten = torch.ops.aten
_FILES = [Path(__file__).with_name(f"{name}.cpp") for name in ("matrix", "sparse", "dense")]
_FLAGS = ("-mavx2", "-mfma", "-mbmi", "-ltorch_cpu")  # PyTorch adds AVX-512 where the CPU has it
_SMALLEST_SPARSE = 64**3  # multiplications; below this, finding the zeros costs more than it saves
_SMALLEST_DENSE = 64**3 // 2
_NARROW = 64  # columns; a result this narrow leaves over half of sparse.cpp's AVX-512 registers idle


def source() -> str:
    return "\n".join(file.read_text() for file in _FILES)


def suits_this_cpu() -> bool:
    return sys.platform == "linux" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def mkl_is_slow() -> bool:
    is_amd = str(torch.cpu.get_capabilities().get("cpu_name")).startswith("AMD")
    return is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"


@functools.cache
def load_operators() -> str | None:
    """Build `torch.ops.spinup`, or take it from the compiler's cache. Returns why not, if it fails."""
    for _ in range(2):  # Ctrl-C also reaches the C++ compiler, and must not change how a run rounds
        try:
            CppCodeCache.load(source(), extra_flags=_FLAGS)
        except (RuntimeError, OSError) as error:
            problem = why_it_failed(error)
            remove_broken_library(error)
        else:
            for name in "spinup::sparse_mm", "spinup::dense_mm":
                torch.library.register_fake(name, lambda a, b: a.new_empty(a.shape[0], b.shape[1]))
            return None
    return problem


class QuickerProducts(CustomGraphPass):
    """Rewrites a graph's products whose left factor comes from a ReLU or its gradient, and with `dense` the rest."""

    def __init__(self, dense: bool) -> None:
        self.dense = dense

    def __call__(self, graph: Graph) -> None:
        for node in list(graph.nodes):
            if node.target not in (aten.mm.default, aten.addmm.default) or node.kwargs:
                continue
            *bias, left, right = node.args
            if not (operator := self._operator(left.meta["val"], right.meta["val"], _is_mostly_zero(left))):
                continue
            with graph.inserting_before(node):
                result = graph.call_function(operator.default, (left, right))
                result.meta["val"] = node.meta["val"]
                if bias:
                    result = graph.call_function(aten.add.Tensor, (result, *bias))
                    result.meta["val"] = node.meta["val"]
            node.replace_all_uses_with(result)
            graph.erase_node(node)

    def _operator(self, left: torch.Tensor, right: torch.Tensor, is_mostly_zero: bool) -> Any:
        is_fixed = all(isinstance(length, int) for length in (*left.shape, *right.shape))
        if left.device.type != "cpu" or left.dtype != torch.float32 or not is_fixed:
            return None
        if 1 in (left.shape[0], right.shape[1]):  # MKL has a routine of its own for a vector
            return None
        size, is_narrow = left.numel() * right.shape[1], right.shape[1] <= _NARROW
        if is_mostly_zero and size > _SMALLEST_SPARSE and not (self.dense and is_narrow):
            return torch.ops.spinup.sparse_mm
        return torch.ops.spinup.dense_mm if self.dense and size > _SMALLEST_DENSE else None

    def uuid(self) -> bytes:
        return hashlib.sha256(Path(__file__).read_bytes() + bytes([self.dense])).digest()


def _is_mostly_zero(node: Node) -> bool:
    if node.target in (aten.permute.default, aten.view.default, aten.reshape.default, aten.alias.default):
        return _is_mostly_zero(node.all_input_nodes[0])
    if node.target is aten.where.self:  # a ReLU's gradient is where(output <= 0, 0, gradient)
        condition = node.all_input_nodes[0]
        return condition.target is aten.le.Scalar and _is_mostly_zero(condition.all_input_nodes[0])
    return node.target is aten.relu.default
