"""Spinning Up's `ExperimentGrid`, `call_experiment` and `setup_logger_kwargs`. Runs take place in this process."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from spinup.envs.source import Env, EnvSource
from spinup.errors import UsageError
from spinup.experiments import grid
from spinup.naming import nest, run_path

# Spinning Up forks before it calls the function, which never sees num_cpu. Ours read it from here.
experiment_cpus: ContextVar[int | str] = ContextVar("experiment_cpus", default=1)


@dataclass(frozen=True)
class EnvById:
    """An `env_fn` that still knows its id, so that the run folder can name it."""

    id: str

    def __call__(self) -> Env:
        return EnvSource(self.id).make()


def setup_logger_kwargs(
    exp_name: str, seed: int | None = None, data_dir: str | None = None, datestamp: bool = False
) -> dict[str, str]:
    if not exp_name.strip(". ") or set(exp_name) & set("/\\\0"):
        raise UsageError(
            f"The experiment's name {exp_name!r} should be a plain name without slashes; data_dir sets the place."
        )
    return {"output_dir": str(run_path(data_dir or "data", exp_name, seed, datestamp)), "exp_name": exp_name}


def call_experiment(
    exp_name: str,
    thunk: Callable[..., Any],
    seed: int = 0,
    num_cpu: int | str = 1,
    data_dir: str | None = None,
    datestamp: bool = False,
    **kwargs: Any,
) -> None:
    if "logger_kwargs" not in kwargs:
        kwargs["logger_kwargs"] = setup_logger_kwargs(exp_name, seed, data_dir, datestamp)
    if "env_name" in kwargs:
        kwargs["env_fn"] = EnvById(kwargs.pop("env_name"))
    token = experiment_cpus.set(num_cpu)
    try:
        thunk(seed=seed, **kwargs)
    finally:
        experiment_cpus.reset(token)


class ExperimentGrid:
    def __init__(self, name: str = "") -> None:
        self._name, self._axes = name, list[grid.Axis]()

    def name(self, _name: str) -> None:
        self._name = _name

    def add(self, key: str, vals: Any, shorthand: str | None = None, in_name: bool = False) -> None:
        """A list is several values; anything else, a tuple too, is one."""
        if any(axis.key == key for axis in self._axes):
            raise UsageError(f"{key} is in the grid already. Add it once, with a list of values.")
        self._axes.append(grid.Axis(key, vals if isinstance(vals, list) else [vals], shorthand, in_name))

    def variants(self) -> list[dict[str, Any]]:
        return [nest(variant) for variant in grid.variants(self._axes)]

    def variant_name(self, variant: dict[str, Any]) -> str:
        def value_of(key: str) -> Any:
            found: Any = variant
            for part in [key] if key in variant else key.split(":"):
                found = found[part]
            return found

        return grid.variant_name(self._name, self._axes, {a.key: value_of(a.key) for a in self._axes if a.is_named})

    def print(self) -> None:
        print(f"ExperimentGrid [{self._name}] runs over:")
        for axis in self._axes:
            print(f"  {axis.key}: {', '.join(str(getattr(value, '__name__', value)) for value in axis.values)}")
        print(f"Variants, counting seeds: {len(self.variants())}")

    def run(
        self,
        thunk: Callable[..., Any] | str,
        num_cpu: int | str = 1,
        data_dir: str | None = None,
        datestamp: bool = False,
    ) -> None:
        """`thunk` is a function, or the key in the grid whose values are functions."""
        self.print()
        for variant in self.variants():
            name = self.variant_name(variant) or "experiment"
            function = variant.pop(thunk) if isinstance(thunk, str) else thunk
            shared: dict[str, Any] = {"num_cpu": num_cpu, "data_dir": data_dir, "datestamp": datestamp}
            call_experiment(name, function, **shared | variant)
