"""A preset of the user's own: a TOML file of settings, on top of the preset that it `extends`."""

from pathlib import Path
from typing import Any

from spinup.config.aliases import ALIASES
from spinup.config.roles import WATCHING
from spinup.errors import UsageError
from spinup.naming import flatten, nest
from spinup.text_files import read_toml

_MEASURING = ("num_test_episodes", "test_every")
_NOT_FOR_PRESETS = {*WATCHING, "env", "env_kwargs", "seed", "preset", "init_from", "wrappers", "real_robot"} - {
    *_MEASURING
}


def fits_a_preset(name: str) -> bool:
    return name.partition(":")[0] not in _NOT_FOR_PRESETS


def read_preset_file(path: Path) -> tuple[str, dict[str, Any]]:
    """What it extends, and its settings."""
    content = read_toml(path, "preset")
    extends = content.pop("extends", "auto")
    if not isinstance(extends, str):
        raise UsageError(f'{path}: extends should name a preset, such as "auto" or "none".')
    settings = {ALIASES.get(name, name): None if value == "None" else value for name, value in flatten(content)}
    if len(settings) < len(dict(flatten(content))):
        raise UsageError(f"{path} gives one setting under two names, such as hid and hidden_sizes. Keep one.")
    if taken := [name for name in settings if not fits_a_preset(name)]:
        raise UsageError(f"{path}: a preset cannot set {taken[0]}. Give it as a flag.")
    if ":" in str(settings.get("replay")):
        raise UsageError(f"{path}: a preset cannot name code to run. Give --replay as a flag.")
    try:
        return str(path.parent / extends) if extends.endswith(".toml") else extends, nest(settings)
    except ValueError as error:
        raise UsageError(f"{path}: {error}.") from None
