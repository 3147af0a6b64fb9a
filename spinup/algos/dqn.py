"""Deep Q-network (Mnih et al., 2015), with double Q-learning (arXiv:1509.06461) and a dueling head (arXiv:1511.06581).

    minimise  E[ (Q(s, a) - y)^2 ],   y = r + gamma Q_target(s', argmax_a' Q(s', a'))

Departures: returns span three steps, the loss is the squared error and not Huber's, the optimiser is Adam,
observations are standardised, and the target network follows by Polyak averaging where the paper copies it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from spinup import Adam, Batch, OffPolicy, Spec, compiled, setting
from spinup.fast.numpy_policy import NumpyPolicy
from spinup.nets import MLP, Inputs, QNetwork, Target, eval_mode
from spinup.nets.policies import FORBIDDEN
from spinup.seeding import derive_seed
from spinup.settings import BatchSize, CountOrZero, Fraction, LearningRate, Polyak, UpdatesPerStep


class DQN(OffPolicy):
    """Deep Q-network, for discrete actions."""

    class Config(OffPolicy.Config):
        replay: str = "nstep"
        normalize_obs: bool = True
        batch_size: BatchSize = 128
        start_steps: CountOrZero = 1000
        updates_per_step: UpdatesPerStep = 0.5
        polyak: Polyak = 0.99
        lr: LearningRate = setting(5e-4, "learning rate")
        double: bool = setting(True, "choose the next action with the online network, and value it with the target")
        dueling: bool = setting(True, "learn the state's value and the actions' advantages apart")
        final_epsilon: Fraction = setting(0.05, "chance of a random action, once it has fallen from 1")
        exploration_fraction: float = setting(0.1, "share of --steps over which that chance falls", gt=0, le=1)

    action_kinds = ("discrete",)
    observation_kinds = ("vector", "image")
    takes_masks = True
    policy_attributes = ("q",)
    config: Config
    _numpy_policy: NumpyPolicy | None = None  # a quicker way to explore with the stock network

    def networks(self, spec: Spec) -> nn.Module:
        """The Q-network, obs -> [B, n_actions]."""
        config = self.config
        return QNetwork(spec.obs_dim, spec.n_actions, config.hidden_sizes, config.activation, config.dueling)

    def build(self, spec: Spec) -> None:
        inputs = Inputs(spec, self.make_cnn)
        self.q = inputs.action_values(self.networks(inputs.spec))
        self.target_q = Target(self.q)
        self.optimizer = Adam(self.q.parameters(), self.config.lr)
        if not self._spinup.clock.is_stopped:  # a loaded policy draws from PyTorch's generator, which its user can seed
            self._numpy_policy = NumpyPolicy(derive_seed(self.config.seed, "noise"), (QNetwork, MLP))

    @property
    def epsilon(self) -> float:
        fallen = min(self.progress / self.config.exploration_fraction, 1.0)
        return 1 + fallen * (self.config.final_epsilon - 1)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        quick = self._numpy_policy if explore else None
        if quick and (action := quick.epsilon_greedy(self.q, obs, self.epsilon)) is not None:
            return action
        with eval_mode(self.q):
            values = self.q(obs)
        if explore:
            at_random = torch.rand_like(values[:, :1]) < self.epsilon
            values = torch.where(at_random & (values > FORBIDDEN), torch.rand_like(values), values)
        return values.argmax(-1)

    @compiled
    def update(self, batch: Batch) -> dict[str, Any]:
        with torch.no_grad(), eval_mode(self.q):
            next_values = self.target_q(batch.next_obs)  # [B, n_actions]
            best = (self.q(batch.next_obs) if self.config.double else next_values).argmax(-1, keepdim=True)
            target = batch.reward + batch.discount * next_values.gather(1, best)[:, 0]
        q = self.q(batch.obs).gather(1, batch.action[:, None])[:, 0]
        loss = (batch.weight * (q - target).square()).mean()
        self.optimizer.step(loss)
        self.target_q.follow(self.q, self.config.polyak)
        return {"QVals": q, "LossQ": loss, "priority": (q - target).abs()}
