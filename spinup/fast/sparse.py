"""Matrix products that skip the zeros of a ReLU, for compiled updates on x86 CPUs.

Half to nine tenths of a trained ReLU layer's outputs are zero, and so are the gradients that pass back through it.
These are the left factor of every large product of an update. Libraries' sparse formats cost more to build than they
save at this size, so sparse.cpp reads the dense matrix as it is. The result is the same up to rounding,
except that 0 times infinity counts as 0.
"""

import functools
import hashlib
import sys
from pathlib import Path

import torch
from torch._inductor.codecache import CppCodeCache
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.fx import Graph, Node

from spinup.fast.toolchain import remove_broken_library, why_it_failed

aten = torch.ops.aten
_SOURCE = Path(__file__).with_suffix(".cpp")
_FLAGS = ("-mavx2", "-mfma", "-mbmi", "-ltorch_cpu")  # PyTorch adds AVX-512 where the CPU has it
_SMALLEST = 64**3  # multiplications; below this, finding the zeros costs more than it saves


def suits_this_cpu() -> bool:
    return sys.platform == "linux" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@functools.cache
def load_operator() -> str | None:
    """Build `torch.ops.spinup.sparse_mm`, or take it from the compiler's cache. Returns why not, if it fails."""
    for _ in range(2):  # Ctrl-C also reaches the C++ compiler, and must not change how a run rounds
        try:
            CppCodeCache.load(_SOURCE.read_text(), extra_flags=_FLAGS)
        except (RuntimeError, OSError) as error:
            problem = why_it_failed(error)
            remove_broken_library(error)
        else:
            torch.library.register_fake("spinup::sparse_mm", lambda a, b: a.new_empty(a.shape[0], b.shape[1]))
            return None
    return problem


class SkipZeros(CustomGraphPass):
    """Rewrites a graph's products whose left factor comes from a ReLU or from its gradient."""

    def __call__(self, graph: Graph) -> None:
        for node in list(graph.nodes):
            if node.target not in (aten.mm.default, aten.addmm.default) or node.kwargs:
                continue
            *bias, left, right = node.args
            if not (_is_mostly_zero(left) and _suits_operator(left.meta["val"], right.meta["val"])):
                continue
            with graph.inserting_before(node):
                result = graph.call_function(torch.ops.spinup.sparse_mm.default, (left, right))
                result.meta["val"] = node.meta["val"]
                if bias:
                    result = graph.call_function(aten.add.Tensor, (result, *bias))
                    result.meta["val"] = node.meta["val"]
            node.replace_all_uses_with(result)
            graph.erase_node(node)

    def uuid(self) -> bytes:
        return hashlib.sha256(Path(__file__).read_bytes()).digest()


def _is_mostly_zero(node: Node) -> bool:
    if node.target in (aten.permute.default, aten.view.default, aten.reshape.default, aten.alias.default):
        return _is_mostly_zero(node.all_input_nodes[0])
    if node.target is aten.where.self:  # a ReLU's gradient is where(output <= 0, 0, gradient)
        condition = node.all_input_nodes[0]
        return condition.target is aten.le.Scalar and _is_mostly_zero(condition.all_input_nodes[0])
    return node.target is aten.relu.default


def _suits_operator(left: torch.Tensor, right: torch.Tensor) -> bool:
    is_plain = left.device.type == "cpu" and left.dtype == torch.float32
    return is_plain and left.numel() * right.shape[1] > _SMALLEST
