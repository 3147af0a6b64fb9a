"""What a run spends besides learning: replay's memory, a full replay's slowdown, and evaluating, logging and saving.

python benchmarks/overheads.py [--parts replay housekeeping] [--methods sac ppo] [--env HalfCheetah-v4]
"""

import argparse
import collections
import functools
import statistics
import tempfile
import time
from typing import Any

from turns import Contender, Pause

STRETCH = 500  # steps in one turn


def train_on_stored_rows(env: str, rows: int, pause: Pause) -> None:
    """SAC after `rows` random steps. The first turn reports what storing them cost."""
    import psutil

    import spinup

    settings: dict[str, Any] = {"start_steps": rows, "update_after": rows + 1, "steps": 2_000_000}
    settings |= {"batch_size": 256, "normalize_obs": False}
    settings |= {"steps_per_epoch": STRETCH, "num_test_episodes": 0, "save_every": 1e9, "quiet": True}
    resident: list[int] = []

    def watch(algorithm: Any, row: dict[str, Any]) -> None:
        resident.append(psutil.Process().memory_info().rss)
        if row["TotalEnvInteracts"] >= rows:
            spec = algorithm._spinup.plan.spec
            floats = 2 * spec.obs_dim + spec.act_dim + 2  # obs, next_obs, action, reward, done
            pause((resident[-1] - resident[0]) / ((rows - STRETCH) * floats * 4))

    with tempfile.TemporaryDirectory() as folder:
        spinup.SAC(env, output_dir=folder, **settings).learn([watch])


def replay(env: str) -> None:
    small, full = contenders = [Contender(1, train_on_stored_rows, env, rows) for rows in (100_000, 1_000_000)]
    for _ in range(2 + 9):  # filling, compiling, and the timed turns
        for contender in contenders:
            contender.take_turn()
    for contender in contenders:
        contender.stop()
    ratios = [few.seconds / many.seconds for few, many in zip(small.turns[2:], full.turns[2:], strict=True)]
    print(f"Storing 1M rows grew the process by {full.turns[0].result:.2f} times their float32 bytes.")
    print(f"Steps per second with 1M rows are {statistics.median(ratios):.2f} times those with 100k.", flush=True)


def train_with_clocks(method: str, env: str, pause: Pause) -> None:
    """A default run, up to its stop just after the first timed checkpoint. Compiling is left out of the total."""
    from spinup.algos import ALGORITHMS
    from spinup.core.checkpointer import Checkpointer
    from spinup.core.metrics import Metrics
    from spinup.core.monitor import Monitor
    from spinup.fast import compile as compile_switch

    seconds: dict[str, float] = collections.defaultdict(float)

    def clock(part: str, owner: Any, name: str) -> None:
        function = getattr(owner, name)

        @functools.wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            began = time.perf_counter()
            result = function(*args, **kwargs)
            seconds[part] += time.perf_counter() - began
            return result

        setattr(owner, name, timed)

    clock("evaluation", Monitor, "_evaluate")
    clock("logging", Monitor, "_end_epoch")
    clock("logging", Metrics, "add_update")
    clock("logging", Metrics, "end_burst")
    clock("compiling", compile_switch, "_first_call")
    clock("checkpoints", Checkpointer, "save")
    with tempfile.TemporaryDirectory() as folder:
        algorithm, began = ALGORITHMS[method](env, output_dir=folder, max_time=190, quiet=True), time.perf_counter()
        algorithm.learn()
    total = time.perf_counter() - began - seconds.pop("compiling", 0)
    pause({part: spent / total for part, spent in seconds.items()})


def housekeeping(method: str, env: str) -> None:
    contender = Contender(1, train_with_clocks, method, env)
    shares = contender.take_turn().result
    contender.stop()
    parts = ", ".join(f"{part} {share:.1%}" for part, share in sorted(shares.items()))
    print(f"{method} on {env}: {sum(shares.values()):.1%} of the run ({parts}).", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["replay", "housekeeping"], default=["replay", "housekeeping"])
    parser.add_argument("--methods", nargs="+", default=["sac", "ppo"])
    parser.add_argument("--env", default="HalfCheetah-v4")
    options = parser.parse_args()
    if "replay" in options.parts:
        replay(options.env)
    if "housekeeping" in options.parts:
        for method in options.methods:
            housekeeping(method, options.env)


if __name__ == "__main__":
    main()
