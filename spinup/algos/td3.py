"""Twin delayed DDPG (Fujimoto et al., 2018, arXiv:1802.09477).

    critics:  minimise  E[ (Q_i(s, a) - y)^2 ],   y = r + gamma min_i Q_i,target(s', a')
              a' = clip(mu_target(s') + clip(noise, -c, c), -1, 1)
    actor:    maximise  E[ Q_1(s, mu(s)) ],   and move the targets, once in `policy_delay` updates

Departures: observations are standardised, updates come in bursts, and both hidden layers are 256 wide.
"""

from typing import Any

import torch
from torch import Tensor, nn

from spinup import Batch, Spec, compiled, setting
from spinup.algos.ddpg import DDPG
from spinup.nets import DeterministicActor, combine, eval_mode
from spinup.settings import NonNegative, Repeats, Twin


class TD3(DDPG):
    """Twin delayed DDPG."""

    class Config(DDPG.Config):
        layer_norm: bool = False
        target_noise: NonNegative = setting(0.2, "standard deviation of the noise on the target's action")
        noise_clip: NonNegative = setting(0.5, "bound on target_noise")
        policy_delay: Repeats = setting(2, "critic updates for each actor update")
        twin: Twin = "min"

    config: Config

    def networks(self, spec: Spec) -> tuple[nn.Module, nn.Module]:
        """The actor, obs -> action [B, act_dim], and the critics, (obs, action, only_first=False) -> [2 or 1, B]."""
        actor = DeterministicActor(spec.obs_dim, spec.act_dim, self.config.hidden_sizes, self.config.activation)
        return actor, self.make_critics(spec, count=2)

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.critic_updates = 0

    def update(self, batch: Batch) -> dict[str, Any]:
        report = self.update_critics(batch)
        self.critic_updates += 1
        if self.critic_updates % self.config.policy_delay == 0:
            report |= self.update_actor(batch.obs)
        return report

    @compiled
    def update_critics(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            bound = self.config.noise_clip
            noise = (self.config.target_noise * torch.randn_like(batch.action)).clamp(-bound, bound)
            next_action = (self.target_actor(batch.next_obs) + noise).clamp(-1, 1)
            next_q = combine(self.target_critics(batch.next_obs, next_action), self.config.twin)
            target = self.bellman_target(batch, next_q)
        q = self.critics(batch.obs, batch.action)  # [2, B]
        loss = (batch.weight * (q - target).square()).mean(1).sum()
        self.critic_optimizer.step(loss)
        return {"Q1Vals": q[0], "Q2Vals": q[1], "LossQ": loss, "priority": (q - target).abs().mean(0)}

    @compiled
    def update_actor(self, obs: Tensor) -> dict[str, Any]:
        action, penalty = self.action_and_penalty(obs)
        with eval_mode(self.critics):
            loss = -self.critics(obs, action, only_first=True).mean() + penalty
        self.actor_optimizer.step(loss)
        self.move_targets("update")
        return {"LossPi": loss}
