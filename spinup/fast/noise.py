"""Exploration noise for acting in NumPy. It depends on the seed and the step alone."""

import functools

import numpy as np

from spinup.seeding import derive_seed


def step_noise(seed: int, lanes: int, width: int, steps: int) -> np.ndarray:
    number, index = divmod(steps // lanes, max(1024 // lanes, 1))
    return _block(seed, lanes, width, number)[index]


@functools.lru_cache(1)
def _block(seed: int, lanes: int, width: int, number: int) -> np.ndarray:
    rng = np.random.default_rng(derive_seed(seed, "noise", number))
    return rng.standard_normal((max(1024 // lanes, 1), lanes, width), np.float32)
