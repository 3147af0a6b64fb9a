"""Steps per second of the whole training loop: spinup, Stable-Baselines3 (sb3-contrib for TRPO) and SBX.

pip install -c constraints.txt -e ".[bench]"
python benchmarks/speed.py [--cases sac ppo] [--rounds 5] [--cores 1 2]

Each contender is a process pinned to the same cores, with the same networks, batch and updates for each step.
They take turns at short stretches of training, so that a noisy machine slows all alike. The first stretch
holds the warm-up and the compiling, and is not counted. Nothing is evaluated or saved. Linux only.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any


@dataclass(frozen=True)
class Case:
    algorithm: str
    env: str
    stretch: int  # steps in one turn
    contenders: tuple[str, ...]
    products: float = 0  # 256 x 256 x 256 matrix products in an update, on average


ALL = ("spinup", "eager", "sb3", "sbx")
CASES = {
    "sac": Case("SAC", "HalfCheetah-v4", 200, ALL, 16),
    "td3": Case("TD3", "HalfCheetah-v4", 200, ALL, 11.5),
    "ppo": Case("PPO", "HalfCheetah-v4", 2048, ALL),
    "trpo": Case("TRPO", "HalfCheetah-v4", 2048, ALL[:3]),
    "sac+her": Case("SAC", "FetchPush-v4", 150, ALL[:3], 16),
}


def train_ours(case: Case, compile_mode: str, cores: int, pause: Callable[[], None]) -> None:
    import spinup

    settings: dict[str, Any] = {
        "PPO": {"target_kl": None},
        "TRPO": {"cg_iters": 15, "train_v_iters": 10, "minibatch_size": 128},
    }.get(
        case.algorithm, {"start_steps": 100, "update_after": 100, "replay": "her" if "Fetch" in case.env else "uniform"}
    )
    settings |= {"preset": "none", "steps_per_epoch": case.stretch, "num_test_episodes": 0, "save_every": 1e9}
    with tempfile.TemporaryDirectory() as folder:
        cls = getattr(spinup, case.algorithm)
        cls(case.env, compile=compile_mode, threads=cores, output_dir=folder, quiet=True, **settings).learn(
            [lambda *_: pause()]
        )


def train_peer(case: Case, library: str, cores: int, pause: Callable[[], None]) -> None:
    import importlib

    import torch
    from stable_baselines3 import HerReplayBuffer

    from spinup.envs.source import EnvSource

    torch.set_num_threads(cores)
    torch.distributions.Distribution.set_default_validate_args(False)
    module = "sbx" if library == "sbx" else "sb3_contrib" if case.algorithm == "TRPO" else "stable_baselines3"
    options: dict[str, Any] = {}
    if case.algorithm in ("SAC", "TD3"):  # bursts are their fastest setting with one update for each step
        options = {"batch_size": 256, "learning_starts": 99, "train_freq": 50, "gradient_steps": 50}
        options["policy_kwargs"] = {"net_arch": [256, 256]}
    if "Fetch" in case.env:
        options["replay_buffer_class"] = HerReplayBuffer
    policy = "MultiInputPolicy" if "Fetch" in case.env else "MlpPolicy"
    model = getattr(importlib.import_module(module), case.algorithm)(
        policy, EnvSource(case.env).make(), device="cpu", **options
    )
    model.set_logger(importlib.import_module("stable_baselines3.common.logger").Logger(None, []))
    while True:
        model.learn(case.stretch, reset_num_timesteps=False)
        if library == "sbx":  # JAX computes in the background; wait for it
            import jax

            jax.block_until_ready(jax.live_arrays())
        pause()


def multiply(case: Case, cores: int, pause: Callable[[], None]) -> None:
    import torch

    torch.set_num_threads(cores)
    a, b, out = torch.randn(3, 256, 256)
    while True:
        for _ in range(round(case.products * case.stretch)):
            torch.mm(a, b, out=out)
        pause()


def contend(name: str, case: Case, cores: list[int], pipe: Connection) -> None:
    os.sched_setaffinity(0, cores)
    os.environ.update(OMP_NUM_THREADS=str(len(cores)), OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
    warnings.simplefilter("ignore")
    began = time.perf_counter()

    def pause() -> None:
        nonlocal began
        pipe.send((time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
        if not pipe.recv():
            raise SystemExit
        began = time.perf_counter()

    if name == "products":
        multiply(case, len(cores), pause)
    elif name in ("spinup", "eager"):
        train_ours(case, "on" if name == "spinup" else "off", len(cores), pause)
    else:
        train_peer(case, name, len(cores), pause)


def measure(case: Case, cores: list[int], rounds: int) -> dict[str, list[tuple[float, float]]]:
    """For each contender, the seconds and peak megabytes of each stretch."""
    context, pipes, processes, turns = multiprocessing.get_context("spawn"), {}, [], {}
    for name in case.contenders + ("products",) * bool(case.products):
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=contend, args=(name, case, cores, theirs), daemon=True))
        processes[-1].start()
        theirs.close()
        turns[name] = [pipes[name].recv()]
    for _ in range(rounds):
        for name, pipe in pipes.items():
            pipe.send(True)
            turns[name].append(pipe.recv())
    for pipe, process in zip(pipes.values(), processes, strict=True):
        pipe.send(False)
        process.join()
    return turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2], help="a table row for each of these counts")
    options = parser.parse_args()
    print("| Case | Cores | Contender | Steps/s | spinup is | Start-up, s | Peak MB |\n|---|--:|---|--:|--:|--:|--:|")
    for label in options.cases:
        for count in options.cores:
            turns = measure(CASES[label], sorted(os.sched_getaffinity(0))[:count], options.rounds)
            ours = [seconds for seconds, _ in turns["spinup"][1:]]
            for name, ((first, _), *rest) in turns.items():
                typical = statistics.median(seconds for seconds, _ in rest)
                ratio = statistics.median(theirs / mine for (theirs, _), mine in zip(rest, ours, strict=True))
                rate = CASES[label].stretch / typical
                cells = f"{rate:,.0f} | {ratio:.2f}x | {max(first - typical, 0):.0f} | {rest[-1][1]:,.0f}"
                print(f"| {label} | {count} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
