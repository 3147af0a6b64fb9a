"""Proximal policy optimisation with a clipped objective (Schulman et al., 2017, arXiv:1707.06347).

    maximise  E[ min(r A, clip(r, 1 - eps, 1 + eps) A) ] + c H(pi),   r = pi(a|s) / pi_old(a|s)

Departures: policy and value function are separate networks with their own optimisers; advantages are
standardised, and recomputed before each pass; the policy stops once its KL passes 1.5 target_kl. Observations and
values are normalised, and the learning rates decay.
"""

from typing import Any

import torch
from torch import Tensor
from torch.distributions import kl_divergence

from spinup import Adam, Batch, PolicyGradient, Spec, compiled, setting
from spinup.fast.for_each import for_each
from spinup.nets import eval_mode
from spinup.settings import Count, LearningRate, NonNegative, Positive, Repeats


class PPO(PolicyGradient):
    """Proximal policy optimisation."""

    class Config(PolicyGradient.Config):
        minibatch_size: Count | None = 64
        vf_lr: LearningRate = 3e-4
        pi_lr: LearningRate = setting(3e-4, "learning rate of the policy")
        clip_ratio: float = setting(0.2, "how far the probability ratio may move from 1 and still count", gt=0, le=10)
        train_pi_iters: Repeats = setting(10, "passes of the policy over a rollout, at most")
        target_kl: Positive | None = setting(0.05, "stop the policy's passes once its KL passes 1.5 times this")
        entropy_coef: NonNegative = setting(0.0, "weight of the entropy bonus")
        max_grad_norm: Positive | None = setting(0.5, "clip the policy's gradient to this length")
        recompute_advantages: bool = setting(True, "compute advantages again before each pass, from the latest values")

    config: Config

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.policy_optimizer = Adam(
            self.policy.parameters(), self.config.pi_lr, max_grad_norm=self.config.max_grad_norm
        )

    def policy_loss(self, obs: Tensor, action: Tensor, old_log_prob: Tensor, advantages: Tensor) -> Tensor:
        new, clip = self.policy(obs), self.config.clip_ratio
        ratio = (new.log_prob(action) - old_log_prob).exp()
        loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()
        return loss - self.config.entropy_coef * new.entropy().mean() if self.config.entropy_coef else loss

    @compiled
    def policy_step(self, obs: Tensor, action: Tensor, old_log_prob: Tensor, advantages: Tensor) -> None:
        self.policy_optimizer.step(self.policy_loss(obs, action, old_log_prob, advantages))

    def update(self, batch: Batch) -> dict[str, Any]:
        config, obs, action = self.config, batch.obs.flatten(0, 1), batch.action.flatten(0, 1)
        first = targets = self.targets(batch)
        self.rescale_value(targets)
        with torch.no_grad(), eval_mode(self.policy):
            old = new = self.policy(obs)
            old_log_prob, kl, passes = old.log_prob(action), 0.0, 0
            loss = self.policy_loss(obs, action, old_log_prob, first.advantages)

        for index in range(max(config.train_pi_iters, config.train_v_iters)):
            if index and config.recompute_advantages:
                targets = self.targets(batch)
            if index < config.train_pi_iters and (config.target_kl is None or kl <= 1.5 * config.target_kl):
                for_each(self.policy_step, self.minibatches(obs, action, old_log_prob, targets.advantages))
                passes += 1
                if config.target_kl is not None or passes == config.train_pi_iters:
                    with torch.no_grad(), eval_mode(self.policy):
                        new = self.policy(obs)
                        kl = kl_divergence(old, new).mean().item()
            if index < config.train_v_iters:
                self.value_pass(obs, targets)

        with torch.no_grad(), eval_mode(self.policy):
            clipped = ((new.log_prob(action) - old_log_prob).exp() - 1).abs() > config.clip_ratio
            change = self.policy_loss(obs, action, old_log_prob, first.advantages) - loss
        report = {"LossPi": loss, "DeltaLossPi": change, "Entropy": old.entropy().mean(), "KL": kl}
        return report | {"ClipFrac": clipped.float().mean(), "StopIter": passes} | self.value_report(obs, first)

    def end_burst(self) -> None:
        super().end_burst()
        self.policy_optimizer.lr = self.decayed(self.config.pi_lr)
