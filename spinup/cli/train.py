"""Train one run, or a grid of them."""

from typing import Any

from spinup.algos import find_algorithm
from spinup.cli.flags import parse_flags
from spinup.cli.help import algorithm_help
from spinup.config.aliases import ALIASES, our_settings
from spinup.config.schema import uses_replay
from spinup.core.algorithm import Algorithm
from spinup.errors import EXIT_UNFINISHED, UsageError
from spinup.experiments.grid import Axis
from spinup.settings import accepts

_ONE_VALUE = ("exp_name", "data_dir", "output_dir", "datestamp", "dt", "num_cpu", "cpu", "workers", "max_time")


def main(command: str, arguments: list[str]) -> int:
    cls = find_algorithm(command)
    if arguments[:1] == ["help"] or "-h" in arguments or "--help" in arguments:
        replay = arguments[arguments.index("--replay") + 1] if "--replay" in arguments[:-1] else ""
        print(algorithm_help(command, cls, replay if ":" in replay else None))
        return 0
    axes = read_axes(cls, arguments)
    workers = next((axis.values[0] for axis in axes if axis.key == "workers"), 1)
    if type(workers) is not int or not 1 <= workers <= 1024:
        raise UsageError(f"--workers {workers}: should be a whole number from 1 to 1,024.")
    axes = [axis for axis in axes if axis.key != "workers"]
    if not any(axis.key in ("env", "env_name") for axis in axes):
        raise UsageError(f"Name an environment, as in: {command} --env HalfCheetah-v4")
    if any(len(axis.values) > 1 for axis in axes):
        from spinup.cli.grid import run_grid

        return run_grid(command, cls, axes, workers)
    return train(cls, {axis.key: axis.values[0] for axis in axes})


def read_axes(cls: type[Algorithm], arguments: list[str]) -> list[Axis]:
    texts = {
        name
        for name, field in cls.Config.model_fields.items()
        if accepts(field.annotation, str) and not any(accepts(field.annotation, kind) for kind in (int, float, bool))
    }
    axes = parse_flags(arguments, texts | {alias for alias, name in ALIASES.items() if name in texts})
    for axis in axes:
        if len(axis.values) > 1 and axis.key in _ONE_VALUE:
            raise UsageError(f"--{axis.key} takes one value, not {len(axis.values)}.")
        if (
            len(axis.values) > 1
            and axis.key.endswith(("hid", "hidden_sizes"))
            and all(type(v) is int for v in axis.values)
        ):
            sizes = ",".join(map(str, axis.values))
            raise UsageError(
                f"Several values make a grid. For one network write --{axis.key} [{sizes}], without spaces."
            )
    return axes


def train(cls: type[Algorithm], flags: dict[str, Any], **more: Any) -> int:
    settings = our_settings(flags, on_policy=not uses_replay(cls.Config))
    env = settings.pop("env")
    if not isinstance(env, str):
        raise UsageError("--env needs an id, such as HalfCheetah-v4.")
    if "test_env" in settings and not isinstance(settings["test_env"], str):
        raise UsageError("--test_env needs an id.")
    history = cls(env, **settings, **more).learn()
    return 0 if history.attrs["status"] == "finished" else EXIT_UNFINISHED
