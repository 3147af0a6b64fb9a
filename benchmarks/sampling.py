"""What a batch from Push's default replay costs beside a compiled SAC update, and how that grows with the buffer.

python benchmarks/sampling.py
"""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

import spinup
from spinup.buffers import Batch, Replay
from spinup.core.process import keep_freed_memory
from spinup.envs.source import EnvSource
from spinup.fast.compile import compiling

BURST, EPISODE, WRAPPERS = 50, 50, "her+ker+ger+relocate+moved+nstep"


def filled(rows: int, wrappers: str) -> Replay:
    """Fetch-shaped rows of noise: the cost of sampling hardly depends on their values."""
    replay, rng = Replay(wrappers, EnvSource("FetchPush-v4").make()), np.random.default_rng(0)
    obs, next_obs = rng.random((2, rows, replay.spec.obs_dim), np.float32)
    flags = np.zeros(rows, bool)
    columns = {"obs": obs, "next_obs": next_obs, "action": rng.random((rows, 4), np.float32), "reward": obs[:, 0]}
    columns |= {"terminated": flags, "crashed": flags, "index": np.arange(rows, dtype=np.int32) % EPISODE}
    replay.storage.add(columns)
    return replay


def main() -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    sac = spinup.SAC("FetchPush-v4", preset="none", layer_norm=False, batch_size=256, overwrite=True)
    small, large = filled(100_000, WRAPPERS), filled(1_000_000, WRAPPERS)
    batches: list[Batch] = list(small.batches(BURST, 0.0))
    tasks: dict[str, Callable[[], object]] = {
        "update": lambda: [sac.update(batch) for batch in batches],
        "100k": lambda: list(small.batches(BURST, 0.0)),
        "1M": lambda: list(large.batches(BURST, 0.0)),
    }
    times: dict[str, list[float]] = {name: [] for name in tasks}
    with compiling(True):
        for _ in range(16):  # in turns, so that a noisy machine slows all alike
            for name, task in tasks.items():
                start = time.perf_counter()
                task()
                times[name].append((time.perf_counter() - start) / BURST * 1e3)
    update, small_cost, large_cost = (statistics.median(values[1:]) for values in times.values())
    print(f"SAC update, 2 x 256, batch 256: {update:.2f} ms")
    print(f"A batch from 100k rows: {small_cost:.3f} ms, {small_cost / update:.1%} of an update")
    print(f"From 1M: {large_cost:.3f} ms, {large_cost / update:.1%}; {large_cost / small_cost:.2f}x that from 100k")


if __name__ == "__main__":
    main()
