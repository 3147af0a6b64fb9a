"""Double DQN (van Hasselt et al., 2016) in plain PyTorch.

python -m spinup.run examples/double_dqn.py:DoubleDQN --env CartPole-v1 --steps 50000
"""

import copy

import torch
from torch import Tensor, nn

import spinup


class DoubleDQN(spinup.OffPolicy):
    class Config(spinup.OffPolicy.Config):
        lr: float = spinup.setting(1e-3, "learning rate", gt=0)
        epsilon: float = spinup.setting(0.05, "chance of a random action", ge=0, le=1)
        start_steps: int = 1000

    action_kinds = ("discrete",)

    def build(self, spec: spinup.Spec) -> None:
        self.q = nn.Sequential(nn.Linear(spec.obs_dim, 128), nn.ReLU(), nn.Linear(128, spec.n_actions))
        self.target = copy.deepcopy(self.q)
        self.optimizer = torch.optim.Adam(self.q.parameters(), self.config.lr)
        self.n_actions = spec.n_actions

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        greedy = self.q(obs).argmax(-1)
        at_random = torch.rand_like(obs[:, 0]) < self.config.epsilon * explore
        return torch.where(at_random, torch.randint_like(greedy, self.n_actions), greedy)

    def update(self, batch: spinup.Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            best = self.q(batch.next_obs).argmax(-1, keepdim=True)
            target = batch.reward + batch.discount * self.target(batch.next_obs).gather(1, best)[:, 0]
        error = self.q(batch.obs).gather(1, batch.action[:, None])[:, 0] - target
        loss = (batch.weight * error.square()).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return {"LossQ": loss, "priority": error.abs()}

    def end_burst(self) -> None:
        self.target.load_state_dict(self.q.state_dict())
