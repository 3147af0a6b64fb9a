"""usage: python -m spinup.run resume RUN [--algo FILE.py:Class] [--env ID] [--test_env ID] [--replay WORD] [flags]

Continues a run from its folder, with the settings in its config.json. Flags that leave the learning as it
is may change (--steps, --max_time, --test_every, ...). A run folder never imports code, so a class, wrapper
or environment module of your own is named again with --algo, --replay, --wrappers or --env.
"""

from typing import Any

from spinup.cli.flags import parse_flags
from spinup.cli.train import read_axes, train
from spinup.config.history import taken_names
from spinup.deploy.saved_run import saved_algorithm, saved_env
from spinup.envs.wrapping import saved_wrappers
from spinup.errors import UsageError
from spinup.runs.folder import RunFolder


def main(arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments:
        print(__doc__)
        return 0
    if not arguments or arguments[0].startswith("--"):
        raise UsageError("Name the run's folder first: resume data/NAME/NAME_s0")
    folder = RunFolder.find(arguments[0])
    saved = folder.read_config() or {}
    named = next((str(axis.values[0]) for axis in parse_flags(arguments[1:], ["algo"]) if axis.key == "algo"), None)
    cls = saved_algorithm(saved["algorithm"], named)
    flags = {}
    for axis in read_axes(cls, arguments[1:]):
        if len(axis.values) > 1 or axis.key in ("overwrite", "output_dir", "data_dir", "exp_name"):
            raise UsageError(f"resume continues one run where it lies, so --{axis.key} cannot be given like this.")
        flags[axis.key] = axis.values[0]
    flags.pop("algo", None)
    as_before: dict[str, Any] = {}
    if not any(key.startswith("env_kwargs") for key in flags) and isinstance(saved.get("env_kwargs"), dict):
        as_before["env_kwargs"] = saved["env_kwargs"]  # so that it is opened once, and as it was
    if saved.get("preprocess") == "grid":
        flags.setdefault("preprocess", "grid")
    if saved.get("wrappers") and "wrappers" not in taken_names(cls.Config):
        flags["wrappers"] = saved_wrappers(saved["wrappers"], flags.get("wrappers"))
    return train(cls, flags | {"env": saved_env(saved, flags.get("env")), "output_dir": str(folder.path)}, **as_before)
