"""The values of a rollout's next observations, most of which are the following step's observations."""

from collections.abc import Callable

import torch
from torch import Tensor


def next_values_from(values: Tensor, obs: Tensor, next_obs: Tensor, value: Callable[[Tensor], Tensor]) -> Tensor:
    """`value(next_obs)`, [T, N], given the `values` of `obs`. `value` must treat each row by itself."""
    is_new = torch.ones_like(values, dtype=torch.bool)
    for step, (following, reached) in enumerate(zip(obs[1:], next_obs, strict=False)):
        if torch.equal(following, reached):  # which needs no temporary of the images' size
            is_new[step] = False
        else:
            is_new[step] = (following != reached).any(-1)
    next_values = values.roll(-1, 0)
    next_values[is_new] = value(next_obs[is_new])
    return next_values
