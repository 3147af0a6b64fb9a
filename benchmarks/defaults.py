"""The wall time of one method at its defaults, over that of another, with their evaluation, logs and checkpoints.

python benchmarks/defaults.py TD7 SAC [--env HalfCheetah-v4] [--stretch 5000] [--rounds 5]
python benchmarks/defaults.py PPO@COMMIT PPO --stretch 20480     # the first as it was at that commit

The two take turns on one core. The first two turns hold the warm-up and the compiling, and are given apart.
"""

import argparse
import statistics
import sys
import tempfile
from typing import Any

from compare_commits import unpack
from turns import Contender, Pause


def train(name: str, env: str, stretch: int, pause: Pause) -> None:
    method, _, commit = name.partition("@")
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as folder:
        if commit:
            unpack(commit, source)
            sys.path.insert(0, source)
        import spinup

        def after_epoch(algorithm: Any, row: dict[str, float]) -> None:
            if row["TotalEnvInteracts"] % stretch == 0:
                pause()

        getattr(spinup, method)(env, output_dir=folder, quiet=True).learn([after_epoch])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("methods", nargs=2)
    parser.add_argument("--env", default="HalfCheetah-v4")
    parser.add_argument("--stretch", type=int, default=5000, help="steps in a turn: whole epochs of both methods")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    contenders = [Contender(1, train, name, options.env, options.stretch) for name in options.methods]
    for _ in range(2 + options.rounds):
        for contender in contenders:
            contender.take_turn()
    for name, contender in zip(options.methods, contenders, strict=True):
        contender.stop()
        seconds = [turn.seconds for turn in contender.turns]
        rate = options.stretch / statistics.median(seconds[2:])
        print(f"{name}: {rate:,.0f} steps/s; {sum(seconds[:2]):.0f} s for the first two turns")
    first, second = (contender.turns[2:] for contender in contenders)
    ratios = sorted(one.seconds / other.seconds for one, other in zip(first, second, strict=True))
    print(f"The first takes {statistics.median(ratios):.2f} times as long ({ratios[0]:.2f} to {ratios[-1]:.2f}).")


if __name__ == "__main__":
    main()
