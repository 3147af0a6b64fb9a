"""The process of one job. Its task comes as a line of JSON on standard input; its ending goes to a file."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from spinup.analysis.results import CURVE_COLUMNS, Result
from spinup.errors import EXIT_UNFINISHED, SpinupError, describe
from spinup.experiments.job import Ending, Job
from spinup.runs.files import read_json_object, write_atomically
from spinup.runs.folder import RunFolder


def main() -> None:
    task = json.loads(sys.stdin.readline())
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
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


def _stop_when_input_closes() -> None:
    """The parent holds our input open until it dies, or wants us to stop."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    threading.Event().wait(60)  # time to save; a stuck environment gets no more
    os._exit(EXIT_UNFINISHED)


def _train(job: Job, patience: float) -> Ending:
    from spinup.algos import find_algorithm
    from spinup.runs.checkpoints import Checkpoints

    folder = RunFolder(job.folder)
    with folder.locked(patience):  # a killed sweep's run may still be saving
        marker = folder.path / "job.json"
        if job.identity and marker.exists() and not job.is_same_run(read_json_object(marker)):
            folder.clear()
        if job.identity and not folder.config.exists():
            write_atomically(marker, json.dumps(job.identity))
    history = find_algorithm(job.algorithm)(job.env, **job.settings, output_dir=job.folder).learn()
    if history.attrs["status"] != "finished":
        return Ending("unfinished")
    if not job.keep_replay:
        Checkpoints(folder.checkpoints).drop_replay()
    return Ending("finished", result=_result(job, folder, history) if job.identity else None)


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
        env=job.env,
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
