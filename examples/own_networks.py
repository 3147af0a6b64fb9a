"""SAC and PPO with networks of your own.

python -m spinup.run examples/own_networks.py:ResidualSAC --env Pendulum-v1 --steps 10000 --start_steps 1000 --width 64
python -m spinup.run examples/own_networks.py:NormedPPO --env Pendulum-v1 --steps 100000
"""

import torch
from torch import Tensor, nn

import spinup
from spinup.nets import Critics, GaussianPolicy, SquashedGaussianActor, ValueFunction


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Dropout(0.01))

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        return self.last(torch.relu(x + self.block(x)))


class ResidualSAC(spinup.SAC):
    class Config(spinup.SAC.Config):
        width: int = spinup.setting(128, "of the residual block", ge=1)  # becomes the flag --width

    def networks(self, spec: spinup.Spec) -> tuple[nn.Module, nn.Module]:
        def body(sizes: list[int], activation: str) -> nn.Module:
            return Residual(sizes[0], self.config.width, sizes[-1])

        # The built-in heads take any body, and keep the squashing and the log-probability right.
        actor = SquashedGaussianActor(spec.obs_dim, spec.act_dim, (), "relu", mlp=body)
        return actor, Critics(spec.obs_dim, spec.act_dim, (), "relu", count=2, mlp=body)


class NormedPPO(spinup.PPO):
    action_kinds = ("bounded", "unbounded")

    def networks(self, spec: spinup.Spec) -> tuple[nn.Module, nn.Module]:
        def body(outputs: int) -> nn.Module:
            return nn.Sequential(nn.Linear(spec.obs_dim, 64), nn.LayerNorm(64), nn.Tanh(), nn.Linear(64, outputs))

        policy = GaussianPolicy(spec.obs_dim, spec.act_dim, (), "tanh", self.config.log_std)
        policy.net = body(spec.act_dim)
        return policy, ValueFunction(body(1))
