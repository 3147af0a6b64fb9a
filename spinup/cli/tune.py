"""Search for settings, then test the best on fresh seeds beside the defaults. Run again, it does what is left."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spinup.cli.parser import Parser, whole_number
from spinup.errors import TrainingError, UsageError
from spinup.extras import require

if TYPE_CHECKING:
    from spinup.experiments.job import Ending, Job


def main(arguments: list[str]) -> int:
    parser = Parser("tune", __doc__)
    parser.add_argument("study", type=Path, help="a .toml file")
    parser.add_argument("--workers", type=whole_number(1, 1024), help="trials at a time; default: one for each core")
    parser.add_executor_options("STUDY")
    options = parser.read(arguments)
    require("tune", "tune")
    from spinup.experiments.executor import conclude, execute
    from spinup.experiments.shelf import home_of
    from spinup.machine import usable_cores
    from spinup.runs.folder import RunFolder
    from spinup.tuning.outcome import report
    from spinup.tuning.search import rerun, search
    from spinup.tuning.study import Study
    from spinup.tuning.trials import Trials

    study, began = Study(options.study, options.allow_code), time.monotonic()
    if options.scheduler and not options.workers:
        raise UsageError("With --scheduler, add --workers: the number of trials to run at a time.")

    def run(jobs: Sequence[Job]) -> Iterator[tuple[Job, Ending]]:
        left = options.max_time and options.max_time - (time.monotonic() - began)
        return iter(()) if options.max_time and left <= 0 else execute(jobs, options.workers, options.scheduler, left)

    home = home_of(options.study, options.data_dir, claim=True)
    with RunFolder(home).locked():
        trials = Trials(home, study.space, study.identity())
        ended = sum(trial.state != "begun" for trial in trials.all)
        print(f"Searching {', '.join(study.space)}, in {home}. {ended} of {study.file.trials} trials have ended.")
        if not search(study, trials, home, options.workers or usable_cores(), run):
            return conclude([], study.file.trials - sum(trial.state != "begun" for trial in trials.all))
        if not (finalists := trials.best(study.file.finalists)):
            raise TrainingError(f"No trial finished. The last failed with: {trials.all[-1].error}")
        print(f"Running the defaults and the best {len(finalists)} on the seeds {study.file.seeds}.", flush=True)
        entries = rerun(study, finalists, home, run)
        if unfinished := sum(entry.state() not in ("finished", "failed") for entry in entries):
            return conclude([], unfinished)
        report(study, trials, entries, options.out or home / "report")
    return 0
