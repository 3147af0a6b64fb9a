"""Copy the best benchmark run of each task into spinup/pretrained. It needs the run folders that the sweeps left.

python benchmarks/pretrain.py [--data_dir data]

A run is chosen by its last evaluation, and replaces the shipped policy only if that was lower. Choosing flatters that
figure, so the policy is then scored on other episodes. scores.json keeps both. A name keeps its algorithm, since
users' `--init_from pretrained:NAME` needs the same networks. So a far better policy from another one gets a new name.
"""

import argparse
import json
import statistics
from pathlib import Path

import numpy as np
from finished import FETCH, MUJOCO, Results

import spinup
from spinup.analysis.curves import Curve, read_curves
from spinup.deploy.episodes import play
from spinup.deploy.policy import make_env_for
from spinup.experiments.job import Job
from spinup.runs.archive import write_archive
from spinup.runs.policy_file import read_policy
from spinup.runs.pretrained import FOLDER, PREFIX

SCORES, EPISODES = FOLDER / "scores.json", 50
SECOND_NAMES = {("Humanoid-v4", "sop"): "Humanoid-v4-sop"}


def scores(name: str, episodes: int, seed: int) -> list[float]:
    """Each episode's success where the task tells it, and otherwise its return."""
    policy = spinup.load_policy(PREFIX + name)
    with make_env_for(policy) as env:
        played = play(env, policy, episodes, seed=seed)
        return [episode.total if episode.success is None else float(episode.success) for episode in played]


def holds(job: Job, curve: Curve) -> bool:
    """Whether the job's folder has the very run that gave this result, and not an older or a shorter one."""
    log = Path(job.folder, "progress.txt")
    if not log.exists():
        return False
    (theirs,) = read_curves([(log, None)], "steps", curve.column)
    return len(theirs.y) == len(curve.y) and np.allclose(theirs.y, curve.y)


def algorithm_of(policy_file: Path) -> str:
    return read_policy(policy_file)["about"]["algorithm"]


def ship(run: Path, name: str) -> None:
    saved = read_policy(run / "policy.safetensors")
    saved["about"]["config"] |= {"output_dir": None, "data_dir": "data"}  # places on the machine that trained it
    write_archive(FOLDER / f"{name}.safetensors", saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data_dir", type=Path, default=Path("data"))
    data_dir, runs = parser.parse_args().data_dir, []
    for results in (Results(name, data_dir) for name in MUJOCO + FETCH):
        jobs = {entry.result_path: entry.job for entry in results.finished}
        curves = results.curves("success" if results.suite.report.value == "TestSuccessRate" else "AverageTestEpRet")
        runs += [(curve, Path(jobs[curve.path].folder)) for curve in curves if holds(jobs[curve.path], curve)]
    shipped = json.loads(SCORES.read_text())
    for curve, folder in sorted(runs, key=lambda run: -run[0].y[-1]):
        algorithm = algorithm_of(folder / "policy.safetensors")
        name = SECOND_NAMES.get((curve.env, algorithm), curve.env)
        if name in shipped and (
            shipped[name]["last_evaluation"] >= curve.y[-1] or algorithm_of(FOLDER / f"{name}.safetensors") != algorithm
        ):
            continue
        ship(folder, name)
        mean = statistics.fmean(scores(name, EPISODES, seed=10_000))
        about = {"method": curve.method, "steps": int(curve.x[-1]), "seed": curve.seed, "last_evaluation": curve.y[-1]}
        shipped[name] = about | {"score": round(mean, 2)}
        SCORES.write_text(json.dumps(shipped, indent=2, sort_keys=True) + "\n")
        print(name, shipped[name])


if __name__ == "__main__":
    main()
