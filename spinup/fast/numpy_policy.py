"""Exploring with the stock networks of the on-policy methods and DQN, in NumPy.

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
    """Stands in for exploring in PyTorch while the network and its `net` are of the `stock` classes."""

    def __init__(self, seed: int, stock: tuple[type, ...]) -> None:
        self._noise, self._stock = _Noise(np.random.default_rng(seed)), stock
        self._addresses: list[int] = []
        self._arrays: list[np.ndarray] = []
        self._most_rows = 0

    def sample(self, policy: Any, obs: Tensor) -> Tensor | None:
        """None wherever PyTorch has to do it."""
        if (x := self._outputs(policy, obs)) is None:
            return None
        if len(self._arrays) % 2:  # the last is a Gaussian's log standard deviation
            x += np.exp(self._arrays[-1]) * self._noise.normal(x.shape)
            return torch.from_numpy(x)
        return torch.from_numpy((x + self._noise.generator().gumbel(size=x.shape)).argmax(-1))  # Gumbel-max

    def epsilon_greedy(self, q: Any, obs: Tensor, epsilon: float) -> Tensor | None:
        """For a QNetwork, whose dueling value is the same for all actions. None wherever PyTorch has to do it."""
        if not is_untouched(q) or (x := self._outputs(q, obs)) is None:
            return None
        rng, advantages = self._noise.generator(), x[:, q.dueling :]
        actions = advantages.argmax(-1)
        for row, draw in enumerate(rng.random(len(x)).tolist()):
            if draw < epsilon:
                actions[row] = rng.integers(advantages.shape[1])
        return torch.from_numpy(actions)

    def _outputs(self, policy: Any, obs: Tensor) -> np.ndarray | None:
        if type(policy) not in self._stock or torch.is_grad_enabled() or not self._follow(policy):
            return None
        try:
            x = obs.numpy()
        except RuntimeError, TypeError:  # on a GPU, or being traced
            return None
        if x.ndim != 2 or x.dtype.char != "f" or len(x) > self._most_rows:
            return None
        arrays, activate = self._arrays, _IN_PLACE[policy._modules["net"].activation]
        for index in range(0, len(arrays) - 1, 2):
            x = (activate(x) if index else x).dot(arrays[index])
            x += arrays[index + 1]
        return x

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
        try:
            addresses = [*map(Tensor.data_ptr, weights)]
        except TypeError:  # None: a weight is missing, or is computed
            return False
        if addresses != self._addresses:  # `param.data = ...` and `.to()` move a weight
            self._addresses, self._arrays = addresses, _views(weights)
            self._most_rows = _LARGEST_PRODUCT // max((array.size for array in self._arrays), default=1)
        return bool(self._arrays)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._noise.generator()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._noise = _Noise(state["rng"])


class _Noise:
    """A generator's normal numbers, drawn many steps ahead, since one call costs as much as a layer."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._state_before = rng, rng.bit_generator.state
        self._block: np.ndarray = np.zeros(0, np.float32)
        self._used = 0

    def normal(self, shape: tuple[int, ...]) -> np.ndarray:
        if self._used == len(self._block) or shape != self._block.shape[1:]:
            self._state_before = self.generator().bit_generator.state
            self._block, self._used = self._rng.standard_normal((256, *shape), np.float32), 0
        self._used += 1
        return self._block[self._used - 1]

    def generator(self) -> np.random.Generator:
        """The generator, wound back to just after the numbers that were used."""
        if self._used < len(self._block):
            self._rng.bit_generator.state = self._state_before
            self._block = self._rng.standard_normal((self._used, *self._block.shape[1:]), np.float32)
        return self._rng


def _views(weights: list[Tensor]) -> list[np.ndarray]:
    """Each layer's matrix as [inputs, outputs], and the rest as [1, width]. None unless all are float32 on the CPU."""
    if not all(weight.is_cpu and weight.dtype == torch.float32 for weight in weights):
        return []
    arrays = [weight.detach().numpy() for weight in weights]
    return [
        array.T if at % 2 == 0 and at < len(arrays) - 1 else np.atleast_2d(array) for at, array in enumerate(arrays)
    ]
