"""Gathering a few columns of many rows."""

import numpy as np


def take_columns(values: np.ndarray, rows: np.ndarray, columns: slice) -> np.ndarray:
    """`values[rows, columns]`. NumPy does it twice as fast if it sees each row's columns as one item."""
    part = values[:, columns]
    if part.ndim != 2 or not part.size or part.strides[1] != part.itemsize:
        return part[rows]
    return part.view(f"V{part.shape[1] * part.itemsize}")[rows].view(part.dtype)
