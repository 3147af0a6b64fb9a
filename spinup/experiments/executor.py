"""Run jobs here or on a cluster, under one progress display, until they end or we are told to stop."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from spinup.core.process import StopSignals
from spinup.errors import EXIT_FAILED, EXIT_UNFINISHED, warn
from spinup.experiments.cluster import run_on_cluster
from spinup.experiments.job import Ending, Job
from spinup.experiments.local import run_locally
from spinup.machine import usable_cores


def execute(
    jobs: Sequence[Job], workers: int | None = None, scheduler: str | None = None, max_time: float | None = None
) -> Iterator[tuple[Job, Ending]]:
    """`workers` defaults to as many as the cores allow."""
    if not jobs:
        return
    cores_each = max(
        int(job.settings.get("threads", 1)) + max(int(job.settings.get("env_workers", 0)) - 1, 0) for job in jobs
    )
    workers = min(workers or max(usable_cores() // cores_each, 1), len(jobs))
    if not scheduler and workers * cores_each > usable_cores() and workers > 1:
        warn(
            f"{workers} runs at a time want {workers * cores_each} cores, and there are {usable_cores()}. "
            "Lower --workers."
        )
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    began, steps_ended = time.monotonic(), 0
    with (
        StopSignals() as signals,
        Progress(
            *columns, console=console, transient=True, speed_estimate_period=600, disable=not console.is_terminal
        ) as bar,
    ):
        task = bar.add_task(f"0 of {len(jobs)} runs", total=sum(job.steps for job in jobs))

        def should_stop() -> bool:
            return bool(signals.received or (max_time and time.monotonic() - began > max_time))

        if scheduler:
            endings = run_on_cluster(jobs, scheduler, should_stop)
        else:
            endings = run_locally(
                jobs, workers, should_stop, lambda steps: bar.update(task, completed=steps_ended + steps)
            )
        for count, (job, ending) in enumerate(endings, start=1):
            steps_ended += job.steps
            bar.update(task, completed=steps_ended, description=f"{count} of {len(jobs)} runs")
            console.print(f"[{count}/{len(jobs)}] {ending.status}: {Path(job.folder)} {ending.error}".rstrip())
            yield job, ending


def conclude(failed: Sequence[str], unfinished: int, commands: Sequence[str] = ()) -> int:
    """Say what is left, and give the exit status. Unfinished comes first, so that a batch job is queued again."""
    if failed:
        print(f"{len(failed)} failed:", *(f"  {line}" for line in failed), sep="\n")
    if unfinished:
        how = "Run the same command again to go on."
        if commands:
            how = "\n  ".join(["This command starts afresh. Go on with each run by itself:", *commands])
        print(f"{unfinished} not finished. {how}")
    return EXIT_UNFINISHED if unfinished else EXIT_FAILED if failed else 0
