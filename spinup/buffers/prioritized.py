"""Prioritised experience replay (Schaul et al., 2016, arXiv:1511.05952), the proportional kind."""

import numpy as np

from spinup.buffers.sum_tree import SumTree
from spinup.buffers.wrapper import Burst, Wrapper
from spinup.settings import Fraction, Positive, setting


class Prioritized(Wrapper):
    """Draws a row in proportion to p = (|priority| + eps)^alpha, and weighs it by p^-beta over the batch's largest."""

    class Config(Wrapper.Config):
        alpha: Fraction = setting(0.6, "how much priorities count; 0 is uniform")
        beta: Fraction = setting(0.4, "importance correction at the start; it rises to 1 at the end")
        eps: Positive = setting(1e-6, "added to each priority, so that every transition can be drawn")

    name = "per"
    config: Config

    def setup(self) -> None:
        self._tree = SumTree(self.context.storage.capacity)
        self._highest = 1.0
        self._rows_seen = 0

    def draw(self, sizes: np.ndarray, batch_size: int, burst: Burst) -> tuple[np.ndarray, np.ndarray]:
        storage, tree = self.context.storage, self._tree
        if self._rows_seen < storage.count:  # new rows start at the highest priority, so each is seen soon
            tree.set(np.arange(max(self._rows_seen, storage.oldest), storage.count) % storage.capacity, self._highest)
            self._rows_seen = storage.count
        ids = np.stack([self._draw_among_newest(int(size), batch_size) for size in sizes])
        return ids, self.weights(ids, burst)

    def weights(self, ids: np.ndarray, burst: Burst) -> np.ndarray:
        beta = self.config.beta + (1 - self.config.beta) * burst.progress
        weight = self._tree.get(ids % self.context.storage.capacity) ** -beta
        return (weight / weight.max(-1, keepdims=True)).astype(np.float32)

    def scaled(self, priority: np.ndarray) -> np.ndarray:
        return (priority + self.config.eps) ** self.config.alpha

    def _draw_among_newest(self, size: int, batch_size: int) -> np.ndarray:
        storage, tree = self.context.storage, self._tree
        first = storage.count - size
        start = first % storage.capacity
        laps, stop = divmod(start + size, storage.capacity)  # the window may wrap round the ring
        masses = self.rng.uniform(tree.sum_before(start), laps * tree.total + tree.sum_before(stop), batch_size)
        places = (tree.find(masses % tree.total) - start) % storage.capacity
        return first + np.minimum(places, size - 1)  # rounding can land just outside the window

    def feedback(self, ids: np.ndarray, priority: np.ndarray) -> None:
        values = self.scaled(np.abs(priority).astype(np.float64))
        self._tree.set(ids % self.context.storage.capacity, values)
        self._highest = max(self._highest, float(values.max()))
