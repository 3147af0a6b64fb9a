"""TD7 (Fujimoto et al., 2023, arXiv:2306.02451): TD3 with learned codes of states and actions.

    encoder:  minimise  E[ (g(f(s), a) - f(s'))^2 ],   with no gradient through f(s')
    critics:  minimise  E[ Huber(Q_i(s, a) - y) ],   y = r + gamma clip(min_i Q_i,target(s', a'), lowest y, highest y)
    actor:    maximise  E[ mean_i Q_i(s, pi(s)) ],   once in `policy_delay` updates

The actor and critics also see f(s) and g(f(s), a), from a copy of the encoder that is one generation old. Replay is
prioritised by `lap`. Late in a run, tests use the checkpoint: the policy whose worst training episode was the best.

Departures: layers are 128 wide and batches hold 128 rows, to suit a CPU; there are 5,000 random steps; the actor has
DDPG's `saturation_penalty`; and until `checkpoint_after` tests use the current policy, unless `early_episodes` is set.
`--preset td7-paper` has the paper's settings.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spinup import ActorCritic, Adam, Batch, Spec, clock, compiled, setting
from spinup.buffers import Step
from spinup.nets import MLP, Target, eval_mode, saturation
from spinup.settings import CountOrZero, LearningRate, NonNegative, Repeats, Widths


def unit_size(x: Tensor) -> Tensor:
    """The paper's AvgL1Norm."""
    return x / x.abs().mean(-1, keepdim=True).clamp(min=1e-8)


class Encoder(nn.Module):
    def __init__(self, spec: Spec, hidden: Sequence[int], activation: str) -> None:
        super().__init__()
        self.state = MLP([spec.obs_dim, *hidden, hidden[0]], activation)
        self.dynamics = MLP([hidden[0] + spec.act_dim, *hidden, hidden[0]], activation)

    def forward(self, obs: Tensor) -> Tensor:
        """f(s)"""
        return unit_size(self.state(obs))

    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        """g(f(s), a)"""
        return self.dynamics(torch.cat([code, action], -1))


class Head(nn.Module):
    """An MLP on its own scaled layer of the raw input, beside `codes` outputs of the encoder."""

    def __init__(self, inputs: int, codes: int, hidden: Sequence[int], outputs: int, activation: str) -> None:
        super().__init__()
        self.first, self.rest = MLP([inputs, hidden[0]]), MLP([(1 + codes) * hidden[0], *hidden, outputs], activation)

    def forward(self, x: Tensor, *codes: Tensor) -> Tensor:
        return self.rest(torch.cat([unit_size(self.first(x)), *codes], -1))


def values(critics: Any, encoder: Any, obs: Tensor, code: Tensor, action: Tensor) -> Tensor:
    """[2, B]"""
    inputs = torch.cat([obs, action], -1), encoder.predict(code, action), code
    return torch.stack([critic(*inputs) for critic in critics]).squeeze(-1)


class TD7(ActorCritic):
    """TD3 with state-action codes, priorities and policy checkpoints."""

    class Config(ActorCritic.Config):
        replay: str = "lap"
        normalize_obs: bool = False
        hidden_sizes: Widths = setting((128, 128), "widths of the hidden layers; the first is the codes'", min_length=1)
        activation: str = setting("elu", "of the encoder and critics; the actor has relu")
        update_after: CountOrZero = 5000
        lr: LearningRate = setting(3e-4, "learning rate of encoder, actor and critics")
        act_noise: NonNegative = setting(0.1, "standard deviation of exploration, as a share of half the action range")
        saturation_penalty: NonNegative = setting(
            0.1, "weight of the actor's squared outputs past +-2, before its tanh"
        )
        target_noise: NonNegative = setting(0.2, "standard deviation of the noise on the target's action")
        noise_clip: NonNegative = setting(0.5, "bound on target_noise")
        policy_delay: Repeats = setting(2, "critic updates for each actor update")
        target_every: Repeats = setting(250, "updates between copies to the target networks")
        checkpoint_after: CountOrZero = setting(750_000, "updates before checkpoint_episodes applies")
        checkpoint_episodes: int = setting(
            20, "episodes that judge a policy after checkpoint_after; 0 keeps no checkpoint from then on", ge=0, le=1000
        )
        early_episodes: int = setting(0, "episodes that judge a policy before checkpoint_after", ge=0, le=1000)

    policy_attributes = ("actor", "fixed", "checkpoint", "has_checkpoint")
    config: Config

    def networks(self, spec: Spec) -> tuple[nn.Module, nn.Module, nn.Module]:
        """The encoder; the actor, (obs, code) -> the action before its tanh; and a list of critics, as in `values`."""
        hidden, activation = self.config.hidden_sizes, self.config.activation
        critics = (Head(spec.obs_dim + spec.act_dim, 2, hidden, 1, activation) for _ in range(2))
        actor = Head(spec.obs_dim, 1, hidden, spec.act_dim, "relu")
        return Encoder(spec, hidden, activation), actor, nn.ModuleList(critics)

    def build(self, spec: Spec) -> None:
        self.encoder, self.actor, self.critics = nets = self.networks(spec)
        self.encoder_optimizer, self.actor_optimizer, self.critic_optimizer = (
            Adam(net.parameters(), self.config.lr) for net in nets
        )
        self.fixed, self.old = Target(self.encoder), Target(self.encoder)  # one and two generations behind
        self.target_actor, self.target_critics = Target(self.actor), Target(self.critics)
        self.seen, self.bounds = torch.tensor([1e30, -1e30]), torch.zeros(2)  # the range of y: so far, and in use
        self.critic_updates = 0
        self.checkpoint, self.has_checkpoint = [Target(self.actor), Target(self.encoder)], False
        self.open_returns, self.judged = np.zeros(self.config.num_envs), list[float]()
        self.record, self.is_late, self.may_update = -math.inf, False, False

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        actor, encoder = self.checkpoint if self.has_checkpoint and not explore else (self.actor, self.fixed)
        with eval_mode(actor):
            action = actor(obs, encoder(obs)).tanh()
        return action + self.config.act_noise * torch.randn_like(action) if explore else action

    def update(self, batch: Batch) -> dict[str, Any]:
        report = self.update_critics(batch)
        code = report.pop("code")
        self.critic_updates += 1
        if self.critic_updates % self.config.policy_delay == 0:
            report |= self.update_actor(batch.obs, code)
        if self.critic_updates % self.config.target_every == 0:
            self.target_actor.take(self.actor)
            self.target_critics.take(self.critics)
            self.old.take(self.fixed.net)
            self.fixed.take(self.encoder)
            self.bounds.copy_(self.seen)
        return report

    @compiled
    def update_critics(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad():
            outcome, code, next_code = self.encoder(batch.next_obs), self.fixed(batch.obs), self.old(batch.next_obs)
            bound = self.config.noise_clip
            noise = (self.config.target_noise * torch.randn_like(batch.action)).clamp(-bound, bound)
            next_action = (self.target_actor(batch.next_obs, next_code).tanh() + noise).clamp(-1, 1)
            next_q = values(self.target_critics.net, self.old.net, batch.next_obs, next_code, next_action).amin(0)
            target = self.bellman_target(batch, next_q.clamp(self.bounds[0], self.bounds[1]))
            self.seen.copy_(torch.stack([self.seen[0].minimum(target.amin()), self.seen[1].maximum(target.amax())]))
        encoder: Any = self.encoder
        encoder_loss = F.mse_loss(encoder.predict(encoder(batch.obs), batch.action), outcome)
        self.encoder_optimizer.step(encoder_loss)

        q = values(self.critics, self.fixed.net, batch.obs, code, batch.action)
        error = (q - target).abs()
        loss = (batch.weight * torch.where(error < 1, error.square() / 2, error)).mean(1).sum()
        self.critic_optimizer.step(loss)
        return {"QVals": q.mean(0), "LossQ": loss, "LossEncoder": encoder_loss, "priority": error.amax(0), "code": code}

    @compiled
    def update_actor(self, obs: Tensor, code: Tensor) -> dict[str, Any]:
        unsquashed = self.actor(obs, code)
        action = unsquashed.tanh()
        penalty = self.action_penalty(action) + self.config.saturation_penalty * saturation(unsquashed)
        with eval_mode(self.critics):
            loss = -values(self.critics, self.fixed.net, obs, code, action).mean() + penalty
        self.actor_optimizer.step(loss)
        return {"LossPi": loss}

    @property
    def episodes_to_judge(self) -> int:
        return self.config.checkpoint_episodes if self.is_late else self.config.early_episodes

    def end_step(self, step: Step) -> None:
        """The policy stays frozen until an episode falls below the record, or enough have passed to set a new one."""
        self.open_returns = np.where(step.index == 0, 0, self.open_returns) + step.reward
        if not (self.episodes_to_judge and step.completed.any()) or clock(self).steps <= self.config.start_steps:
            return
        self.judged += self.open_returns[step.completed].tolist()
        if min(self.judged) >= self.record and len(self.judged) >= self.episodes_to_judge:
            self.record, self.has_checkpoint = min(self.judged), True
            self.checkpoint[0].take(self.actor)
            self.checkpoint[1].take(self.fixed.net)
            self._spinup.policy.normalizer.freeze_for_tests()
            self.may_update = True
        self.may_update |= min(self.judged) < self.record

    def updates_due(self, owed: int) -> int:
        if self.episodes_to_judge and not self.may_update:
            return 0
        self.judged, self.may_update = [], False
        if not self.is_late and self.critic_updates + owed >= self.config.checkpoint_after:
            self.is_late, self.record = True, self.record - 0.1 * abs(self.record)  # the worst of many is lower
            if not self.config.checkpoint_episodes:
                self.has_checkpoint = False
                self._spinup.policy.normalizer.unfreeze()
        return owed

    def _spinup_unused(self, given: dict[str, Any]) -> dict[str, str]:
        return dict.fromkeys(given.keys() & {"polyak", "polyak_per"}, "TD7 copies its targets; see --target_every")
