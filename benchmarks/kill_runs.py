"""Kill runs with SIGKILL at random moments, and check that each ends exactly as an unbroken run does.

python benchmarks/kill_runs.py --kills 100

Runs checkpoint every 50 steps, so many kills land inside a write. Each start is a fork of this process,
which has imported the libraries but trained nothing.
"""

import argparse
import collections
import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import spinup
from spinup.algos import ALGORITHMS
from spinup.envs.source import EnvSource
from spinup.runs.archive import read_archive
from spinup.runs.checkpoints import Checkpoints

COMMON = {"hidden_sizes": (8,), "steps": 600, "steps_per_epoch": 50, "save_freq": 1, "num_test_episodes": 1}
COMMON |= {"max_ep_len": 23, "normalize_obs": True, "quiet": True}
REPLAY = {"start_steps": 30, "update_after": 20, "update_every": 10, "batch_size": 16, "replay_size": 170}
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "vpg": ("CartPole-v1", {}),
    "trpo": ("Hopper-v4", {"num_envs": 2}),
    "ppo": ("Pendulum-v1", {"num_envs": 2, "compile": "on"}),
    "ddpg": ("FetchReach-v4", {"replay": "iter+nstep+per", "num_envs": 2, "compile": "on"}),
    "td3": ("Pendulum-v1", {"num_envs": 3, "env_workers": 1}),
    "sac": ("Pendulum-v1", {"replay": "ere+nstep+per", "ere": {"min_rows": 20}, "num_envs": 3}),
    "sop": ("Hopper-v4", {"update_every": "episode", "ere": {"min_rows": 20}}),
    "crossq": (f"{Path(__file__).parent}/tasks/small.py:PixelPendulum", {"frame_stack": 3, "lr_schedule": "cosine"}),
    "recurrent_ppo": ("Taxi-v4", {"num_envs": 2, "sequence_length": 4, "log_info": ["prob"]}),
    "tqc": ("FetchReach-v4", {"replay": "her+relocate+moved"}),
    "dqn": ("CartPole-v1", {"replay": "nstep+per"}),
    "td7": (
        "Pendulum-v1",
        {"target_every": 20, "early_episodes": 1, "checkpoint_after": 200, "checkpoint_episodes": 3},
    ),
}


def train(name: str, folder: Path, eager_only: bool, began: Any) -> None:
    cls, (env, settings) = ALGORITHMS[name], CASES[name]
    settings = COMMON | ({} if issubclass(cls, spinup.OnPolicy) else REPLAY) | settings
    algorithm = cls(env, output_dir=folder, **settings | ({"compile": "off"} if eager_only else {}))
    algorithm.learn([lambda *_: began.set()])


def run(name: str, folder: Path, eager_only: bool, lifetime: float | None = None) -> float | None:
    """Train until `lifetime` seconds after the first new row. Returns that span if the run ended by itself."""
    context = multiprocessing.get_context("fork")
    began = context.Event()
    process = context.Process(target=train, args=(name, folder, eager_only, began))
    process.start()
    while process.is_alive() and not began.wait(0.01):
        pass
    start = time.monotonic()
    process.join(lifetime)
    process.kill()
    process.join()
    if process.exitcode not in (0, -9):
        sys.exit(f"{name} failed with status {process.exitcode}")
    return time.monotonic() - start if process.exitcode == 0 else None


def outcome(folder: Path) -> Any:
    log = pd.read_csv(folder / "progress.txt", sep="\t", dtype=str).drop(columns=["Time", "StepsPerSecond"])
    state = Checkpoints(folder / "checkpoint").load(lambda state: None, sys.exit)
    policies = [read_archive(folder / f"{name}.safetensors")["algorithm"] for name in ("policy", "best_policy")]
    return as_bytes([log.to_csv(), state["agent"], policies])


def as_bytes(tree: Any) -> Any:
    if isinstance(tree, torch.Tensor | np.ndarray):
        return np.asarray(tree).tobytes()
    if isinstance(tree, dict):
        return {key: as_bytes(value) for key, value in tree.items() if key != "@id"}
    return [as_bytes(value) for value in tree] if isinstance(tree, list | tuple) else tree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--eager_only", action="store_true")
    options = parser.parse_args()
    rng, differing, mid_write = random.Random(options.seed), 0, 0
    for env in {CASES[name][0] for name in options.cases}:
        EnvSource(env).make().close()  # import the simulators once, before forking
    # A compiled run takes several times as long to start, so it gets a fifth of the kills that an eager one does.
    is_eager = {name: options.eager_only or "compile" not in CASES[name][1] for name in options.cases}
    turns = itertools.cycle([name for turn in range(5) for name in options.cases if is_eager[name] or not turn])
    shares = collections.Counter(itertools.islice(turns, options.kills))
    for name in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            whole = Path(scratch, "whole")
            duration = run(name, whole, options.eager_only)
            assert duration is not None
            left, attempt = shares[name], 0
            while left:
                folder, kills, attempt = Path(scratch, str(attempt)), 0, attempt + 1
                while run(name, folder, options.eager_only, rng.uniform(0, duration / 6) if left else None) is None:
                    kills, left = kills + 1, left - 1
                    mid_write += any(folder.rglob("*.partial"))
                same = outcome(folder) == outcome(whole)
                differing += not same
                print(f"{name}: killed {kills} times, {'identical' if same else 'DIFFERENT'}", flush=True)
    print(f"{options.kills} kills, {mid_write} of which left a file half written; {differing} runs differ.")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
