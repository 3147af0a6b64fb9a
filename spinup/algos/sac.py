"""Soft actor-critic (Haarnoja et al., 2018, arXiv:1812.05905).

    critics:      minimise  E[ (Q_i(s, a) - y)^2 ],   y = r + gamma (min_i Q_i,target(s', a') - alpha log pi(a'|s'))
    actor:        minimise  E[ alpha log pi(a|s) - min_i Q_i(s, a) ]
    temperature:  minimise  E[ -log(alpha) (log pi(a|s) + target_entropy) ]

Departures: the temperature's loss has log(alpha) for alpha, which has the same fixed point. Observations are
standardised, and updates come in bursts, with batches of 128. The learning rate is 1e-3, not 3e-4.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from spinup import ActorCritic, Adam, Batch, Spec, compiled, setting
from spinup.nets import SquashedGaussianActor, Target, combine, eval_mode
from spinup.settings import LearningRate, NonNegative, Positive, Twin


class SAC(ActorCritic):
    """Soft actor-critic."""

    class Config(ActorCritic.Config):
        lr: LearningRate = setting(1e-3, "learning rate of actor, critics and temperature")
        alpha: NonNegative | None = setting(None, "a fixed temperature; by default it is learned")
        initial_alpha: Positive = setting(0.2, "where a learned temperature starts")
        target_entropy: float | None = setting(
            None, "the entropy that a learned temperature aims for; by default -act_dim", ge=-1e6, le=1e6
        )
        twin: Twin = "min"

    policy_attributes = ("actor",)
    config: Config

    def networks(self, spec: Spec) -> tuple[SquashedGaussianActor, nn.Module]:
        """The actor, obs -> (action [B, act_dim], log_prob [B]), and the critics, (obs, action) -> [2, B].

        The actor also has `act(obs, explore)`, which gives the action alone.
        """
        actor = SquashedGaussianActor(spec.obs_dim, spec.act_dim, self.config.hidden_sizes, self.config.activation)
        return actor, self.make_critics(spec, count=2)

    def build(self, spec: Spec) -> None:
        config = self.config
        self.actor, self.critics = self.networks(spec)
        self.target_critics = Target(self.critics)
        self.log_alpha = torch.tensor(math.log(config.initial_alpha), requires_grad=True)
        self.target_entropy = -spec.act_dim if config.target_entropy is None else config.target_entropy
        self.actor_optimizer = Adam(self.actor.parameters(), config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), config.lr)
        self.alpha_optimizer = Adam([self.log_alpha], config.lr)

    def target_pairs(self) -> list[tuple[Target, nn.Module]]:
        return [(self.target_critics, self.critics)]

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        with eval_mode(self.actor):
            return self.actor.act(obs, explore)

    @property
    def alpha(self) -> Tensor | float:
        return self.log_alpha.detach().exp() if self.config.alpha is None else self.config.alpha

    def value(self, obs: Tensor, action: Tensor) -> Tensor:
        return combine(self.critics(obs, action), self.config.twin)

    @compiled
    def update(self, batch: Batch) -> dict[str, Any]:
        report = self.update_critics(batch) | self.update_actor(batch.obs)
        self.move_targets("update")
        return report

    def update_critics(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            next_action, next_log_prob = self.actor(batch.next_obs)
            next_q = combine(self.target_critics(batch.next_obs, next_action), self.config.twin)
            target = self.bellman_target(batch, next_q - self.alpha * next_log_prob)
        q = self.critics(batch.obs, batch.action)  # [2, B]
        loss = (batch.weight * (q - target).square()).mean(1).sum()
        self.critic_optimizer.step(loss)
        return {"Q1Vals": q[0], "Q2Vals": q[1], "LossQ": loss, "priority": (q - target).abs().mean(0)}

    def update_actor(self, obs: Tensor) -> dict[str, Any]:
        alpha = self.alpha
        action, log_prob = self.actor(obs)
        with eval_mode(self.critics):  # batch statistics would hide a shift of all the actions
            loss = (alpha * log_prob - self.value(obs, action)).mean() + self.action_penalty(action)
        self.actor_optimizer.step(loss)
        if self.config.alpha is None:
            self.alpha_optimizer.step(-self.log_alpha * (log_prob.detach().mean() + self.target_entropy))
        return {"LogPi": log_prob, "LossPi": loss, "Alpha": alpha}
