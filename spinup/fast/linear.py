"""A linear layer, in the form that compiles best."""

import torch
from torch import Tensor, nn
from torch.nn.modules import module as all_modules


def is_untouched(module: nn.Module) -> bool:
    """Whether calling this module runs its class's `forward` and nothing else."""
    return not (
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or all_modules._global_forward_hooks
        or all_modules._global_forward_pre_hooks
        or "forward" in module.__dict__
    )


def apply_layer(layer: nn.Module, x: Tensor) -> Tensor:
    """`layer(x)`."""
    if not (torch.compiler.is_compiling() and type(layer) is nn.Linear and is_untouched(layer)) or layer.bias is None:
        return layer(x)
    if layer.out_features == 1:  # as a sum, it and its gradient fuse with the activation before it
        return (x * layer.weight[0]).sum(-1, keepdim=True) + layer.bias
    return x @ layer.weight.T + layer.bias  # apart, the bias fuses with the activation after it
