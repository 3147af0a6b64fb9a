"""The networks of the built-in methods, in plain PyTorch, for use in your own."""

from spinup.nets.cnn import CNN, Encoder
from spinup.nets.critics import Critics, QNetwork, Target, ValueFunction, combine
from spinup.nets.inputs import Inputs
from spinup.nets.mlp import MLP
from spinup.nets.modes import eval_mode
from spinup.nets.policies import (
    CategoricalPolicy,
    DeterministicActor,
    GaussianPolicy,
    MultiCategoricalPolicy,
    SquashedGaussianActor,
    policy_for,
    saturation,
)
from spinup.nets.renorm import BatchRenorm, RenormedMLP

__all__ = [
    "CNN",
    "MLP",
    "BatchRenorm",
    "CategoricalPolicy",
    "Critics",
    "DeterministicActor",
    "Encoder",
    "GaussianPolicy",
    "Inputs",
    "MultiCategoricalPolicy",
    "QNetwork",
    "RenormedMLP",
    "SquashedGaussianActor",
    "Target",
    "ValueFunction",
    "combine",
    "eval_mode",
    "policy_for",
    "saturation",
]
