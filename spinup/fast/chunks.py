"""A network on many large rows, a few at a time, so that its activations stay in the CPU's cache."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_NUMBERS_IN_A_CHUNK = 2**20


def in_chunks(net: nn.Module, prepare: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """`net(prepare(rows))`. With gradients, or batch statistics, all rows go at once."""
    size = max(_NUMBERS_IN_A_CHUNK // rows.shape[-1], 16)
    is_whole = torch.is_grad_enabled() or torch.compiler.is_compiling() or not rows.is_cpu or len(rows) <= 2 * size
    if is_whole or any(layer.training and hasattr(layer, "running_mean") for layer in net.modules()):
        return net(prepare(rows))
    return torch.cat([net(prepare(chunk)) for chunk in rows.split(size)])
