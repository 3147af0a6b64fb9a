"""One seed for a run, an unrelated seed for each of its random streams, and the global generators as one stream."""

import contextlib
import hashlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

CPU = torch.device("cpu")


def derive_seed(seed: int, *labels: str | int) -> int:
    """A seed that depends on nothing but the arguments. It has 32 bits."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest(), "little")


def episode_seed(bits: int, seed: int, *labels: str | int) -> int:
    """For `reset`. A simulator may take only the 31 bits of a signed integer; older runs have all 32."""
    return derive_seed(seed, *labels) % 2**bits


class GlobalGenerators:
    """The generators behind `torch.rand`, `np.random.rand` and `random.random`."""

    def __init__(self, device: torch.device) -> None:
        self._gpu = device if device.type == "cuda" else None

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        if self._gpu:
            with torch.cuda.device(self._gpu):
                torch.cuda.manual_seed(seed)

    def state_dict(self) -> dict[str, Any]:
        state = {
            "torch": torch.get_rng_state(),
            "numpy": np.random.get_state(legacy=False),
            "python": random.getstate(),
        }
        return state | {"cuda": torch.cuda.get_rng_state(self._gpu)} if self._gpu else state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        torch.set_rng_state(state["torch"])
        np.random.set_state(state["numpy"])
        random.setstate(state["python"])
        if self._gpu and "cuda" in state:
            torch.cuda.set_rng_state(state["cuda"], self._gpu)


@contextlib.contextmanager
def side_stream(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the global generators for this block, and leave them afterwards as they were before."""
    generators = GlobalGenerators(device)
    outer = generators.state_dict()
    generators.seed(seed)
    try:
        yield
    finally:
        generators.load_state_dict(outer)


@contextlib.contextmanager
def keeping_torch_random(own_seed: int) -> Iterator[None]:
    """Undo a `torch.manual_seed` in this block, unless it is with `own_seed`.

    An environment that seeds PyTorch with a constant at each reset would make the agent repeat its exploration.
    """
    state, seed = torch.default_generator.get_state(), torch.default_generator.initial_seed()
    yield
    if torch.default_generator.initial_seed() not in (seed, own_seed):
        torch.default_generator.set_state(state)
