"""A sum tree whose every operation takes an array of slots at once."""

from typing import Any

import numpy as np


class SumTree:
    """Node 1 is the total, node i has the children 2i and 2i + 1, and the last half of the nodes are the slots."""

    def __init__(self, size: int) -> None:
        self._depth = size.bit_length()  # leaves room for sum_before(size)
        self._first_leaf = 1 << self._depth
        self._nodes = np.zeros(2 * self._first_leaf)

    @property
    def total(self) -> float:
        return float(self._nodes[1])

    def largest(self) -> float:
        return float(self._nodes[self._first_leaf :].max())

    def get(self, slots: np.ndarray) -> np.ndarray:
        return self._nodes[self._first_leaf + slots]

    def set(self, slots: np.ndarray, values: np.ndarray | float) -> None:
        """A slot that is named twice gets the larger value."""
        nodes = self._first_leaf + slots
        self._nodes[nodes] = 0
        np.maximum.at(self._nodes, nodes, values)
        for _ in range(self._depth):
            nodes = nodes >> 1
            # Summed afresh, not adjusted by differences, so rounding errors do not pile up.
            self._nodes[nodes] = self._nodes[2 * nodes] + self._nodes[2 * nodes + 1]

    def sum_before(self, slot: int) -> float:
        path = (self._first_leaf + slot) >> np.arange(self._depth)
        return float(self._nodes[path[path % 2 == 1] - 1].sum())

    def find(self, masses: np.ndarray) -> np.ndarray:
        """For each mass, the slot at which the running sum passes it."""
        nodes = np.ones(masses.shape, np.int64)
        for _ in range(self._depth):
            left = self._nodes[2 * nodes]
            go_right = masses >= left
            masses = masses - left * go_right
            nodes = 2 * nodes + go_right
        return nodes - self._first_leaf

    def state_dict(self) -> dict[str, Any]:
        return {"leaves": np.trim_zeros(self._nodes[self._first_leaf :], "b").copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._nodes[:] = 0
        self.set(np.arange(len(state["leaves"])), state["leaves"])
