"""Sampling from the stock on-policy networks in NumPy.

For one observation PyTorch spends several times longer on dispatch than on arithmetic, and more than a simulator
takes for its step. The arrays here are views of the weights, so they follow every update.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spinup.fast.linear import is_untouched

_LARGEST_PRODUCT = 2**18  # multiplications; past this NumPy gains nothing, and may start threads
_ZERO = np.zeros((), np.float32)
_IN_PLACE: dict[Any, Callable[[np.ndarray], np.ndarray]] = {
    torch.relu: lambda x: np.maximum(x, _ZERO, out=x),
    torch.tanh: lambda x: np.tanh(x, x),
}


class NumpyPolicy:
    """Stands in for `policy.act(obs, explore=True)` while the policy and its `net` are of the `stock` classes."""

    def __init__(self, seed: int, stock: tuple[type, ...]) -> None:
        self._rng, self._stock = np.random.default_rng(seed), stock
        self._addresses: list[int] = []
        self._arrays: list[np.ndarray] = []
        self._most_rows = 0

    def sample(self, policy: Any, obs: Tensor) -> Tensor | None:
        """None wherever PyTorch has to do it."""
        if type(policy) not in self._stock or torch.is_grad_enabled() or not self._follow(policy):
            return None
        try:
            x = obs.numpy()
        except (RuntimeError, TypeError):  # on a GPU, or being traced
            return None
        if x.ndim != 2 or x.dtype.char != "f" or len(x) > self._most_rows:
            return None
        arrays, activate = self._arrays, _IN_PLACE[policy._modules["net"].activation]
        for index in range(0, len(arrays) - 1, 2):
            x = (activate(x) if index else x).dot(arrays[index])
            x += arrays[index + 1]
        if len(arrays) % 2:  # the last is a Gaussian's log standard deviation
            x += np.exp(arrays[-1]) * self._rng.standard_normal(x.shape, np.float32)
            return torch.from_numpy(x)
        return torch.from_numpy((x + self._rng.gumbel(size=x.shape)).argmax(-1))  # the argmax is then a sample

    def _follow(self, policy: Any) -> bool:
        """Bring the views up to date. Returns whether they give all that the policy computes."""
        net = policy._modules["net"]  # the private dicts, since a module's attribute costs as much as a product
        if type(net) not in self._stock or "act" in policy.__dict__ or not is_untouched(net):
            return False
        if net._modules.get("norms") is not None or net.activation not in _IN_PLACE:
            return False
        weights: list[Any] = []
        for layer in net._modules["layers"]._modules.values():
            if type(layer) is not nn.Linear or not is_untouched(layer):
                return False
            weights += layer._parameters.get("weight"), layer._parameters.get("bias")
        if "log_std" in policy._parameters or hasattr(policy, "log_std"):
            weights.append(policy._parameters.get("log_std"))
        addresses = [0 if weight is None else weight.data_ptr() for weight in weights]
        if addresses != self._addresses:  # `param.data = ...` and `.to()` move a weight
            self._addresses, self._arrays = addresses, _views(weights)
            self._most_rows = _LARGEST_PRODUCT // max((array.size for array in self._arrays), default=1)
        return bool(self._arrays)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng = state["rng"]


def _views(weights: list[Tensor | None]) -> list[np.ndarray]:
    """Each layer's matrix as [inputs, outputs], and the rest as [1, width]. None unless all are float32 on the CPU."""
    plain = [weight for weight in weights if weight is not None and weight.is_cpu and weight.dtype == torch.float32]
    if len(plain) < len(weights):
        return []
    arrays = [weight.detach().numpy() for weight in plain]
    return [
        array.T if at % 2 == 0 and at < len(arrays) - 1 else np.atleast_2d(array) for at, array in enumerate(arrays)
    ]
