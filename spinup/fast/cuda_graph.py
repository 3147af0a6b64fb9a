"""Launching all the kernels of a compiled update at once, as a CUDA graph.

A small network's kernel runs in less time than Python takes to launch it. Inductor's own CUDA graphs refuse an update
that writes to plain tensors, as Adam and the targets do, and overwrite what the last call returned.
"""

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

Graph = Callable[..., Sequence[Any]]


def recorded_if_possible(graph: Graph, traced: torch.fx.GraphModule, examples: list[Any]) -> Graph:
    """A replay repeats only the GPU's work, so a number from the CPU would stay as it was when recorded."""
    values = tree_leaves([node.meta.get("example_value") for node in traced.graph.nodes])
    takes_tensors = examples and all(isinstance(each, Tensor) and not each.is_inference() for each in examples)
    on_the_gpu = all(value.is_cuda for value in examples + values if isinstance(value, Tensor))
    return Recorded(graph) if takes_tensors and on_the_gpu and not calls_a_solver(traced) else graph


def calls_a_solver(traced: torch.fx.GraphModule) -> bool:
    """Those of torch.linalg may wait for the GPU, which a recording cannot do. Its norms never wait."""
    names = (getattr(node.target, "__name__", "") for node in traced.graph.nodes)
    return any(name.startswith("linalg_") and name != "linalg_vector_norm" for name in names)


class Recorded:
    """Runs `graph` once as it is, records the second call, and replays it from then on.

    A recording reads fixed addresses. Weights stay at theirs; an input that moves, as a batch does, is copied to one.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._recording: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []  # holding them keeps their addresses from being reused
        self._outputs: Sequence[Any] = ()
        self._fixed: dict[int, int] = {}  # the address of each input that has never moved, by its place
        self._moving: list[int] = []
        self._written: set[int] = set()
        self._is_plain = False

    def __call__(self, *inputs: Tensor) -> Sequence[Any]:
        if self._is_plain:
            return self._graph(*inputs)
        if not self._inputs:
            return self._first_call(inputs)
        moved = [at for at, address in self._fixed.items() if inputs[at].data_ptr() != address]
        if moved or self._recording is None:
            self._recording = self._record(inputs, moved)
        if self._recording is None:
            self._is_plain, self._inputs, self._outputs = True, [], ()
            return self._graph(*inputs)
        with torch.no_grad():
            if self._moving:
                torch._foreach_copy_([self._inputs[at] for at in self._moving], [inputs[at] for at in self._moving])
            self._recording.replay()
            return [output.clone() if isinstance(output, Tensor) else output for output in self._outputs]

    def _first_call(self, inputs: Sequence[Tensor]) -> Sequence[Any]:
        edits = [tensor._version for tensor in inputs]
        outputs = self._graph(*inputs)
        self._written = {at for at, tensor in enumerate(inputs) if tensor._version != edits[at]}
        self._is_plain = any(isinstance(output, Tensor) and output.requires_grad for output in outputs)
        self._inputs = [tensor.detach() for tensor in inputs]
        self._fixed = {at: tensor.data_ptr() for at, tensor in enumerate(inputs)}
        return outputs

    def _record(self, inputs: Sequence[Tensor], moved: list[int]) -> torch.cuda.CUDAGraph | None:
        """Runs nothing. None if a replay would differ from a call."""
        for at in moved:
            self._inputs[at] = torch.empty_like(inputs[at])
            if at in self._written or self._inputs[at].stride() != inputs[at].stride():
                return None
            del self._fixed[at]
            self._moving.append(at)
        with torch.cuda.device(inputs[0].device):
            recording = torch.cuda.CUDAGraph()
            try:
                with _capturing(recording):
                    self._outputs = self._graph(*self._inputs)
            except RuntimeError:
                return None
        return recording


@contextlib.contextmanager
def _capturing(recording: torch.cuda.CUDAGraph) -> Iterator[None]:
    """A spoiled capture leaves the random generator unusable, so what would spoil it is kept out."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if gc.isenabled():  # it could free an earlier recording
            gc.disable()
            stack.callback(gc.enable)
        # A stream of its own, since dropping a recording frees its stream's cuBLAS workspace.
        stack.enter_context(torch.cuda.graph(recording, stream=torch.cuda.Stream(), capture_error_mode="thread_local"))
        stack.callback(torch.cuda.set_sync_debug_mode, torch.cuda.get_sync_debug_mode())
        torch.cuda.set_sync_debug_mode("error")  # a wait for the GPU now raises before it begins
        yield
