"""Wall time to a return of 5,000 on HalfCheetah-v4: `sac --preset fast` against Stable-Baselines3's SAC.

pip install -c constraints.txt -e ".[bench]"    # it builds Box2D, which needs SWIG
python benchmarks/race.py [--seeds 0 1 2] [--max_seconds 3000]

The two take turns of 5,000 steps and 10 test episodes on one pinned core, and finish with the second evaluation in a
row at the target. Their clocks include imports and evaluations, and for spinup compiling from an empty cache.
SB3 has its defaults, with 10,000 random steps first. A seed takes about half an hour.
"""

import argparse
import math
import statistics
import tempfile

from turns import Contender, Pause

ENV, TARGET, STEPS_PER_TURN = "HalfCheetah-v4", 5000, 5000


def train_ours(seed: int, folder: str, pause: Pause) -> None:
    import spinup

    algorithm = spinup.SAC(
        ENV, preset="fast", seed=seed, steps_per_epoch=STEPS_PER_TURN, num_test_episodes=10, data_dir=folder, quiet=True
    )
    algorithm.learn([lambda _, row: pause(row["AverageTestEpRet"])])


def train_sb3(seed: int, folder: str, pause: Pause) -> None:
    import torch
    from stable_baselines3 import SAC
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.logger import Logger

    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    model, test_env = (
        SAC("MlpPolicy", ENV, learning_starts=10_000, seed=seed, device="cpu"),
        make_vec_env(ENV, seed=seed),
    )
    model.set_logger(Logger(None, []))
    while True:
        model.learn(STEPS_PER_TURN, reset_num_timesteps=False)
        pause(float(evaluate_policy(model, test_env, n_eval_episodes=10)[0]))


def has_arrived(contender: Contender) -> bool:
    return len(contender.turns) >= 2 and all(turn.result >= TARGET for turn in contender.turns[-2:])


def seconds_of(contender: Contender) -> float:
    return sum(turn.seconds for turn in contender.turns)


def race(seed: int, max_seconds: float) -> dict[str, Contender]:
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = {"TMPDIR": folder, "TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache"}
        works = {"spinup": train_ours, "sb3": train_sb3}
        contenders = {name: Contender(1, work, seed, folder, **empty_cache) for name, work in works.items()}
        while going := [
            each for each in contenders.values() if not has_arrived(each) and seconds_of(each) < max_seconds
        ]:
            for contender in going:
                contender.take_turn()
        for contender in contenders.values():
            contender.stop()
    return contenders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--max_seconds", type=float, default=3000, help="give a contender up after this long")
    options = parser.parse_args()
    times: dict[str, list[float]] = {"spinup": [], "sb3": []}
    print("| Seed | Contender | Steps | Seconds | Last return |\n|--:|---|--:|--:|--:|")
    for seed in options.seeds:
        for name, contender in race(seed, options.max_seconds).items():
            times[name].append(seconds_of(contender) if has_arrived(contender) else math.inf)
            seconds = f"{'' if has_arrived(contender) else 'over '}{seconds_of(contender):,.0f}"
            steps, last = len(contender.turns) * STEPS_PER_TURN, contender.turns[-1].result
            print(f"| {seed} | {name} | {steps:,} | {seconds} | {last:,.0f} |", flush=True)
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name}: a median of {f'{median:,.0f}' if median < math.inf else f'over {options.max_seconds:,.0f}'} s")


if __name__ == "__main__":
    main()
