"""Truncated quantile critics (Kuznetsov et al., 2020, arXiv:2005.04269): SAC with distributional critics.

    target:   pool all target critics' quantiles z(s', a'), drop the largest, and let
              y_j = r + gamma (z_j - alpha log pi(a'|s'))
    critics:  minimise  E[ |tau_m - 1(y_j < z_m(s, a))| Huber(y_j - z_m(s, a)) ]  over quantiles m and targets j
    actor:    as in SAC, with the mean of all quantiles as the value

Departures: SAC's, and 2 critics as wide as the actor, to suit a CPU; `--preset tqc-paper` has 5 of 3 x 512.
"""

from typing import Any, Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor, nn

from spinup import Batch, Spec, setting
from spinup.algos.sac import SAC
from spinup.nets import SquashedGaussianActor


def quantile_huber_loss(quantiles: Tensor, targets: Tensor) -> Tensor:
    """Quantiles [critics, B, M] against targets [B, J] -> a loss for each row, [B]."""
    count = quantiles.shape[-1]
    levels = (torch.arange(count, device=quantiles.device) + 0.5) / count
    errors = targets[None, :, :, None] - quantiles[:, :, None, :]  # [critics, B, J, M]
    huber = torch.where(errors.abs() > 1, errors.abs() - 0.5, 0.5 * errors.square())
    return (torch.where(errors < 0, 1 - levels, levels) * huber).mean((0, 2, 3))


class TQC(SAC):
    """Truncated quantile critics."""

    class Config(SAC.Config):
        twin: Literal["mean"] = setting("mean", "not used: dropping quantiles is what guards against overestimates")
        n_critics: int = setting(2, "number of critics", ge=1, le=50)
        n_quantiles: int = setting(25, "quantiles that each critic predicts", ge=2, le=500)
        drop_quantiles: int = setting(2, "largest target quantiles dropped, for each critic", ge=0)

        @model_validator(mode="after")
        def _keeps_a_quantile(self) -> Self:
            if self.drop_quantiles >= self.n_quantiles:
                raise ValueError(f"--drop_quantiles must be less than --n_quantiles {self.n_quantiles}.")
            return self

    config: Config

    def networks(self, spec: Spec) -> tuple[SquashedGaussianActor, nn.Module]:
        """SAC's actor, and the critics, (obs, action) -> [n_critics, B, n_quantiles]."""
        actor = SquashedGaussianActor(spec.obs_dim, spec.act_dim, self.config.hidden_sizes, self.config.activation)
        return actor, self.make_critics(spec, self.config.n_critics, outputs=self.config.n_quantiles)

    def _spinup_unused(self, given: dict[str, Any]) -> dict[str, str]:
        return dict.fromkeys(given.keys() & {"twin"}, "TQC drops quantiles instead of combining two critics")

    def value(self, obs: Tensor, action: Tensor) -> Tensor:
        return self.critics(obs, action).mean((0, 2))

    def update_critics(self, batch: Batch) -> dict[str, Any]:
        kept = self.config.n_critics * (self.config.n_quantiles - self.config.drop_quantiles)
        with torch.no_grad():
            next_action, next_log_prob = self.actor(batch.next_obs)
            pooled = self.target_critics(batch.next_obs, next_action).transpose(0, 1).flatten(1)  # [B, critics * M]
            lowest = pooled.sort(dim=1).values[:, :kept]
            targets = self.bellman_target(batch, lowest.T - self.alpha * next_log_prob).T  # [B, kept]
        quantiles = self.critics(batch.obs, batch.action)  # [critics, B, M]
        losses = quantile_huber_loss(quantiles, targets)
        loss = (batch.weight * losses).mean()
        self.critic_optimizer.step(loss)
        return {"QVals": quantiles.mean((0, 2)), "LossQ": loss, "priority": losses}
