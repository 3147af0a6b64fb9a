"""A study's trials, one small file each, and what Optuna makes of them."""

import json
import statistics
import warnings
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from spinup.errors import UsageError
from spinup.experiments.shelf import set_aside
from spinup.runs.files import read_json_object, write_atomically
from spinup.tuning.spaces import Space, distributions

_RANDOM_TRIALS = 8
_TRIALS_BEFORE_PRUNING = 4
_PRUNING_POINTS = (1 / 3, 1 / 2, 2 / 3)  # as shares of the budget


class Trial(BaseModel):
    number: int
    params: dict[str, Any]  # as Optuna has them
    state: Literal["begun", "finished", "pruned", "failed"] = "begun"
    curve: list[tuple[float, float]] = []  # steps and value
    score: float | None = None
    error: str = ""
    kills: int = 0


class Trials:
    """The files are all there is: each proposal comes from a new Optuna study that is told of them."""

    def __init__(self, folder: Path, space: Space, identity: dict[str, Any]) -> None:
        self._folder, self._distributions = folder / "trials", distributions(space)
        marker = folder / "study.json"
        self.all = sorted(map(_read, self._folder.glob("trial-*.json")), key=lambda trial: trial.number)
        earlier = read_json_object(marker) if marker.exists() else identity
        if changed := [key for key, value in earlier.items() if identity.get(key) != value]:
            if any(trial.score is not None for trial in self.all):
                raise UsageError(
                    f"The trials in {folder} were run with other {changed[0]}. Undo that change, give the study file "
                    "another name, or use another --data_dir."
                )
            if self._folder.exists():  # none has a score, so the study starts again
                set_aside([self._folder])
            self.all = []
        write_atomically(marker, json.dumps(identity))

    def save(self, trial: Trial) -> None:
        write_atomically(self._folder / f"trial-{trial.number:04d}.json", trial.model_dump_json())

    def propose(self) -> Trial:
        import optuna

        number = self.all[-1].number + 1 if self.all else 0
        sampler = optuna.samplers.TPESampler(seed=number, n_startup_trials=_RANDOM_TRIALS)
        self.all.append(Trial(number=number, params=self._study(sampler).ask(self._distributions).params))
        self.save(self.all[-1])
        return self.all[-1]

    def _study(self, sampler: Any = None) -> Any:
        """A trial that failed counts as the worst, so that the search leaves such settings."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        worst = min((trial.score for trial in self.all if trial.score is not None), default=0.0)
        for trial in self.all:
            if trial.state != "begun":
                value = worst if trial.score is None else trial.score
                study.add_trial(
                    optuna.trial.create_trial(params=trial.params, distributions=self._distributions, value=value)
                )
        return study

    def best(self, count: int) -> list[Trial]:
        finished = [trial for trial in self.all if trial.state == "finished"]
        return sorted(finished, key=lambda trial: -(trial.score or 0))[:count]

    def bars(self, budget: int) -> list[tuple[float, float]]:
        """The median rule: by these steps a trial's best value must be the finished trials' median, or more."""
        curves, bars = [trial.curve for trial in self.all if trial.state == "finished"], []
        for steps in (budget * share for share in _PRUNING_POINTS):
            bests = [max(values) for curve in curves if (values := [y for x, y in curve if x <= steps])]
            if len(bests) >= _TRIALS_BEFORE_PRUNING:
                bars.append((steps, statistics.median(bests)))
        return bars

    def importances(self) -> dict[str, float]:
        """How much each setting tells the better trials from the rest. They add up to 1."""
        from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

        if len({trial.score for trial in self.all} - {None}) < 2:
            return {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it is experimental
            return get_param_importances(self._study(), evaluator=PedAnovaImportanceEvaluator(target_quantile=0.25))


def _read(path: Path) -> Trial:
    try:
        return Trial.model_validate(read_json_object(path))
    except ValidationError:
        raise UsageError(f"{path} is not a whole trial. Delete it, and tune again.") from None
