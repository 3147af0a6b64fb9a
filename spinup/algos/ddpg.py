"""Deep deterministic policy gradient (Lillicrap et al., 2016, arXiv:1509.02971).

    critic:  minimise  E[ (Q(s, a) - y)^2 ],   y = r + gamma Q_target(s', mu_target(s'))
    actor:   maximise  E[ Q(s, mu(s)) ]

Departures: exploration noise is Gaussian, not Ornstein-Uhlenbeck. The critic has LayerNorm, not batch normalisation
and weight decay; with none of them it overrates actions that replay does not hold, and learning can stall.
Observations are standardised, and updates come in bursts. `saturation_penalty` keeps the actor's tanh from going flat.
The actor's learning rate is 1e-3, not 1e-4.
"""

from typing import Any

import torch
from torch import Tensor, nn

from spinup import ActorCritic, Adam, Batch, Spec, compiled, setting
from spinup.fast.linear import is_untouched
from spinup.nets import DeterministicActor, Target, eval_mode, saturation
from spinup.settings import LearningRate, NonNegative


class DDPG(ActorCritic):
    """Deep deterministic policy gradient."""

    class Config(ActorCritic.Config):
        layer_norm: bool = True
        pi_lr: LearningRate = setting(1e-3, "learning rate of the actor")
        q_lr: LearningRate = setting(1e-3, "learning rate of the critic")
        act_noise: NonNegative = setting(0.1, "standard deviation of exploration, as a share of half the action range")
        saturation_penalty: NonNegative = setting(
            0.1, "weight of the actor's squared outputs past +-2, before its tanh, in the actor's loss"
        )

    policy_attributes = ("actor",)
    config: Config

    def networks(self, spec: Spec) -> tuple[nn.Module, nn.Module]:
        """The actor, obs -> action [B, act_dim], and the critic, (obs, action) -> [1, B]."""
        actor = DeterministicActor(spec.obs_dim, spec.act_dim, self.config.hidden_sizes, self.config.activation)
        return actor, self.make_critics(spec, count=1)

    def build(self, spec: Spec) -> None:
        self.actor, self.critics = self.networks(spec)
        self.target_actor, self.target_critics = Target(self.actor), Target(self.critics)
        self.actor_optimizer = Adam(self.actor.parameters(), self.config.pi_lr)
        self.critic_optimizer = Adam(self.critics.parameters(), self.config.q_lr)

    def target_pairs(self) -> list[tuple[Target, nn.Module]]:
        return [(self.target_actor, self.actor), (self.target_critics, self.critics)]

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        with eval_mode(self.actor):
            action = self.actor(obs)
        return action + self.config.act_noise * torch.randn_like(action) if explore else action

    def action_and_penalty(self, obs: Tensor) -> tuple[Tensor, Tensor | float]:
        """mu(s), and what the actor's loss adds for extreme actions."""
        actor: Any = self.actor
        if not (self.config.saturation_penalty and hasattr(actor, "before_tanh")):
            action = actor(obs)
            return action, self.action_penalty(action)
        unsquashed = actor.before_tanh(obs)
        is_stock = type(actor) is DeterministicActor and is_untouched(actor)  # then one pass gives both
        action = unsquashed.tanh() if is_stock else actor(obs)
        return action, self.action_penalty(action) + self.config.saturation_penalty * saturation(unsquashed)

    def _spinup_unused(self, given: dict[str, Any]) -> dict[str, str]:
        if self.config.saturation_penalty and not hasattr(getattr(self, "actor", None), "before_tanh"):
            return {"saturation_penalty": "the actor has no before_tanh(obs) method"}
        return {}

    @compiled
    def update(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            next_q = self.target_critics(batch.next_obs, self.target_actor(batch.next_obs))[0]
            target = self.bellman_target(batch, next_q)
        q = self.critics(batch.obs, batch.action)[0]  # [B]
        critic_loss = (batch.weight * (q - target).square()).mean()
        self.critic_optimizer.step(critic_loss)

        action, penalty = self.action_and_penalty(batch.obs)
        with eval_mode(self.critics):  # batch statistics would hide a shift of all the actions
            actor_loss = -self.critics(batch.obs, action).mean() + penalty
        self.actor_optimizer.step(actor_loss)

        self.move_targets("update")
        return {"QVals": q, "LossPi": actor_loss, "LossQ": critic_loss, "priority": (q - target).abs()}
