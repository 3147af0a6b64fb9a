"""Value networks, and slowly moving copies of networks."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from spinup.nets.mlp import MLP, MakeNet


class Critics(nn.Module):
    """`count` separate Q-networks."""

    def __init__(
        self,
        obs_dim: int,
        act_dim: int,
        hidden: Sequence[int],
        activation: str,
        count: int,
        outputs: int = 1,
        mlp: MakeNet = MLP,
    ) -> None:
        super().__init__()
        self.nets = nn.ModuleList(mlp([obs_dim + act_dim, *hidden, outputs], activation) for _ in range(count))

    def forward(self, obs: Tensor, action: Tensor, only_first: bool = False) -> Tensor:
        """[count, B], or [count, B, outputs] with several outputs. `only_first` makes count 1."""
        inputs = torch.cat([obs, action], dim=-1)
        return torch.stack([net(inputs) for net in ([self.nets[0]] if only_first else self.nets)]).squeeze(-1)


def combine(q: Tensor, twin: str = "min") -> Tensor:
    """The "min" or "mean" of the critics' values: [critics, B] -> [B]."""
    return q.amin(0) if twin == "min" else q.mean(0)


class ValueFunction(nn.Module):
    """V(s). The network predicts it in units of `scale`, so that one learning rate suits any size of reward."""

    scale: Tensor
    moments: Tensor

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("moments", torch.zeros(2))  # how many returns were seen, and their mean square

    def forward(self, obs: Tensor) -> Tensor:
        return self.net(obs).squeeze(-1) * self.scale

    def rescale(self, returns: Tensor) -> None:
        """Set the scale to the root mean square of all returns seen so far."""
        self.moments[0] += returns.numel()
        self.moments[1].lerp_(returns.square().mean(), returns.numel() / self.moments[0])
        self.scale.copy_(self.moments[1].sqrt().clamp(min=1e-4))


class QNetwork(nn.Module):
    """obs -> the value of each discrete action, [B, n_actions]."""

    def __init__(self, obs_dim: int, n_actions: int, hidden: Sequence[int], activation: str, dueling: bool) -> None:
        super().__init__()
        self.net, self.dueling = MLP([obs_dim, *hidden, n_actions + dueling], activation), dueling

    def forward(self, obs: Tensor) -> Tensor:
        outputs = self.net(obs)
        if not self.dueling:
            return outputs
        value, advantages = outputs[..., :1], outputs[..., 1:]
        return value + advantages - advantages.mean(-1, keepdim=True)


class Target(nn.Module):
    """A copy of a network that gets no gradients, and stays in evaluation mode."""

    def __init__(self, online: nn.Module) -> None:
        super().__init__()
        self.net = copy.deepcopy(online).requires_grad_(False).eval()

    def forward(self, *inputs: Tensor) -> Any:
        return self.net(*inputs)

    @torch.no_grad()
    def follow(self, online: nn.Module, polyak: float) -> None:
        """target <- polyak * target + (1 - polyak) * online. Buffers, such as batch statistics, are copied."""
        for mine, theirs in zip(self.net.parameters(), online.parameters(), strict=True):
            mine.lerp_(theirs, 1 - polyak)
        for kept, latest in zip(self.net.buffers(), online.buffers(), strict=True):
            kept.copy_(latest)

    def take(self, online: nn.Module) -> None:
        """target <- online"""
        self.net.load_state_dict(online.state_dict())
