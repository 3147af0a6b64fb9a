"""Scaling a batch's pixels on the GPU, so that they cross as bytes and not as floats."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor


class Normalizer(Protocol):
    """What is needed of the one in `spinup.envs`, which is a layer above."""

    pixel_scales: Any
    normalize: bool
    goal_parts: Any

    def __call__(self, raw: np.ndarray, /) -> np.ndarray: ...


def normalizing_for(device: torch.device, normalizer: Normalizer) -> Callable[[np.ndarray], np.ndarray | Tensor]:
    """`normalizer`, or a function that gives the same numbers on the device."""
    if device.type == "cpu" or normalizer.pixel_scales is None or normalizer.normalize or normalizer.goal_parts:
        return normalizer
    scales = torch.from_numpy(normalizer.pixel_scales).to(device)
    return lambda raw: torch.from_numpy(np.ascontiguousarray(raw)).to(device) * scales
