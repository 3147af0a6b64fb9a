"""What the saturation penalty does for DDPG and TD3 early in a run on Hopper.

python benchmarks/saturation.py
"""

import tempfile
from typing import Any

import numpy as np
from torch import Tensor

import spinup

SEEDS, STEPS = range(5), 10_000


def train(method: Any, penalty: float, seed: int) -> tuple[float, float]:
    """The test return, and the mean size of the actor's outputs before the tanh in those test episodes."""
    sizes = []

    class Watched(method):
        def act(self, obs: Tensor, explore: bool) -> Tensor:
            if not explore:
                sizes.append(self.actor.before_tanh(obs).abs().mean().item())
            return super().act(obs, explore)

    with tempfile.TemporaryDirectory() as folder:
        settings = {"steps": STEPS, "test_every": STEPS, "compile": "on", "quiet": True, "output_dir": folder}
        log = Watched("Hopper-v4", replay="uniform", saturation_penalty=penalty, seed=seed, **settings).learn()
    return log["AverageTestEpRet"].iloc[-1], float(np.mean(sizes))


def main() -> None:
    print("| Method | `--saturation_penalty` | Test returns | Output size |\n|---|--:|--:|--:|")
    for method in spinup.DDPG, spinup.TD3:
        for penalty in 0, 0.1:
            returns, sizes = zip(*(train(method, penalty, seed) for seed in SEEDS), strict=True)
            listed = ", ".join(f"{value:.0f}" for value in returns)
            print(f"| {method.__name__} | {penalty} | {listed} | {min(sizes):.1f} to {max(sizes):.1f} |", flush=True)


if __name__ == "__main__":
    main()
