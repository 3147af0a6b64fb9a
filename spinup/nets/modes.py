"""Acting with Dropout off and with BatchNorm's running statistics."""

from torch import nn


class eval_mode:
    """In this block the networks are in evaluation mode. Afterwards each of their layers is in the mode that it had."""

    def __init__(self, *networks: nn.Module) -> None:
        self._training = [module for network in networks for module in network.modules() if module.training]

    def __enter__(self) -> None:
        for module in self._training:
            object.__setattr__(module, "training", False)  # a module's own way costs as much as a small layer

    def __exit__(self, *error: object) -> None:
        for module in self._training:
            object.__setattr__(module, "training", True)
