"""A study file: one method, one environment, and the settings to search, in TOML."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictInt, ValidationError

from spinup.algos import find_algorithm
from spinup.errors import UsageError, did_you_mean
from spinup.experiments.suite import Cell, Figures, Method, Name, Strict, Suite, cells_of, check_value
from spinup.experiments.sweep import plan
from spinup.naming import flatten
from spinup.text_files import read_toml
from spinup.tuning.spaces import Range, Space, default_space, extremes

FIRST_TRIAL_SEED = 1000


class StudyFile(Strict):
    algorithm: Annotated[str, Field(min_length=1)]
    env: Name
    trials: int = Field(default=30, ge=1, le=10_000)
    finalists: int = Field(default=3, ge=1, le=20)
    seeds: list[Annotated[StrictInt, Field(ge=0, lt=FIRST_TRIAL_SEED)]] = Field([0, 1, 2, 3, 4], min_length=2)
    value: str = "Performance"
    last: int = Field(default=3, ge=1)
    prune: bool = True
    settings: dict[str, Any] = {}
    space: dict[str, Any] = {}
    keep_default_space: bool = False


class Study:
    """A file that has been read, and checked against its method."""

    def __init__(self, path: Path, allow_code: bool) -> None:
        self.path, self._allow_code, self.file = path, allow_code, _read(path)
        check_value(self.file.value, f"{path}: value")
        self.fixed = dict(flatten(self.file.settings))
        own = dict(_space_entries(self.file.space, path))
        if both := own.keys() & self.fixed.keys():
            raise UsageError(f"{path} has {min(both)} in both [settings] and [space]. Keep one.")
        if budget := own.keys() & {"steps", "epochs"}:
            raise UsageError(f"{path}: all trials need one budget. Move {min(budget)} to [settings].")
        self.defaults = self.cell("defaults", {})
        usual = (
            default_space(find_algorithm(self.defaults.algorithm)) if self.file.keep_default_space or not own else {}
        )
        self.space: Space = {name: values for name, values in usual.items() if name not in self.fixed} | own
        if not self.space:
            raise UsageError(f"{path} leaves nothing to search. Add ranges under [space].")
        if "epochs" in self.fixed and "steps_per_epoch" in self.space:
            raise UsageError(f"{path}: with steps_per_epoch searched, epochs is no fixed budget. Give steps instead.")
        self._check_runs(own)

    def cell(self, label: str, settings: dict[str, Any]) -> Cell:
        method = Method(algorithm=self.file.algorithm, label=label, settings=settings)
        suite = Suite(methods=[method], envs=[self.file.env], seeds=self.file.seeds, settings=self.file.settings)
        return cells_of(suite, self.path, self._allow_code)[0]

    def _check_runs(self, own: Space) -> None:
        """The defaults, and the ends of the user's ranges, are planned as runs."""
        cells = [
            self.cell(f"space.{name}", {name: value}) for name, values in own.items() for value in extremes(values)
        ]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            first, *_ = entries = plan([self.defaults, *cells], [0], Path(), Path(), False)
        for entry in (entry for entry in entries if entry.error):
            raise UsageError(f"{self.path}: {entry.job.method}: {entry.error}")
        assert first.job.identity is not None
        self._defaults_run = first.job
        if (
            "Test" in self.file.value.replace("success", "Test")
            and not first.job.identity["settings"]["num_test_episodes"]
        ):
            raise UsageError(f"{self.path}: {self.file.value} needs test episodes. Raise num_test_episodes.")

    @property
    def figures(self) -> Figures:
        return Figures(value=self.file.value, last=self.file.last)

    def identity(self) -> dict[str, Any]:
        """What its finished trials depend on."""
        space = {name: v.model_dump() if isinstance(v, Range) else v for name, v in self.space.items()}
        run = self._defaults_run.identity or {}
        # Those at their class's default are left out, since a later release may add more.
        usual = self._defaults_run.class_defaults
        settings = {name: value for name, value in run["settings"].items() if value != usual.get(name)}
        score = [self.file.value, self.file.last]
        return {"code": [run["algorithm"], run["revision"]], "settings": settings, "ranges": space, "scoring": score}


def _read(path: Path) -> StudyFile:
    try:
        file = StudyFile.model_validate(read_toml(path, "study"))
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] != "extra_forbidden":
            raise UsageError(f"{path}: {where}: {problem['msg']}.") from None
        hint = did_you_mean(where, StudyFile.model_fields) or " Settings go under [settings], and ranges under [space]."
        raise UsageError(f"{path}: there is no key {where}.{hint}") from None
    if len(set(file.seeds)) < len(file.seeds):
        raise UsageError(f"{path}: a seed is listed twice, and would count as two. Remove one.")
    return file


def _space_entries(table: dict[str, Any], path: Path, prefix: str = "") -> Iterator[tuple[str, Range | list[Any]]]:
    for key, values in table.items():
        if isinstance(values, list) and values:
            yield prefix + key, [each for at, each in enumerate(values) if each not in values[:at]]
        elif isinstance(values, dict) and values and all(isinstance(inner, list | dict) for inner in values.values()):
            yield from _space_entries(values, path, f"{prefix}{key}:")
        else:
            try:
                yield prefix + key, Range.model_validate(values)
            except ValidationError:
                raise UsageError(
                    f"{path}: space.{prefix}{key} should be a list of choices, or a range such as "
                    "{ low = 1e-4, high = 1e-2, log = true }, with low below high, and above 0 if log is true."
                ) from None
