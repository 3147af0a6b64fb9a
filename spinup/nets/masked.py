"""Networks for discrete actions, kept to those that the observation's mask allows."""

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent

from spinup.envs.spec import Spec
from spinup.nets.policies import FORBIDDEN, choose, option_columns


class MaskedValues(nn.Module):
    """A Q-network whose forbidden actions have the value FORBIDDEN."""

    def __init__(self, net: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.net, self._start, self._stop = net, spec.mask_columns.start, spec.mask_columns.stop

    def forward(self, obs: Tensor) -> Tensor:
        return self.net(obs).masked_fill(obs[..., self._start : self._stop] == 0, FORBIDDEN)


class MaskedPolicy(nn.Module):
    """A categorical policy whose forbidden actions have no probability, and no part in its entropy."""

    columns: Tensor

    def __init__(self, net: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.net, self._is_single = net, spec.discrete
        columns = torch.arange(spec.n_actions) if spec.discrete else option_columns(spec.action_counts)
        self.register_buffer("columns", spec.mask_columns.start + columns, persistent=False)

    def logits(self, obs: Tensor) -> Tensor:
        unmasked = self.net(obs)
        logits = (unmasked if self._is_single else unmasked.base_dist).logits
        return logits.masked_fill(obs[..., self.columns] == 0, FORBIDDEN)

    def forward(self, obs: Tensor) -> Distribution:
        choices = Categorical(logits=self.logits(obs), validate_args=False)
        return choices if self._is_single else Independent(choices, 1, validate_args=False)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        return choose(self.logits(obs), explore)
