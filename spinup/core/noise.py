"""Exploration noise for acting in NumPy."""

import numpy as np

from spinup.seeding import derive_seed


class StepNoise:
    """Standard normal noise that depends on the seed and the step alone.

    So there is nothing to checkpoint, and an environment that uses a global generator cannot disturb it.
    """

    def __init__(self, seed: int, lanes: int, width: int) -> None:
        self._seed, self._lanes = seed, lanes
        self._block = np.zeros((max(1024 // lanes, 1), lanes, width), np.float32)
        self._block_number = -1

    def at(self, steps: int) -> np.ndarray:
        """[lanes, width]"""
        number, index = divmod(steps // self._lanes, len(self._block))
        if number != self._block_number:
            rng = np.random.default_rng(derive_seed(self._seed, "noise", number))
            self._block, self._block_number = rng.standard_normal(self._block.shape, np.float32), number
        return self._block[index]
