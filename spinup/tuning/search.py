"""Running a study: its trials, a few at a time, and then the best of them on fresh seeds."""

import dataclasses
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from spinup.analysis.curves import columns_for
from spinup.analysis.results import Result
from spinup.errors import UsageError
from spinup.experiments.job import Ending, Job
from spinup.experiments.sweep import Entry, plan
from spinup.tuning.spaces import settings_from
from spinup.tuning.study import FIRST_TRIAL_SEED, Study
from spinup.tuning.trials import Trial, Trials

_MOST_KILLS = 3  # then it is probably the settings that run out of memory
Execute = Callable[[Sequence[Job]], Iterator[tuple[Job, Ending]]]


def search(study: Study, trials: Trials, home: Path, at_once: int, execute: Execute) -> bool:
    """Returns whether all trials have ended. Each has a seed of its own, so that no setting is fitted to one."""
    while True:
        wave = [trial for trial in trials.all if trial.state == "begun"]
        wave += [trials.propose() for _ in range(min(at_once - len(wave), study.file.trials - len(trials.all)))]
        if not wave:
            return True
        jobs = {}
        for trial in wave:
            try:
                jobs[trial.number] = _job(study, trials, trial, home)
            except UsageError as error:  # settings that do not go together
                _note_ending(study, trials, trial, Ending("failed", str(error)))
        by_folder = {jobs[trial.number].folder: trial for trial in wave if trial.number in jobs}
        for job, ending in execute(list(jobs.values())):
            _note_ending(study, trials, by_folder[job.folder], ending)
        if any(trial.state == "begun" for trial in wave):
            return False


def _job(study: Study, trials: Trials, trial: Trial, home: Path) -> Job:
    cell = study.cell(label_of(trial), settings_from(trial.params))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        [entry] = plan([cell], [FIRST_TRIAL_SEED + trial.number], home / "trials", home, keep_replay=False)
    if entry.error:
        raise UsageError(entry.error)
    bars = trials.bars(entry.job.steps) if study.file.prune else []
    return dataclasses.replace(entry.job, value=study.file.value, bars=bars)


def _note_ending(study: Study, trials: Trials, trial: Trial, ending: Ending) -> None:
    trial.kills += ending.was_killed
    if ending.status == "unfinished" or (ending.was_killed and trial.kills < _MOST_KILLS):
        return trials.save(trial)
    trial.curve = curve_of(Result(**ending.result), study.file.value) if ending.result else []
    if ending.result and not trial.curve:
        raise UsageError(f"{study.path}: the runs do not log {study.file.value}. Choose another value.")
    if trial.curve:
        trial.state, trial.score = "pruned" if ending.was_pruned else "finished", score_of(trial.curve, study)
    else:
        trial.state, trial.error = "failed", ending.error
    trials.save(trial)
    print(f"Trial {trial.number + 1} of {study.file.trials}: {trial.state}. {trial.error}".rstrip(), flush=True)


def curve_of(result: Result, value: str) -> list[tuple[float, float]]:
    values = next((result.curve[name] for name in columns_for(value) if name in result.curve), [])
    pairs = zip(result.curve["TotalEnvInteracts"], values, strict=False)
    return [(x, y) for x, y in pairs if x is not None and y is not None]


def score_of(curve: list[tuple[float, float]], study: Study) -> float:
    last = curve[-study.file.last :]
    return sum(value for _, value in last) / len(last)


def label_of(trial: Trial) -> str:
    return f"trial {trial.number + 1}"


def rerun(study: Study, finalists: Sequence[Trial], home: Path, execute: Execute) -> list[Entry]:
    """The defaults and the finalists, on the study's seeds."""
    cells = [study.defaults, *(study.cell(label_of(trial), settings_from(trial.params)) for trial in finalists)]
    entries = plan(cells, study.file.seeds, home / "finals", home / "results", keep_replay=False)
    due = {entry.job.folder: entry for entry in entries if entry.state() not in ("finished", "failed")}
    for job, ending in execute([entry.job for entry in due.values()]):
        due[job.folder].error = ending.error
        if ending.result:
            Result(**ending.result).write(due[job.folder].result_path)
    return entries
