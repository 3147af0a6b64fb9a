"""Policy networks. Continuous actions are in units of [-1, 1]."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal
from torch.nn import functional as F

from spinup.envs.spec import Spec
from spinup.nets.mlp import MLP, MakeNet

FORBIDDEN = -1e9  # the logit or value of an option that cannot be taken; -inf would make gradients NaN


class GaussianPolicy(nn.Module):
    """A Gaussian whose spread is learned, but does not depend on the state."""

    def __init__(self, obs_dim: int, act_dim: int, hidden: Sequence[int], activation: str, log_std: float) -> None:
        super().__init__()
        self.net = MLP([obs_dim, *hidden, act_dim], activation)
        self.log_std = nn.Parameter(torch.full((act_dim,), log_std))

    def forward(self, obs: Tensor) -> Distribution:
        return Independent(Normal(self.net(obs), self.log_std.exp(), validate_args=False), 1, validate_args=False)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        # Making a Distribution would cost more than the network does.
        mean = self.net(obs)
        return torch.addcmul(mean, torch.randn_like(mean), self.log_std.exp()) if explore else mean


class CategoricalPolicy(nn.Module):
    """A distribution over discrete actions."""

    def __init__(self, obs_dim: int, n_actions: int, hidden: Sequence[int], activation: str) -> None:
        super().__init__()
        self.net = MLP([obs_dim, *hidden, n_actions], activation)

    def forward(self, obs: Tensor) -> Distribution:
        return Categorical(logits=self.net(obs), validate_args=False)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        return choose(self.net(obs), explore)


class MultiCategoricalPolicy(nn.Module):
    """Independent choices, each among its own number of options."""

    columns: Tensor
    is_padding: Tensor

    def __init__(self, obs_dim: int, counts: Sequence[int], hidden: Sequence[int], activation: str) -> None:
        super().__init__()
        self.net = MLP([obs_dim, *hidden, sum(counts)], activation)
        self.register_buffer("columns", option_columns(counts), persistent=False)
        self.register_buffer("is_padding", torch.arange(max(counts)) >= torch.tensor(counts)[:, None], persistent=False)

    def logits(self, obs: Tensor) -> Tensor:
        """[..., choices, most options]"""
        return self.net(obs)[..., self.columns].masked_fill(self.is_padding, FORBIDDEN)

    def forward(self, obs: Tensor) -> Distribution:
        return Independent(Categorical(logits=self.logits(obs), validate_args=False), 1, validate_args=False)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        return choose(self.logits(obs), explore)


def option_columns(counts: Sequence[int]) -> Tensor:
    """[choices, most options]: where each option lies in a flat row. A short choice repeats its last."""
    sizes = torch.tensor(counts)[:, None]
    return sizes.cumsum(0) - sizes + torch.arange(max(counts)).minimum(sizes - 1)


def choose(logits: Tensor, explore: bool) -> Tensor:
    if explore:  # adding Gumbel noise makes the argmax a sample
        logits = logits - torch.empty_like(logits).exponential_().log()
    return logits.argmax(-1)


StochasticPolicy = GaussianPolicy | CategoricalPolicy | MultiCategoricalPolicy


class DeterministicActor(nn.Module):
    """a = tanh(mu(s))"""

    def __init__(self, obs_dim: int, act_dim: int, hidden: Sequence[int], activation: str) -> None:
        super().__init__()
        self.net = MLP([obs_dim, *hidden, act_dim], activation)

    def forward(self, obs: Tensor) -> Tensor:
        return self.before_tanh(obs).tanh()

    def before_tanh(self, obs: Tensor) -> Tensor:
        return self.net(obs)


class SquashedGaussianActor(nn.Module):
    """a = tanh(u), where u is Gaussian with a mean and spread that depend on the state."""

    def __init__(self, obs_dim: int, act_dim: int, hidden: Sequence[int], activation: str, mlp: MakeNet = MLP) -> None:
        super().__init__()
        self.net = mlp([obs_dim, *hidden, 2 * act_dim], activation)

    def _gaussian(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.net(obs).chunk(2, dim=-1)
        return mean, log_std.clamp(-20, 2)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """A reparameterised sample [B, act_dim] and its log-density [B]."""
        mean, log_std = self._gaussian(obs)
        noise = torch.randn_like(mean)
        unsquashed = mean + log_std.exp() * noise
        log_density = -0.5 * noise.square() - log_std - 0.5 * math.log(2 * math.pi)
        return unsquashed.tanh(), (log_density - log_tanh_slope(unsquashed)).sum(-1)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        mean, log_std = self._gaussian(obs)
        return (torch.addcmul(mean, torch.randn_like(mean), log_std.exp()) if explore else mean).tanh()


def log_tanh_slope(x: Tensor) -> Tensor:
    """log(1 - tanh(x)^2), in a form that stays finite where tanh rounds to 1."""
    return 2 * (math.log(2) - x - F.softplus(-2 * x))


def policy_for(spec: Spec, hidden: Sequence[int], activation: str, log_std: float = -0.5) -> StochasticPolicy:
    """The stochastic policy that suits the task's kind of action."""
    if spec.actions.kind == "discrete":
        return CategoricalPolicy(spec.obs_dim, spec.n_actions, hidden, activation)
    if spec.actions.kind == "multi_discrete":
        return MultiCategoricalPolicy(spec.obs_dim, spec.action_counts, hidden, activation)
    return GaussianPolicy(spec.obs_dim, spec.act_dim, hidden, activation, log_std)


def saturation(unsquashed: Tensor) -> Tensor:
    """The mean squared excess over +-2, so actions within +-0.96 count nothing.

    Where a tanh is flat no gradient from a critic passes it, so a pull back has to act before it.
    """
    return (unsquashed.abs() - 2).relu().square().mean()
