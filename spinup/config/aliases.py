"""Other spellings of settings, such as Spinning Up's."""

from collections.abc import Mapping
from typing import Any

import psutil

from spinup.errors import UsageError
from spinup.naming import flatten

ALIASES = {"hid": "hidden_sizes", "act": "activation", "dt": "datestamp", "env_name": "env"}
_RENAMED = ALIASES | {
    "ac_kwargs:hidden_sizes": "hidden_sizes",
    "ac_kwargs:activation": "activation",
    "cpu": "num_cpu",
    "logger_kwargs:output_dir": "output_dir",
    "logger_kwargs:exp_name": "exp_name",
}


def our_settings(flags: Mapping[str, Any], on_policy: bool) -> dict[str, Any]:
    """`flags` may name groups either way: {"a:b": 1} or {"a": {"b": 1}}."""
    settings: dict[str, Any] = {}
    for name, value in flatten(flags):
        ours = _RENAMED.get(name, name)
        if ours.startswith("ac_kwargs"):
            raise UsageError(f"--{name}: the built-in networks take ac_kwargs:hidden_sizes and ac_kwargs:activation.")
        if ours in settings:
            raise UsageError(f"--{name} sets {ours}, which is given twice.")
        settings[ours] = value
    if (count := settings.pop("num_cpu", 1)) != 1 or count is True:
        if not on_policy:
            raise UsageError(
                "--cpu is for vpg, trpo and ppo, as in Spinning Up. Use --num_envs, --env_workers or --threads."
            )
        if "num_envs" in settings:
            raise UsageError("--cpu sets --num_envs and --env_workers; give one or the others.")
        count = psutil.cpu_count(logical=False) or 1 if count == "auto" else count
        settings = {"env_workers": count} | settings | {"num_envs": count}
    return settings
