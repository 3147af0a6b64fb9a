"""The shapes that experience takes on its way from the environments to `update`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

Array = np.ndarray | Tensor


@dataclass
class Batch:
    """What `update` learns from. The leading shape is [B] from replay, and [T, N] for a rollout."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # gamma to the number of steps spanned; 0 after a true termination
    next_obs: Tensor
    weight: Tensor  # importance weight, 1 unless replay is prioritised
    extras: dict[str, Tensor] = field(default_factory=dict)
    episode_end: Tensor | None = None  # rollouts only


@dataclass
class Samples:
    """Transitions in NumPy, before normalising. Each field is a copy, with one row for each id."""

    ids: np.ndarray
    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    discount: np.ndarray
    next_obs: np.ndarray
    weight: np.ndarray
    extras: dict[str, np.ndarray]

    def batches(self, count: int, encode: Callable[[np.ndarray], Array], device: torch.device) -> list[Batch]:
        """Normalise all rows at once, and split them into `count` equal batches."""

        def split(array: Array) -> tuple[Tensor, ...]:
            tensor = array if isinstance(array, Tensor) else torch.from_numpy(np.ascontiguousarray(array))
            return tensor.to(device).chunk(count)

        scalars = [np.asarray(values, np.float32) for values in (self.reward, self.discount, self.weight)]
        reward, discount, weight = map(split, scalars)
        obs, next_obs, action = split(encode(self.obs)), split(encode(self.next_obs)), split(self.action)
        extras = {key: split(values) for key, values in self.extras.items()}
        return [
            Batch(
                obs[i], action[i], reward[i], discount[i], next_obs[i], weight[i], {k: v[i] for k, v in extras.items()}
            )
            for i in range(count)
        ]
