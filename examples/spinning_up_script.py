"""A script in Spinning Up's style: a grid over PPO, and SAC with networks of its own.

python examples/spinning_up_script.py
"""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from spinup import ppo_pytorch, sac_pytorch
from spinup.utils.run_utils import ExperimentGrid, setup_logger_kwargs


def two_layers(inputs: int, width: int, outputs: int, activation: type[nn.Module]) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), activation(), nn.Linear(width, outputs))


class Actor(nn.Module):
    def __init__(self, net: nn.Module, limit: float) -> None:
        super().__init__()
        self.net, self.limit = net, limit

    def forward(self, obs: torch.Tensor, deterministic: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
        mean, log_std = self.net(obs).chunk(2, -1)
        gaussian = torch.distributions.Normal(mean, log_std.clamp(-5, 2).exp())
        unsquashed = mean if deterministic else gaussian.rsample()
        log_prob = gaussian.log_prob(unsquashed) - (1 - unsquashed.tanh().square() + 1e-6).log()
        return self.limit * unsquashed.tanh(), log_prob.sum(-1)


class Critic(nn.Module):
    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, obs: torch.Tensor, action: torch.Tensor) -> torch.Tensor:
        return self.net(torch.cat([obs, action], -1)).squeeze(-1)


class SmallActorCritic(nn.Module):
    def __init__(
        self,
        observation_space: gym.spaces.Box,
        action_space: gym.spaces.Box,
        width: int = 64,
        activation: type[nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        (obs_dim,), (act_dim,) = observation_space.shape, action_space.shape
        self.pi = Actor(two_layers(obs_dim, width, 2 * act_dim, activation), float(action_space.high[0]))
        self.q1, self.q2 = (Critic(two_layers(obs_dim + act_dim, width, 1, activation)) for _ in range(2))

    def act(self, obs: torch.Tensor, deterministic: bool = False) -> np.ndarray:
        return self.pi(obs, deterministic)[0].detach().numpy()


if __name__ == "__main__":
    grid = ExperimentGrid(name="ppo-cartpole")
    grid.add("env_name", "CartPole-v1")
    grid.add("seed", [0, 10])
    grid.add("epochs", 2)
    grid.add("steps_per_epoch", 300)
    grid.add("train_v_iters", 10)
    grid.add("ac_kwargs:hidden_sizes", [(32,), (64, 64)], "h")
    grid.add("ac_kwargs:activation", nn.ReLU, in_name=True)
    grid.run(ppo_pytorch)

    sac_pytorch(
        lambda: gym.make("Pendulum-v1"),
        actor_critic=SmallActorCritic,
        ac_kwargs={"width": 32, "activation": nn.ELU},
        epochs=2,
        steps_per_epoch=200,
        start_steps=200,
        update_after=300,
        num_test_episodes=1,
        logger_kwargs=setup_logger_kwargs("sac-pendulum", seed=0),
    )
