"""CrossQ (Bhatt et al., 2024, arXiv:1902.05605): SAC with batch renormalisation, and no target networks.

    critics:  minimise  E[ (Q_i(s, a) - y)^2 ],   y = r + gamma (min_i Q_i(s', a') - alpha log pi(a'|s'))
              (s, a) and (s', a') pass through Q as one batch, so both are normalised by the same statistics
    actor and temperature:  as in SAC, once in `policy_delay` updates

Departures: updates come in bursts; the critics are as wide as the actor (`--preset crossq-paper` has 2 x 2048).
As in its authors' code, the renormalisation is plain batch normalisation for the first 100,000 batches.
"""

from typing import Any, Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor, nn

from spinup import Adam, Batch, Spec, compiled, setting
from spinup.algos.sac import SAC
from spinup.nets import Critics, RenormedMLP, SquashedGaussianActor, Target, combine
from spinup.settings import BatchSize, Polyak, Repeats


class CrossQ(SAC):
    """SAC without target networks."""

    class Config(SAC.Config):
        normalize_obs: bool = False  # batch renormalisation does it
        batch_size: BatchSize = 256
        polyak: Polyak = setting(0.0, "not used: there are no target networks")
        polyak_per: Literal["update", "burst"] = setting("update", "not used either")
        policy_delay: Repeats = setting(3, "critic updates for each actor update")

        @model_validator(mode="after")
        def _has_one_norm(self) -> Self:
            if self.layer_norm:
                raise ValueError("CrossQ's critics have batch renormalisation; drop --layer_norm.")
            return self

    config: Config

    def networks(self, spec: Spec) -> tuple[SquashedGaussianActor, nn.Module]:
        config, sizes = self.config, (spec.obs_dim, spec.act_dim)
        actor = SquashedGaussianActor(*sizes, config.hidden_sizes, config.activation, RenormedMLP)
        return actor.eval(), Critics(
            *sizes, config.critic_sizes or config.hidden_sizes, config.activation, 2, mlp=RenormedMLP
        )

    def build(self, spec: Spec) -> None:
        super().build(spec)
        del self.target_critics
        self.actor_optimizer = Adam(self.actor.parameters(), self.config.lr, betas=(0.5, 0.999))
        self.critic_optimizer = Adam(self.critics.parameters(), self.config.lr, betas=(0.5, 0.999))
        self.critic_updates = 0

    def _spinup_unused(self, given: dict[str, Any]) -> dict[str, str]:
        return dict.fromkeys(given.keys() & {"polyak", "polyak_per"}, "CrossQ has no target networks")

    def target_pairs(self) -> list[tuple[Target, nn.Module]]:
        return []

    def update(self, batch: Batch) -> dict[str, Any]:
        report = self.update_critics(batch)
        self.critic_updates += 1
        if self.critic_updates % self.config.policy_delay == 0:
            # Only the network that is learning uses the batch's statistics.
            self.actor.train()
            self.critics.eval()
            report |= self.update_actor(batch.obs)
            self.actor.eval()
            self.critics.train()
        return report

    @compiled
    def update_critics(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            next_action, next_log_prob = self.actor(batch.next_obs)
        both = self.critics(torch.cat([batch.obs, batch.next_obs]), torch.cat([batch.action, next_action]))
        q, next_q = both.chunk(2, dim=1)  # [2, B] each
        target = self.bellman_target(batch, combine(next_q.detach(), self.config.twin) - self.alpha * next_log_prob)
        loss = (batch.weight * (q - target).square()).mean(1).sum()
        self.critic_optimizer.step(loss)
        return {"Q1Vals": q[0], "Q2Vals": q[1], "LossQ": loss, "priority": (q - target).abs().mean(0)}

    @compiled  # as a graph of its own, since most updates skip it
    def update_actor(self, obs: Tensor) -> dict[str, Any]:
        return super().update_actor(obs)
