"""Batch renormalisation (Ioffe, 2017, arXiv:1702.03275)."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from spinup.nets.mlp import ACTIVATIONS


class BatchRenorm(nn.Module):
    """Batch normalisation whose output, after `warmup` batches, is corrected towards the running statistics."""

    mean: Tensor
    variance: Tensor
    batches: Tensor

    def __init__(self, width: int, momentum: float = 0.99, warmup: int = 100_000, eps: float = 1e-3) -> None:
        super().__init__()
        self.momentum, self.warmup, self.eps = momentum, warmup, eps
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))
        self.register_buffer("batches", torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        running_std = (self.variance + self.eps).sqrt()
        if not self.training:
            return (x - self.mean) * (self.weight / running_std) + self.bias
        mean = x.mean(0)
        centred = x - mean
        variance = centred.square().mean(0)
        std = (variance + self.eps).sqrt()
        with torch.no_grad():
            warm = self.batches >= self.warmup
            r = torch.where(warm, (std / running_std).clamp(1 / 3, 3), 1.0)
            d = torch.where(warm, ((mean - self.mean) / running_std).clamp(-5, 5), 0.0)
            self.mean.lerp_(mean, 1 - self.momentum)
            self.variance.lerp_(variance, 1 - self.momentum)
            self.batches.add_(1)
        return centred * (self.weight * r / std) + (self.weight * d + self.bias)


class RenormedMLP(nn.Module):
    """An MLP that renormalises the input of every linear layer."""

    def __init__(self, sizes: Sequence[int], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(BatchRenorm(a), nn.Linear(a, b)) for a, b in itertools.pairwise(sizes)
        )
        self.activation = ACTIVATIONS[activation]

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(self.activation(x) if index else x)
        return x
