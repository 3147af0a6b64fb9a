"""Small networks in NumPy while the loop asks for an action.

For one observation PyTorch spends several times longer on dispatch than on arithmetic, and more than a simulator
takes for its step. The arrays here are views of the weights, so they follow every update.
"""

import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

is_acting: ContextVar[bool] = ContextVar("is_acting", default=False)  # set by the loop, so no tracer meets NumPy

_LARGEST_PRODUCT = 2**17  # multiplications; past this NumPy gains nothing, and may start threads
_ZERO = np.zeros((), np.float32)
_IN_PLACE: dict[Any, Callable[[np.ndarray], np.ndarray]] = {
    torch.relu: lambda x: np.maximum(x, _ZERO, out=x),
    torch.tanh: lambda x: np.tanh(x, x),
}


class _Views:
    """Weights as arrays with two axes; no arrays if a weight is computed, or is not float32 on the CPU."""

    def __init__(self, weights: list[Tensor | None], addresses: list[int]) -> None:
        self.addresses = addresses
        self.arrays: list[np.ndarray] = []
        self.most_rows = 0
        plain = [w for w in weights if w is not None and w.is_cpu and w.dtype == torch.float32]
        if len(plain) == len(weights):
            self.arrays = [w.detach().numpy().T if w.dim() == 2 else w.detach().numpy()[None] for w in plain]
            self.most_rows = _LARGEST_PRODUCT // max(array.size for array in self.arrays)


_views: "weakref.WeakKeyDictionary[nn.Module, _Views]" = weakref.WeakKeyDictionary()


def _views_of(owner: nn.Module, weights: list[Tensor | None]) -> _Views:
    addresses = [0 if weight is None else weight.data_ptr() for weight in weights]
    views = _views.get(owner)
    if views is None or views.addresses != addresses:  # `param.data = ...` and `.to()` move a weight
        views = _views[owner] = _Views(weights, addresses)
    return views


def may_use_numpy(x: Tensor) -> bool:
    """Whether the loop is acting, and `x` is plain numbers that nothing is tracking."""
    if torch.compiler.is_compiling() or not is_acting.get():
        return False
    is_tracked = torch.is_grad_enabled() or x.requires_grad or torch._C._are_functorch_transforms_active()
    return not is_tracked and x.is_cpu and x.dtype is torch.float32


def numpy_parameter(module: nn.Module, name: str) -> np.ndarray | None:
    """A vector parameter as [1, width]; None for anything else."""
    vector = module._parameters.get(name)
    arrays = _views_of(module, [vector]).arrays
    return arrays[0] if arrays and vector is not None and vector.dim() == 1 else None


def numpy_layers(x: np.ndarray, layers: Sequence[nn.Module], activation: Any) -> np.ndarray | None:
    """Linear layers with an activation between them, on `x` [rows, width]. None where PyTorch has to do it."""
    views = _views_of(layers[0], [layer._parameters.get(name) for layer in layers for name in ("weight", "bias")])
    activate, arrays = _IN_PLACE.get(activation), views.arrays
    if activate is None or x.ndim != 2 or not 0 < len(x) <= views.most_rows:
        return None
    for index in range(0, len(arrays), 2):
        x = (activate(x) if index else x).dot(arrays[index])
        x += arrays[index + 1]
    return x
