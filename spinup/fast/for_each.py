"""A loop over minibatches that spares a compiled step its repeated checks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from spinup.fast.compile import active_compiler

_TESTED_VERSIONS = ("2.13.", "2.14.", "2.16.")  # it leans on how a graph takes its inputs; elsewhere it is a plain loop


def for_each(step: Callable[..., None], minibatches: Iterable[Sequence[Tensor]]) -> None:
    """`step(*minibatch)` for each in turn.

    Before every call of a graph, PyTorch checks all that the graph assumes, which takes longer than a small network's
    step. Once a `@compiled` step has twice run one graph on the same state, and only changed tensors in place,
    nothing here can make it fail those checks, so the rest of a list of minibatches goes straight to the graph.
    """
    # A generator could change that state between minibatches.
    may_skip_checks = isinstance(minibatches, list) and torch.__version__.startswith(_TESTED_VERSIONS)
    remaining, compiler, previous = iter(minibatches), active_compiler.get() if may_skip_checks else None, None
    for minibatch in remaining:
        step(*minibatch)
        call = compiler.latest if compiler and compiler.runs_as_one_graph(step) else None
        if call is None or call.has_outputs or None in (layout := _layout(minibatch)):
            continue
        given = {id(tensor): index for index, tensor in enumerate(minibatch)}
        places = {at: given[id(value)] for at, value in enumerate(call.inputs) if id(value) in given}
        state = [id(value) for at, value in enumerate(call.inputs) if at not in places]
        if previous and previous[1:] == (call.run, places, state):
            inputs = list(call.inputs)
            for later in remaining:
                if _layout(later) != layout:
                    step(*later)
                    break
                for at, index in places.items():
                    inputs[at] = later[index]
                call.run(*inputs)
        previous = (call, call.run, places, state)  # holding the call keeps its inputs' ids from being reused


def _layout(values: Sequence[Any]) -> list[Any]:
    return [(x.shape, x.stride(), x.dtype) if isinstance(x, Tensor) else None for x in values]
