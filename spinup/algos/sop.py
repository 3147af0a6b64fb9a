"""Streamlined off-policy learning with emphasis on recent experience (Wang et al., 2020, arXiv:1910.02208).

    a(s, noise) = tanh(mu(s) / max(G, 1) + noise),   G = mean_d |mu_d(s)| / beta
    critics:  minimise  E[ (Q_i(s, a) - y)^2 ],   y = r + gamma min_i Q_i,target(s', a(s', noise))
    actor:    maximise  E[ Q_1(s, a(s, 0)) ]

There is no target actor, entropy or delay. ERE is the default replay; `--replay uniform` is plain SOP.

Departures: observations are standardised, and batches hold 128 rows. Bursts have a fixed length, unless
`--update_every episode` asks for the paper's.
"""

from typing import Any

import torch
from torch import Tensor, nn

from spinup import ActorCritic, Adam, Batch, Spec, compiled, setting
from spinup.nets import MLP, Target, combine, eval_mode
from spinup.settings import LearningRate, NonNegative, Positive, Twin


def normalize_output(mu: Tensor, beta: float) -> Tensor:
    """Shrink rows whose mean size passes `beta`, so that tanh does not saturate. Gradients pass through G."""
    return mu / (mu.abs().mean(-1, keepdim=True) / beta).clamp(min=1)


class SOP(ActorCritic):
    """Streamlined off-policy learning, with ERE."""

    class Config(ActorCritic.Config):
        replay: str = "ere"
        lr: LearningRate = setting(3e-4, "learning rate of actor and critics")
        act_noise: NonNegative = setting(
            0.29, "standard deviation of the noise before the tanh, in acting and in targets"
        )
        beta: Positive = setting(1.0, "bound on the mean size of the actor's outputs; one action reaches tanh(beta)")
        twin: Twin = "min"

    policy_attributes = ("actor",)
    config: Config

    def networks(self, spec: Spec) -> tuple[nn.Module, nn.Module]:
        """The actor, obs -> mu [B, act_dim], and the critics, (obs, action, only_first=False) -> [2 or 1, B]."""
        actor = MLP([spec.obs_dim, *self.config.hidden_sizes, spec.act_dim], self.config.activation)
        critics = self.make_critics(spec, count=2)
        for net in (actor, *critics.modules()):
            if isinstance(net, MLP):
                net.initialise("xavier")  # as its authors do
        return actor, critics

    def build(self, spec: Spec) -> None:
        config = self.config
        self.actor, self.critics = self.networks(spec)
        self.target_critics = Target(self.critics)
        self.actor_optimizer = Adam(self.actor.parameters(), config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), config.lr)

    def target_pairs(self) -> list[tuple[Target, nn.Module]]:
        return [(self.target_critics, self.critics)]

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        with eval_mode() if torch.is_grad_enabled() else eval_mode(self.actor):  # the actor's loss calls this too
            mu = normalize_output(self.actor(obs), self.config.beta)
        return (mu + self.config.act_noise * torch.randn_like(mu) if explore else mu).tanh()

    @compiled
    def update(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            next_action = self.act(batch.next_obs, explore=True)
            next_q = combine(self.target_critics(batch.next_obs, next_action), self.config.twin)
            target = self.bellman_target(batch, next_q)
        q = self.critics(batch.obs, batch.action)  # [2, B]
        critic_loss = (batch.weight * (q - target).square()).mean(1).sum()
        self.critic_optimizer.step(critic_loss)

        action = self.act(batch.obs, explore=False)
        with eval_mode(self.critics):
            actor_loss = -self.critics(batch.obs, action, only_first=True).mean() + self.action_penalty(action)
        self.actor_optimizer.step(actor_loss)

        self.move_targets("update")
        report = {"Q1Vals": q[0], "Q2Vals": q[1], "LossPi": actor_loss, "LossQ": critic_loss}
        return report | {"priority": (q - target).abs().mean(0)}
