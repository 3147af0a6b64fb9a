"""The check for NaN and infinity that runs at every step."""

import math

import numpy as np


def all_finite(values: np.ndarray) -> bool:
    """For a few float32 values Python's sum, which they cannot overflow, is several times quicker than NumPy."""
    if values.size <= 128 and values.dtype.char == "f":
        return math.isfinite(sum(values.ravel().tolist()))
    return bool(np.isfinite(values).all())
