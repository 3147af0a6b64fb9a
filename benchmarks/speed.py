"""Steps per second of the whole training loop: spinup, Stable-Baselines3 (sb3-contrib for TRPO) and SBX.

pip install -c constraints.txt -e ".[bench]"    # it builds Box2D, which needs SWIG
python benchmarks/speed.py [--cases sac ppo] [--rounds 5] [--cores 1 2] [--csv FILE]
python benchmarks/speed.py --against COMMIT    # this tree beside that commit, in place of the other libraries
python benchmarks/speed.py --device cuda       # without SBX and the products

Each contender is a process pinned to the same cores, with the same networks, batch and updates for each step.
They take turns at short stretches of training, so that a noisy machine slows all alike. The first stretch
holds the warm-up and the compiling, and is not counted. Nothing is evaluated or saved. Linux only.
The compile cache starts empty, so the first row also pays for what PyTorch builds once for a machine.
"eager" is spinup without a compiler. "products" is an update's large products alone, as dense library calls.
"""

import argparse
import csv
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass, replace
from typing import Any

from turns import Contender, Pause, Turn


@dataclass(frozen=True)
class Case:
    algorithm: str
    env: str
    stretch: int  # steps in one turn
    contenders: tuple[str, ...]
    products: float = 0  # 256 x 256 x 256 matrix products in an update, on average
    device: str = "cpu"


ATARI = "ALE/Pong-v5"
ALL = ("spinup", "eager", "sb3", "sbx")
CASES = {
    "sac": Case("SAC", "HalfCheetah-v4", 200, ALL, 16),
    "td3": Case("TD3", "HalfCheetah-v4", 200, ALL, 11.5),
    "ppo": Case("PPO", "HalfCheetah-v4", 2048, ALL),
    "trpo": Case("TRPO", "HalfCheetah-v4", 2048, ALL[:3]),
    "sac+her": Case("SAC", "FetchPush-v4", 150, ALL[:3], 16),
    "dqn": Case("DQN", "CartPole-v1", 4000, ALL[:3]),
    "dqn-atari": Case("DQN", ATARI, 200, ALL[:3]),
    "ppo-atari": Case("PPO", ATARI, 1024, ALL[:3]),
}


def our_settings(case: Case) -> dict[str, Any]:
    off_policy = {"normalize_obs": False, "start_steps": 100, "update_after": 100}
    if case.algorithm == "DQN":  # the plain kind that the peer has, at the peer's default sizes
        plain = {"double": False, "dueling": False, "replay": "uniform", "replay_size": 20_000}
        settings = off_policy | plain | {"updates_per_step": 0.25, "update_every": 40, "exploration_fraction": 1e-4}
        return settings | {"batch_size": 32, "hidden_sizes": [64, 64]}
    if case.algorithm == "PPO" and case.env == ATARI:
        passes = {"train_pi_iters": 4, "train_v_iters": 4, "recompute_advantages": False, "target_kl": None}
        return passes | {"num_envs": 8, "minibatch_size": 256}
    return {
        "PPO": {"target_kl": None, "minibatch_size": 64},
        "TRPO": {"cg_iters": 15, "train_v_iters": 10, "minibatch_size": 128},
    }.get(
        case.algorithm,
        off_policy | {"layer_norm": False, "batch_size": 256, "replay": "her" if "Fetch" in case.env else "uniform"},
    )


def peer_options(case: Case) -> dict[str, Any]:
    """Bursts are their fastest setting for a given number of updates."""
    from stable_baselines3 import HerReplayBuffer

    if case.algorithm == "DQN":
        options = {"learning_starts": 99, "train_freq": 40, "gradient_steps": 10, "buffer_size": 20_000}
        options |= {"exploration_initial_eps": 0.05}
        return options
    if case.algorithm == "PPO" and case.env == ATARI:
        return {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "policy_kwargs": {"share_features_extractor": False}}
    if case.algorithm not in ("SAC", "TD3"):
        return {}
    options = {"batch_size": 256, "learning_starts": 99, "train_freq": 50, "gradient_steps": 50}
    options["policy_kwargs"] = {"net_arch": [256, 256]}
    return options | ({"replay_buffer_class": HerReplayBuffer} if "Fetch" in case.env else {})


def peer_env(case: Case) -> Any:
    from gymnasium.wrappers import FrameStackObservation
    from stable_baselines3.common.vec_env import DummyVecEnv

    from spinup.envs.source import EnvSource

    source = EnvSource(case.env)
    if case.env != ATARI:
        return source.make()
    source.preprocessing = "atari"
    return DummyVecEnv([lambda: FrameStackObservation(source.make(), 4)] * our_settings(case).get("num_envs", 1))


def pause_when_idle(case: Case, pause: Pause) -> None:
    """A GPU computes in the background, and a turn must not end before it has."""
    import torch

    torch.get_device_module(case.device).synchronize()
    pause()


def train_ours(case: Case, name: str, cores: int, pause: Pause) -> None:
    if name == "commit":
        sys.path.insert(0, os.environ["TMPDIR"])
    import spinup

    settings = our_settings(case)
    if case.env == ATARI:
        settings |= {"preprocess": "atari", "frame_stack": 4, "hidden_sizes": [512], "activation": "relu"}
    settings |= {"preset": "none", "steps_per_epoch": case.stretch, "num_test_episodes": 0, "save_every": 1e9}
    settings["compile"] = "off" if name == "eager" else "on"
    with tempfile.TemporaryDirectory() as folder:
        cls = getattr(spinup, case.algorithm)
        algorithm = cls(case.env, device=case.device, threads=cores, output_dir=folder, quiet=True, **settings)
        algorithm.learn([lambda *_: pause_when_idle(case, pause)])


def train_peer(case: Case, library: str, cores: int, pause: Pause) -> None:
    import importlib

    import torch

    torch.set_num_threads(cores)
    torch.distributions.Distribution.set_default_validate_args(False)
    module = "sbx" if library == "sbx" else "sb3_contrib" if case.algorithm == "TRPO" else "stable_baselines3"
    policy = "MultiInputPolicy" if "Fetch" in case.env else "CnnPolicy" if case.env == ATARI else "MlpPolicy"
    cls = getattr(importlib.import_module(module), case.algorithm)
    model = cls(policy, peer_env(case), device=case.device, **peer_options(case))
    model.set_logger(importlib.import_module("stable_baselines3.common.logger").Logger(None, []))
    while True:
        model.learn(case.stretch, reset_num_timesteps=False)
        if library == "sbx":  # JAX computes in the background; wait for it
            import jax

            jax.block_until_ready(jax.live_arrays())
        pause_when_idle(case, pause)


def multiply(case: Case, name: str, cores: int, pause: Pause) -> None:
    import torch

    torch.set_num_threads(cores)
    a, b, out = torch.randn(3, 256, 256)
    while True:
        for _ in range(round(case.products * case.stretch)):
            torch.mm(a, b, out=out)
        pause()


def measure(case: Case, cores: int, rounds: int, cache: str) -> dict[str, list[Turn]]:
    contenders, environment = {}, {"TMPDIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
    for name in case.contenders + ("products",) * bool(case.products):
        work = multiply if name == "products" else train_ours if name in ("spinup", "eager", "commit") else train_peer
        contenders[name] = Contender(cores, work, case, name, cores, **environment)
        contenders[name].take_turn()
    for _ in range(rounds):
        for contender in contenders.values():
            contender.take_turn()
    for contender in contenders.values():
        contender.stop()
    return {name: contender.turns for name, contender in contenders.items()}


def summarise(case: Case, turns: list[Turn], ours: list[Turn]) -> dict[str, float]:
    typical = statistics.median(turn.seconds for turn in turns[1:])
    ratios = [theirs.seconds / mine.seconds for theirs, mine in zip(turns[1:], ours[1:], strict=True)]
    return {
        "steps_per_second": round(case.stretch / typical),
        "spinup_is": round(statistics.median(ratios), 2),
        "startup_seconds": round(max(turns[0].seconds - typical, 0)),
        "peak_megabytes": round(turns[-1].peak_megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2], help="a table row for each of these counts")
    parser.add_argument("--csv", help="also write the table to this file")
    parser.add_argument("--against", metavar="COMMIT")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options, rows, cache = parser.parse_args(), [], tempfile.TemporaryDirectory()
    if options.device != "cpu":
        for label, case in CASES.items():
            CASES[label] = replace(case, contenders=ALL[:3], products=0, device=options.device)
    if options.against:
        from compare_commits import unpack

        unpack(options.against, cache.name)
        CASES.update(
            {label: replace(case, contenders=("spinup", "commit"), products=0) for label, case in CASES.items()}
        )
    print("| Case | Cores | Contender | Steps/s | spinup is | Start-up, s | Peak MB |\n|---|--:|---|--:|--:|--:|--:|")
    for label in options.cases:
        for cores in options.cores:
            measured = measure(CASES[label], cores, options.rounds, cache.name)
            for name, turns in measured.items():
                figures = summarise(CASES[label], turns, measured["spinup"])
                rows.append({"case": label, "cores": cores, "contender": name} | figures)
                print("| {} | {} | {} | {:,} | {:.2f}x | {} | {:,} |".format(*rows[-1].values()), flush=True)
    cache.cleanup()
    if options.csv:
        with open(options.csv, "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
