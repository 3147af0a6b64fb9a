"""A grid of flags, run by the same executor as a suite."""

import shlex
import time
import warnings
from typing import Any

from spinup.config.aliases import our_settings
from spinup.config.plan import plan_run
from spinup.config.roles import is_learning
from spinup.config.schema import uses_replay
from spinup.core.algorithm import Algorithm
from spinup.errors import UsageError
from spinup.experiments.executor import conclude, execute
from spinup.experiments.grid import Axis, variant_name, variants
from spinup.experiments.job import Job
from spinup.runs.folder import RunFolder

# Spinning Up makes a shorthand from the full name of the flag.
_SPINNING_UP_KEYS = {"hid": "ac_kwargs:hidden_sizes", "act": "ac_kwargs:activation", "env": "env_name"}


def run_grid(command: str, cls: type[Algorithm], axes: list[Axis], workers: int) -> int:
    axes = [Axis(_SPINNING_UP_KEYS.get(axis.key, axis.key), axis.values, axis.shorthand) for axis in axes]
    max_time, starts_afresh = None, False
    jobs: dict[str, Job] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("once")
        for variant in variants(axes):  # all are checked before any starts
            settings = our_settings(variant, on_policy=not uses_replay(cls.Config))
            env = str(settings.pop("env"))
            if "output_dir" in settings:
                raise UsageError("--output_dir holds one run. For a grid use --data_dir and --exp_name.")
            settings["exp_name"] = _name(cls, env, settings, axes, variant)
            run = plan_run(cls, env, settings)
            if (folder := str(run.folder.path)) in jobs:
                raise UsageError(f"Two runs of this grid would share {folder}. Drop the repeated value.")
            max_time = run.config.max_time
            starts_afresh |= run.config.overwrite or run.config.datestamp
            settings.pop("max_time", None)
            jobs[folder] = Job(command, env, settings, folder, run.config.steps)
    print(
        f"{len(jobs)} runs, {min(workers, len(jobs))} at a time. Each keeps what it prints in its output.log.",
        flush=True,
    )
    began = time.time()
    endings = list(execute(list(jobs.values()), workers, max_time=max_time))
    failed = [f"{job.folder}: {ending.error}" for job, ending in endings if ending.status == "failed"]
    statuses = {job.folder: ending.status for job, ending in endings}
    left = [job for job in jobs.values() if statuses.get(job.folder, "unfinished") == "unfinished"]
    return conclude(failed, len(left), [_command(job, began) for job in left] if starts_afresh else ())


def _command(job: Job, began: float) -> str:
    """What continues this run. If the grid never got to it, its folder may still hold the run to be overwritten."""
    config = RunFolder(job.folder).config
    has_started = config.exists() and config.stat().st_mtime >= began
    settings = job.settings | {"output_dir": job.folder}
    flags = {
        key: value
        for key, value in settings.items()
        if key != "datestamp" and (key, has_started) != ("overwrite", True)
    }
    words = [
        f"--{key}={value if isinstance(value, str) else repr(value).replace(', ', ',')}" for key, value in flags.items()
    ]
    return "python -m spinup.run " + shlex.join([job.algorithm, "--env", job.env, *words])


def _name(cls: type[Algorithm], env: str, settings: dict[str, Any], axes: list[Axis], variant: dict[str, Any]) -> str:
    """With --exp_name, Spinning Up's name. Without, the name that this run would have alone."""
    if "exp_name" in settings:
        return variant_name(settings["exp_name"], axes, variant)
    # That name leaves out what does not change learning, and spells flags in full.
    extra = [axis for axis in axes if axis.shorthand is not None or not is_learning(axis.key)]
    shortened = {name for axis in extra if axis.is_named for name in our_settings({axis.key: axis.values[0]}, True)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        run = plan_run(cls, env, settings | {"overwrite": True})
    return variant_name(run.default_name(leave_out=shortened), extra, variant)
