"""Run jobs on the workers of a Dask scheduler. They need spinup installed, but share no disk with us."""

import contextlib
import dataclasses
import hashlib
import importlib.util
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spinup.errors import UsageError, describe, warn
from spinup.experiments.job import Ending, Job
from spinup.experiments.local import JobProcess
from spinup.experiments.shelf import set_aside
from spinup.runs.files import write_atomically
from spinup.runs.folder import RunFolder

SECONDS_WITHOUT_WORKERS = 600
_RETURNED = ("progress.txt", "config.json", "job.json", "policy.safetensors", "best_policy.safetensors")


def user_files(job: Job) -> list[str]:
    """The Python files that a job names as its algorithm, environment or wrappers, and its preset's file."""
    settings = job.settings
    references = [job.algorithm, job.env, *str(settings.get("replay", "")).split("+"), *settings.get("wrappers", ())]
    files = [found[1] for reference in references if (found := re.fullmatch(r"(.+\.py):[-\w/.]+", reference.strip()))]
    return files + [preset for preset in [str(settings.get("preset"))] if preset.endswith(".toml")]


def _moved(job: Job, name: str, copy: str) -> Job:
    def moved(value: Any) -> Any:
        return value.replace(name, copy) if isinstance(value, str) else [*map(moved, value)]

    named = {key: moved(job.settings[key]) for key in ("replay", "wrappers", "preset") if key in job.settings}
    return dataclasses.replace(job, algorithm=moved(job.algorithm), env=moved(job.env), settings=job.settings | named)


def run_on_cluster(jobs: Sequence[Job], address: str, should_stop: Callable[[], bool]) -> Iterator[tuple[Job, Ending]]:
    if importlib.util.find_spec("distributed") is None:
        raise UsageError('--scheduler needs the cluster extra: pip install "dask[distributed]"')
    from distributed import Client

    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address} ({describe(error)}). Start one with: dask scheduler"
        ) from None
    with client:
        if not client.nthreads():
            warn(
                "The scheduler has no workers yet, so the sweep waits. Start one with: "
                f"dask worker {address} --nthreads 1"
            )
        pending = {
            client.submit(
                _work, job, {name: Path(name).read_bytes() for name in user_files(job)}, pure=False, priority=-place
            ): job
            for place, job in enumerate(jobs)
        }
        last_worker_seen = None
        while pending and not should_stop():
            time.sleep(0.2)
            with contextlib.suppress(OSError, RuntimeError):  # the scheduler may be gone
                last_worker_seen = time.monotonic() if client.nthreads() else last_worker_seen
            if last_worker_seen and time.monotonic() - last_worker_seen > SECONDS_WITHOUT_WORKERS:
                warn("The scheduler's workers have gone, as at the end of their walltime. Start new ones.")
                return
            for future in [future for future in pending if future.done()]:
                job = pending.pop(future)
                try:
                    ending = Ending("unfinished") if future.cancelled() else future.result()  # the scheduler is gone
                except Exception as error:
                    ending = Ending("failed", describe(error))
                _keep_files(RunFolder(job.folder), ending.files)
                yield job, ending


def _keep_files(folder: RunFolder, files: dict[str, bytes]) -> None:
    """On a shared disk they are here already, with their checkpoint. Anything else here is an older attempt."""
    returned = {folder.path / name: content for name, content in files.items() if name in _RETURNED}
    if not all(path.is_file() and path.read_bytes() == content for path, content in returned.items()):
        if folder.config.exists() or folder.progress.exists():
            set_aside([folder.checkpoints, *(folder.path / name for name in _RETURNED)])
        for path, content in returned.items():
            write_atomically(path, content)


def _work(job: Job, sources: dict[str, bytes]) -> Ending:
    """Runs on a worker. A relative run folder lies under the worker's own working directory."""
    for name, content in sources.items():
        if not (Path(name).is_file() and Path(name).read_bytes() == content):
            copy = Path(job.folder, "code", hashlib.sha256(content).hexdigest()[:12], Path(name).name)
            write_atomically(copy, content)
            job = _moved(job, name, str(copy))
    # An earlier sweep's task may still be training here; when it is done, so are we.
    ending = JobProcess(job, patience=-1).wait()
    paths = [Path(job.folder, name) for name in _RETURNED] if ending.status == "finished" else []
    return dataclasses.replace(ending, files={path.name: path.read_bytes() for path in paths if path.exists()})
