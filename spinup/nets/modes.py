"""Acting with Dropout off and with BatchNorm's running statistics."""

from torch import nn

from spinup.fast.linear import is_untouched
from spinup.nets.cnn import CNN, Encoder
from spinup.nets.critics import Critics, QNetwork, ValueFunction
from spinup.nets.inputs import Encoded
from spinup.nets.masked import MaskedPolicy, MaskedValues
from spinup.nets.mlp import MLP
from spinup.nets.policies import (
    CategoricalPolicy,
    DeterministicActor,
    GaussianPolicy,
    MultiCategoricalPolicy,
    SquashedGaussianActor,
)

_MODELESS = (
    nn.Linear, nn.LayerNorm, nn.ModuleList, MLP, Critics, QNetwork, ValueFunction,
    CategoricalPolicy, DeterministicActor, GaussianPolicy, MultiCategoricalPolicy, SquashedGaussianActor,
    nn.Conv2d, nn.Flatten, nn.ReLU, nn.Sequential, nn.Tanh, CNN, Encoded, Encoder, MaskedPolicy, MaskedValues,
)  # fmt: skip


class eval_mode:
    """In this block the networks are in evaluation mode. Afterwards each of their layers is in the mode that it had."""

    def __init__(self, *networks: nn.Module) -> None:
        layers = [module for network in networks for module in network.modules()]
        # Leaving out those that have no use for a mode keeps a compiled graph free of side effects.
        self._training = [m for m in layers if not (type(m) in _MODELESS and is_untouched(m)) and m.training]

    def __enter__(self) -> None:
        for module in self._training:
            module.training = False

    def __exit__(self, *error: object) -> None:
        for module in self._training:
            module.training = True
