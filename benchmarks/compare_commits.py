"""Train every method briefly on two commits, and say whether the logs and weights are the same to the bit.

python benchmarks/compare_commits.py BEFORE [AFTER] [--cases sac ppo] [--compile on]

AFTER is the working tree unless it is given. Run it after a change that should leave learning as it was.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import safetensors.torch

ROOT = Path(__file__).resolve().parents[1]
COMMON = {"hidden_sizes": [32, 32], "steps": 600, "steps_per_epoch": 100, "num_test_episodes": 2, "max_ep_len": 43}
REPLAY = {"start_steps": 100, "update_after": 60, "update_every": 20, "batch_size": 32, "replay_size": 400}
CASES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "vpg": ("VPG", "CartPole-v1", {}),
    "trpo": ("TRPO", "Hopper-v4", {"num_envs": 2}),
    "ppo": ("PPO", "Pendulum-v1", {"num_envs": 3}),
    "ddpg": ("DDPG", "Hopper-v4", REPLAY | {"replay": "uniform"}),
    "td3": ("TD3", "Pendulum-v1", REPLAY | {"num_envs": 3, "updates_per_step": 0.7}),
    "sac": ("SAC", "HalfCheetah-v4", REPLAY),
    "sop": ("SOP", "Hopper-v4", REPLAY | {"update_every": "episode", "ere": {"min_rows": 20}}),
    "crossq": ("CrossQ", "Pendulum-v1", REPLAY),
    "tqc": ("TQC", "Pendulum-v1", REPLAY),
    "iter+nstep+per": ("SAC", "FetchPush-v4", REPLAY | {"replay": "iter+nstep+per", "num_envs": 2}),
}
# Only public names, so that it runs on any commit.
TRAIN = """
import json, sys, spinup
for folder, (method, env, settings) in json.load(sys.stdin).items():
    getattr(spinup, method)(env, output_dir=folder, quiet=True, **settings).learn()
"""


def unpack(commit: str, home: Path | str) -> None:
    """Put that commit's package into `home`."""
    archive = subprocess.check_output(["git", "archive", commit, "spinup"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(home, filter="data")


def train(commit: str | None, home: Path, cases: list[str], compile_mode: str) -> None:
    home.mkdir()
    if commit:
        unpack(commit, home)
    runs = {name: (*CASES[name][:2], COMMON | CASES[name][2] | {"compile": compile_mode}) for name in cases}
    environment = os.environ | {"PYTHONPATH": str(home if commit else ROOT)}
    subprocess.run(
        [sys.executable, "-c", TRAIN], input=json.dumps(runs).encode(), cwd=home, env=environment, check=True
    )


def outcome(folder: Path) -> dict[str, Any]:
    """The log without its timing, and every network, optimiser and normaliser tensor of the last checkpoint."""
    log = pd.read_csv(folder / "progress.txt", sep="\t", dtype=str).drop(columns=["Time", "StepsPerSecond"])
    tensors = safetensors.torch.load_file(max(folder.glob("checkpoint/state-*")))
    weights = {name: tensor.numpy().tobytes() for name, tensor in tensors.items() if name.startswith("state.agent.")}
    if not weights:
        sys.exit(f"{folder} has no weights to compare.")
    return {"log": log.to_csv(), "weights": weights}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("before")
    parser.add_argument("after", nargs="?")
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--compile", choices=["on", "off"], default="off")
    options, differing = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as scratch:
        homes = Path(scratch, "before"), Path(scratch, "after")
        for commit, home in zip((options.before, options.after), homes, strict=True):
            train(commit, home, options.cases, options.compile)
        for name in options.cases:
            before, after = (outcome(home / name) for home in homes)
            changed = [part for part in before if before[part] != after[part]]
            differing += bool(changed)
            print(f"{name}: {'DIFFERENT ' + ' and '.join(changed) if changed else 'identical'}")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
