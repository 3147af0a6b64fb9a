"""The global random generators of PyTorch, NumPy and Python, as one stream that can be swapped in and out."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch


def global_state(device: torch.device) -> dict[str, Any]:
    state = {"torch": torch.get_rng_state(), "numpy": np.random.get_state(legacy=False), "python": random.getstate()}
    return state | {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else state


def set_global_state(state: dict[str, Any], device: torch.device) -> None:
    torch.set_rng_state(state["torch"])
    np.random.set_state(state["numpy"])
    random.setstate(state["python"])
    if device.type == "cuda" and "cuda" in state:
        torch.cuda.set_rng_state(state["cuda"], device)


@contextlib.contextmanager
def side_stream(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators for this block, and leave them afterwards as they were before."""
    outer = global_state(device)
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    try:
        yield
    finally:
        set_global_state(outer, device)
