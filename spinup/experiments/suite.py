"""A suite file: methods x environments x seeds x settings, in TOML."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from spinup.analysis.curves import columns_for
from spinup.analysis.results import CURVE_COLUMNS
from spinup.envs.wrapping import names_own_code
from spinup.errors import UsageError, did_you_mean
from spinup.experiments.grid import Axis, check_size, variants
from spinup.naming import flatten, printable
from spinup.settings import listed
from spinup.text_files import read_toml

_NOT_FOR_SUITES = (
    "seed",
    "env",
    "env_name",
    "test_env",
    "exp_name",
    "data_dir",
    "output_dir",
    "datestamp",
    "dt",
    "overwrite",
    "max_time",
    "logger_kwargs",
)

Name = Annotated[str, Field(min_length=1, max_length=100)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Method(Strict):
    algorithm: Annotated[str, Field(min_length=1)]
    label: Name | None = None
    envs: list[Name] | None = None
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}


class Figures(Strict):
    value: str = "Performance"
    thresholds: list[float] = []
    window: int = Field(default=1, ge=1)
    last: int = Field(default=1, ge=1)
    smooth: int = Field(default=1, ge=1)
    each_run: bool = False


class Suite(Strict):
    methods: list[Annotated[Method, BeforeValidator(lambda m: {"algorithm": m} if isinstance(m, str) else m)]] = Field(
        min_length=1
    )
    envs: list[Name] = []
    seeds: list[Annotated[StrictInt, Field(ge=0, lt=2**63)]] = Field([0], min_length=1)
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}
    env_settings: dict[str, dict[str, Any]] = {}
    report: Figures = Figures()


@dataclass(frozen=True)
class Cell:
    """One method on one environment; its runs differ only in their seeds."""

    label: str
    algorithm: str
    env: str
    settings: dict[str, Any]


def read_suite(path: Path) -> Suite:
    try:
        suite = Suite.model_validate(read_toml(path, "suite"))
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] != "extra_forbidden":
            raise UsageError(f"{path}: {where}: {problem['msg']}.") from None
        tables: dict[Any, type[BaseModel]] = {"methods": Method, "report": Figures}
        known = tables.get(problem["loc"][0], Suite).model_fields
        hint = did_you_mean(str(problem["loc"][-1]), known) or " Settings go under [settings]."
        raise UsageError(f"{path}: there is no key {where}.{hint}") from None
    if len(set(suite.seeds)) < len(suite.seeds):
        raise UsageError(f"{path}: a seed is listed twice, and would count as two. Remove one.")
    check_value(suite.report.value, f"{path}: report.value")
    return suite


def check_value(value: str, where: str) -> None:
    if not set(columns_for(value)) & set(CURVE_COLUMNS):
        kept = ["Performance", "success", *CURVE_COLUMNS]
        raise UsageError(
            f"{where} {value[:60]!r} is not kept in results.{did_you_mean(value, kept)} Choose from {', '.join(kept)}."
        )


def cells_of(suite: Suite, path: Path, allow_code: bool) -> list[Cell]:
    cells: dict[tuple[str, str], Cell] = {}
    for cell in _expand(suite, path):
        if (cell.label, cell.env) in cells:
            raise UsageError(f"{path} has {cell.label} on {cell.env} twice. Give one of the methods its own label.")
        cells[cell.label, cell.env] = cell
        check_size(len(cells) * len(suite.seeds))
        if taken := [key for key in cell.settings if key.partition(":")[0] in _NOT_FOR_SUITES]:
            raise UsageError(
                f"{path}: a suite cannot set {taken[0]}; the sweep does. Use seeds, envs, label, or the sweep's flags."
            )
        own_wrappers = filter(names_own_code, map(str, listed(cell.settings.get("wrappers"))))
        if not allow_code and (
            named := [
                t for t in (cell.algorithm, cell.env, str(cell.settings.get("replay")), *own_wrappers) if ":" in t
            ]
        ):
            raise UsageError(f"{path} names code to run: {named[0]}. If you trust it, add --allow_code.")
    if unused := [env for env in suite.env_settings if _beside(path, env) not in {each for _, each in cells}]:
        raise UsageError(f"{path} has env_settings for {min(unused)}, which no method runs on.")
    return list(cells.values())


def _expand(suite: Suite, path: Path) -> Iterator[Cell]:
    for method in suite.methods:
        if not (envs := method.envs or suite.envs):
            raise UsageError(
                f'{path}: {method.algorithm} has no environments. Add envs = ["HalfCheetah-v4"] at the top.'
            )
        grid = dict(flatten(suite.grid)) | dict(flatten(method.grid))
        if bad := [key for key, values in grid.items() if not (isinstance(values, list) and values)]:
            raise UsageError(f"{path}: grid.{bad[0]} should be a list of values.")
        name = (
            method.algorithm.rpartition(":")[2]
            if ":" in method.algorithm
            else _TITLES.get(method.algorithm.lower(), method.algorithm.upper())
        )
        if name == "SOP" and not any("replay" in layer for layer in (suite.settings, method.settings, grid)):
            name = "SOP+ERE"
        for variant in variants([Axis(key, values) for key, values in grid.items()]):
            label = " ".join([method.label or name, *(f"{key}={value}" for key, value in variant.items())])
            for env in envs:
                layers = suite.settings, suite.env_settings.get(env, {}), method.settings, variant
                settings = {
                    key: None if value == "None" else value for layer in layers for key, value in flatten(layer)
                }
                yield Cell(
                    printable(label),
                    _beside(path, method.algorithm),
                    _beside(path, env),
                    _with_files_beside(path, settings),
                )


_TITLES = {"crossq": "CrossQ", "recurrent_ppo": "RecurrentPPO"}


def _with_files_beside(suite: Path, settings: dict[str, Any]) -> dict[str, Any]:
    found = dict(settings)
    if isinstance(replay := settings.get("replay"), str):
        found["replay"] = "+".join(_beside(suite, part) for part in replay.split("+"))
    if "wrappers" in settings:
        found["wrappers"] = [_beside(suite, str(name)) for name in listed(settings["wrappers"])]
    if isinstance(preset := settings.get("preset"), str) and preset.endswith(".toml"):
        found["preset"] = str(suite.parent / preset)
    if isinstance(demos := settings.get("demos"), str) and os.path.isdir(suite.parent / demos):  # or else it is an id
        found["demos"] = str(suite.parent / demos)
    return found


def _beside(suite: Path, reference: str) -> str:
    """A file that a suite names is looked for from the suite's own folder."""
    return str(suite.parent / reference.strip()) if ".py:" in reference else reference
