"""Run jobs on this machine, one process each."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from spinup.errors import EXIT_UNFINISHED
from spinup.experiments.job import Ending, Job
from spinup.runs.files import writing

_THREAD_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class JobProcess:
    """`patience` is how many seconds it waits for another process to leave the run folder; -1 is for ever."""

    def __init__(self, job: Job, patience: float = 90) -> None:
        self.job = job
        self._scratch = tempfile.TemporaryDirectory(prefix="spinup-")
        self._ending, self._output = Path(self._scratch.name, "ending.json"), Path(job.folder, "output.log")
        self._stop = Path(self._scratch.name, "stop")
        threads = dict.fromkeys(_THREAD_POOLS, str(job.settings.get("threads", 1)))
        search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), _package_home()]))
        with writing(self._output):
            self._output.parent.mkdir(parents=True, exist_ok=True)
            with self._output.open("ab") as output:
                # Its own session, so that Ctrl-C reaches only us, and we stop it in order.
                self._process = subprocess.Popen(
                    [sys.executable, "-m", "spinup.experiments.child"],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    env=os.environ | threads | {"PYTHONPATH": search_path},
                    start_new_session=True,
                )
        task = {"job": dataclasses.asdict(job), "ending": str(self._ending), "stop": str(self._stop)}
        assert self._process.stdin is not None
        with self._process.stdin as pipe:
            pipe.write(json.dumps(task | {"parent": os.getpid(), "patience": patience}).encode() + b"\n")

    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask_to_stop(self) -> None:
        """It then saves, or is ended after a minute if it is stuck."""
        self._stop.touch()

    def steps_done(self) -> int:
        """From the second cell of the log's last whole line."""
        with (
            contextlib.suppress(OSError, ValueError, IndexError),
            Path(self.job.folder, "progress.txt").open("rb") as log,
        ):
            log.seek(max(os.fstat(log.fileno()).st_size - 8192, 0))
            return int(log.read().split(b"\n")[-2].split(b"\t")[1])
        return 0

    def wait(self) -> Ending:
        status = self._process.wait()
        with self._scratch:
            with contextlib.suppress(OSError, ValueError):
                return Ending(**json.loads(self._ending.read_text()))
            if status in (-signal.SIGTERM, EXIT_UNFINISHED):  # before it had begun to train, or stuck
                return Ending("unfinished")
            return Ending(
                "failed", f"Its process died with status {status}; see {self._output}.", was_killed=status < 0
            )


def _package_home() -> str | None:
    """Where spinup lies if it runs from a checkout, which a child in another folder would not find."""
    home = Path(__file__).parents[2]
    return str(home) if (home / "pyproject.toml").exists() else None


def run_locally(
    jobs: Sequence[Job], workers: int, should_stop: Callable[[], bool], watch: Callable[[int], None]
) -> Iterator[tuple[Job, Ending]]:
    """Yields jobs as they end. Once `should_stop`, running ones are checkpointed, and no more start."""
    waiting, running = list(reversed(jobs)), list[JobProcess]()
    try:
        while (waiting or running) and not should_stop():
            while waiting and len(running) < workers:
                running.append(JobProcess(waiting.pop()))
            time.sleep(0.1)
            for process in [process for process in running if not process.is_running()]:
                running.remove(process)
                yield process.job, process.wait()
            watch(sum(process.steps_done() for process in running))
    finally:
        for process in running:
            process.ask_to_stop()
        endings = [(process.job, process.wait()) for process in running]
    yield from endings
