"""An on-policy method of your own: REINFORCE with a learned baseline.

python -m spinup.run examples/reinforce.py:Reinforce --env CartPole-v1 --steps_per_epoch 500 --stop_at_return 475
"""

import torch
from torch import Tensor

import spinup
from spinup.nets import MLP, policy_for


class Reinforce(spinup.OnPolicy):
    class Config(spinup.OnPolicy.Config):
        lr: float = spinup.setting(3e-3, "learning rate", gt=0)

    def build(self, spec: spinup.Spec) -> None:
        hidden, activation = self.config.hidden_sizes, self.config.activation
        self.policy = policy_for(spec, hidden, activation)  # Gaussian or categorical, to suit the actions
        self.baseline = MLP([spec.obs_dim, *hidden, 1], activation)
        self.optimizer = spinup.Adam([*self.policy.parameters(), *self.baseline.parameters()], self.config.lr)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        return self.policy.act(obs, explore)

    def update(self, batch: spinup.Batch) -> dict[str, Tensor]:
        values = self.baseline(batch.obs).squeeze(-1)  # [T, N]: T steps of N environments
        with torch.no_grad():
            next_values = self.baseline(batch.next_obs).squeeze(-1)
            advantages = spinup.gae(batch, values, next_values, lam=1.0)  # the reward-to-go, less the baseline
            returns = values + advantages
        policy_loss = -(self.policy(batch.obs).log_prob(batch.action) * advantages / (advantages.std() + 1e-8)).mean()
        value_loss = (values - returns).square().mean()
        self.optimizer.step(policy_loss + value_loss)
        return {"LossPi": policy_loss, "LossV": value_loss}
