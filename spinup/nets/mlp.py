"""The multilayer perceptron that every built-in network is made of."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spinup.fast.linear import apply_layer

MakeNet = Callable[[Sequence[int], str], nn.Module]  # from layer sizes and an activation

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "elu": F.elu,
    "gelu": F.gelu,
    "leakyrelu": F.leaky_relu,
    "mish": F.mish,
    "selu": F.selu,
    "sigmoid": torch.sigmoid,
    "silu": F.silu,
    "softplus": F.softplus,
}


class MLP(nn.Module):
    """Linear layers of the given `sizes` with an activation between them, and none after the last.

    `norm` makes a normalising layer from a width; one follows each hidden linear layer.
    """

    def __init__(
        self, sizes: Sequence[int], activation: str = "relu", norm: Callable[[int], nn.Module] | None = None
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(sizes))
        self.norms = nn.ModuleList(norm(width) for width in sizes[1:-1]) if norm else None
        self.activation = ACTIVATIONS[activation]

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for index, layer in enumerate(hidden):
            x = apply_layer(layer, x)
            x = self.activation(x if self.norms is None else self.norms[index](x))
        return apply_layer(last, x)

    def initialise(self, scheme: Literal["orthogonal", "xavier"], output_gain: float = 1.0) -> MLP:
        """Replace PyTorch's default initialisation, with zero biases."""
        for layer in self.layers:
            assert isinstance(layer, nn.Linear)
            last = layer is self.layers[-1]
            if scheme == "orthogonal":
                nn.init.orthogonal_(layer.weight, output_gain if last else math.sqrt(2))
            else:
                nn.init.xavier_uniform_(layer.weight, output_gain if last else 1.0)
            nn.init.zeros_(layer.bias)
        return self
