"""The values of a rollout's next observations, most of which are the following step's observations."""

from collections.abc import Callable

import torch
from torch import Tensor

from spinup.buffers.batch import Batch


def next_values_from(values: Tensor, batch: Batch, value: Callable[[Tensor], Tensor]) -> Tensor:
    """`value(batch.next_obs)`, [T, N], given the `values` of `batch.obs`. `value` must treat each row by itself."""
    is_new = torch.ones_like(values, dtype=torch.bool)
    for step, (following, next_obs) in enumerate(zip(batch.obs[1:], batch.next_obs, strict=False)):
        if torch.equal(following, next_obs):  # which needs no temporary of the images' size
            is_new[step] = False
        else:
            is_new[step] = (following != next_obs).any(-1)
    next_values = values.roll(-1, 0)
    next_values[is_new] = value(batch.next_obs[is_new])
    return next_values
