"""Named sets of settings, read from the TOML files in spinup/presets.

A file is a list of rules. Each rule that matches the algorithm and the environment applies, later ones on top.
"""

import re
import tomllib
from importlib import resources
from typing import Any

from spinup.errors import UsageError, did_you_mean

_FILES = resources.files("spinup") / "presets"


def preset_names() -> list[str]:
    return sorted(["none", *(file.name[:-5] for file in _FILES.iterdir() if file.name.endswith(".toml"))])


def _rules(name: str) -> list[dict[str, Any]]:
    preset = tomllib.loads((_FILES / f"{name}.toml").read_text(encoding="utf-8"))
    return (_rules(preset["extends"]) if "extends" in preset else []) + preset["rule"]


def preset_settings(name: str, algorithm: type, env_name: str, has_goals: bool) -> dict[str, Any]:
    if name == "none":
        return {}
    if name not in (names := preset_names()):
        raise UsageError(
            f"There is no preset {name[:40]!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}."
        )
    rules = _rules(name)
    # Rules name spinup's own classes, so a user's subclass gets the rules of what it extends.
    lineage = {cls.__name__ for cls in algorithm.__mro__ if cls.__module__.startswith("spinup.")}
    mine = [rule for rule in rules if lineage.intersection(rule["algorithms"])]
    if not mine and name != "auto":
        raise UsageError(f"The preset {name} has no settings for {algorithm.__name__}. Use auto or none.")
    settings: dict[str, Any] = {}
    for rule in mine:
        if re.fullmatch(rule.get("envs", ".*"), env_name) and rule.get("goals", has_goals) == has_goals:
            # TOML has no null.
            settings = merge(settings, {key: None if value == "None" else value for key, value in rule["set"].items()})
    return settings


def merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """`upper` laid over `lower`, reaching into groups."""
    merged = dict(lower)
    if "steps" in upper or "epochs" in upper:  # two spellings of one budget
        merged.pop("steps", None), merged.pop("epochs", None)
    for key, value in upper.items():
        both_groups = isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = lower[key] | value if both_groups else value
    return merged
