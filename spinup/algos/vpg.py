"""Vanilla policy gradient with generalised advantage estimation (Schulman et al., 2016, arXiv:1506.02438).

    maximise  E[ log pi(a|s) A(s, a) ],   one gradient step for each rollout

Departures: advantages are standardised, the step is Adam's, and observations and values are normalised.
"""

from typing import Any

import torch
from torch.distributions import kl_divergence

from spinup import Adam, Batch, PolicyGradient, Spec, setting
from spinup.nets import eval_mode
from spinup.settings import Count, LearningRate, Repeats


class VPG(PolicyGradient):
    """Vanilla policy gradient with GAE."""

    class Config(PolicyGradient.Config):
        steps_per_epoch: Count = 1024
        train_v_iters: Repeats = 5
        pi_lr: LearningRate = setting(3e-3, "learning rate of the policy")

    config: Config

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.policy_optimizer = Adam(self.policy.parameters(), self.config.pi_lr)

    def update(self, batch: Batch) -> dict[str, Any]:
        obs, action, targets = batch.obs.flatten(0, 1), batch.action.flatten(0, 1), self.targets(batch)
        old = self.policy(obs)
        loss = -(old.log_prob(action) * targets.advantages).mean()
        self.policy_optimizer.step(loss)

        with torch.no_grad(), eval_mode(self.policy):
            new = self.policy(obs)
            report = {
                "LossPi": loss,
                "DeltaLossPi": -(new.log_prob(action) * targets.advantages).mean() - loss,
                "Entropy": old.entropy().mean(),
                "KL": kl_divergence(old, new).mean(),
            }
        return report | self.fit_value(obs, targets)

    def end_burst(self) -> None:
        super().end_burst()
        self.policy_optimizer.lr = self.decayed(self.config.pi_lr)
