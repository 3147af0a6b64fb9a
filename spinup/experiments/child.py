"""The process of one job. Its task comes as a line of JSON on standard input; its ending goes to a file."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

import psutil

from spinup.analysis.results import CURVE_COLUMNS, Result
from spinup.errors import EXIT_UNFINISHED, SpinupError, UsageError, describe
from spinup.experiments.job import Ending, Job
from spinup.experiments.pruning import Pruner
from spinup.experiments.shelf import set_aside
from spinup.naming import env_label
from spinup.runs.files import read_json_object, write_atomically
from spinup.runs.folder import RunFolder


def main() -> None:
    task = json.loads(sys.stdin.readline())
    threading.Thread(target=_stop_when_asked, args=(Path(task["stop"]), task["parent"]), daemon=True).start()
    try:
        ending = _train(Job(**task["job"]), task["patience"])
    except SystemExit as stop:
        ending = (
            Ending("unfinished") if stop.code == EXIT_UNFINISHED else Ending("failed", f"exit({stop.code}) was called")
        )
    except SpinupError as error:
        ending = Ending("failed", str(error))
    except Exception as error:
        traceback.print_exc()
        ending = Ending("failed", describe(error))
    Path(task["ending"]).write_text(json.dumps(dataclasses.asdict(ending)))


def _stop_when_asked(stop_file: Path, parent: int) -> None:
    """It polls, since on Windows a thread that is blocked on a pipe can stall the loading of libraries."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE and not stop_file.exists():
            time.sleep(0.1)
    signal.raise_signal(signal.SIGTERM)  # os.kill would end the process at once on Windows
    time.sleep(60)  # to save in; a stuck environment gets no more
    os._exit(EXIT_UNFINISHED)


def _train(job: Job, patience: float) -> Ending:
    from spinup.algos import find_algorithm

    folder, cls = RunFolder(job.folder), find_algorithm(job.algorithm)
    with folder.locked(patience):  # a killed sweep's run may still be saving
        if job.identity:
            job = _make_room(job, folder, cls)
    pruner = Pruner(job)
    history = cls(job.env, **job.settings, output_dir=job.folder).learn([pruner] if job.bars else [])
    if history.attrs["status"] != "finished" and not pruner.has_pruned:
        return Ending("unfinished")
    if not job.keep_replay:
        _drop_replay(folder.checkpoints)
    return Ending(
        "finished", result=_result(job, folder, history) if job.identity else None, was_pruned=pruner.has_pruned
    )


def _make_room(job: Job, folder: RunFolder, cls: type) -> Job:
    """Keep the folder's run if it is this job's, or can be extended into it. Otherwise set it aside."""
    from spinup.config.plan import plan_run

    assert job.identity is not None
    marker = folder.path / "job.json"
    earlier = read_json_object(marker) if marker.exists() else None
    if earlier is not None and job.is_same_run(earlier):
        return job
    if earlier is not None and job.extends(earlier) and not (folder.checkpoints / "replay-dropped").exists():
        with contextlib.suppress(UsageError):  # its learning rate may have decayed
            longer = job.settings | {key: job.identity["settings"][key] for key in ("steps", "test_every")}
            plan_run(cls, job.env, longer | {"output_dir": job.folder})
            job, earlier = dataclasses.replace(job, settings=longer), None
    if earlier is not None:
        own = [
            folder.config,
            folder.progress,
            folder.policy,
            folder.best_policy,
            folder.checkpoints,
            folder.tensorboard,
            folder.tracking,
        ]
        print(f"The settings or the code have changed. The earlier run moves to {set_aside([*own, marker])}")
    write_atomically(marker, json.dumps(job.identity))
    return job


def _drop_replay(checkpoints: Path) -> None:
    from spinup.runs.checkpoints import Checkpoints

    Checkpoints(checkpoints).drop_replay()


def _result(job: Job, folder: RunFolder, history: Any) -> dict[str, Any]:
    record = read_json_object(folder.config)
    curve = {
        name: [
            None if value != value else value if isinstance(value, int) else float(f"{value:.7g}")
            for value in history[name].tolist()
        ]
        for name in CURVE_COLUMNS
        if name in history
    }
    return Result(
        run_name=folder.path.name,
        method=job.method,
        env=env_label(job.env),
        seed=record["seed"],
        **(job.identity or {}),
        versions=record["versions"],
        hardware=record["hardware"],
        commit=_commit(),
        wall_seconds=history["Time"].iloc[-1],
        curve=curve,
    ).model_dump()


def _commit() -> str | None:
    """Of spinup itself, if it runs from a checkout."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            commit, changes = (
                subprocess.run(["git", *words], cwd=root, capture_output=True, text=True, check=True).stdout.strip()
                for words in (["rev-parse", "--short=12", "HEAD"], ["status", "--porcelain", "spinup"])
            )
            return commit + "-dirty" * bool(changes)
    return None


if __name__ == "__main__":
    main()
