"""Named sets of settings, read from the TOML files in spinup/presets.

A file is a list of rules. Each rule that matches the algorithm and the environment applies, later ones on top.
"""

import re
import tomllib
from importlib import resources
from typing import Any, NamedTuple

from spinup.buffers.plan import WRAPPERS, plan_replay, split_word
from spinup.config.preset_file import read_preset_file
from spinup.errors import UsageError, did_you_mean
from spinup.naming import user_path

_FILES = resources.files("spinup") / "presets"


class Task(NamedTuple):
    """What a rule may ask of the environment."""

    name: str
    title: str  # in folders and messages: the name, or that of the function that the command line named
    has_goals: bool
    is_by_id: bool  # and so can be made many times
    image_side: int = 0  # the shorter side of its largest image

    def matches(self, rule: dict[str, Any]) -> bool:
        wanted = rule.get("goals", self.has_goals), rule.get("by_id", self.is_by_id)
        if self.image_side < rule.get("min_image_side", 0):
            return False
        return wanted == (self.has_goals, self.is_by_id) and bool(re.fullmatch(rule.get("envs", ".*"), self.name))


def preset_names() -> list[str]:
    return sorted(["none", *(file.name[:-5] for file in _FILES.iterdir() if file.name.endswith(".toml"))])


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_FILES / f"{name}.toml").read_text(encoding="utf-8"))


def _rules(name: str) -> list[dict[str, Any]]:
    preset = _read(name)
    return (_rules(preset["extends"]) if "extends" in preset else []) + preset["rule"]


def preset_settings(name: str, algorithm: type[Any], task: Task, depth: int = 0) -> dict[str, Any]:
    if name == "none":
        return {}
    if name.endswith(".toml"):
        return _file_settings(name, algorithm, task, depth)
    if name not in (names := preset_names()):
        raise UsageError(
            f"There is no preset {name[:40]!r}.{did_you_mean(name, names)} "
            f"Choose from {', '.join(names)}, or name a .toml file."
        )
    rules = _rules(name)
    # Rules name spinup's own classes, so a user's subclass gets the rules of what it extends.
    lineage = {cls.__name__ for cls in algorithm.__mro__ if cls.__module__.startswith("spinup.")}
    mine = [rule for rule in rules if lineage & {*rule["algorithms"]} and lineage.isdisjoint(rule.get("but_not", ()))]
    if not mine and name != "auto":
        raise UsageError(f"The preset {name} has no settings for {algorithm.__name__}. Use auto or none.")
    settings: dict[str, Any] = {}
    for rule in mine:
        if task.matches(rule):
            # TOML has no null.
            settings = merge(settings, {key: None if value == "None" else value for key, value in rule["set"].items()})
    if "replay" in settings and _read(name).get("keeps_own_replay"):
        own = algorithm.Config.model_fields["replay"].default
        if isinstance(own, str):
            settings["replay"] = "+".join(dict.fromkeys(split_word(f"{settings['replay']}+{own}")))
        else:  # a wrapper class goes round the preset's
            settings["replay"] = own(plan_replay(settings["replay"]).outermost)
    return settings


def _file_settings(name: str, algorithm: type[Any], task: Task, depth: int) -> dict[str, Any]:
    if depth > 10:
        raise UsageError(f"The preset {name} extends itself, or a chain of over ten files.")
    extends, own = read_preset_file(user_path(name))
    for key in own.keys() - algorithm.Config.model_fields.keys() - WRAPPERS.keys():
        hint = did_you_mean(key, algorithm.Config.model_fields) or " Remove it."
        raise UsageError(f"{name} sets {key[:60]}, which {algorithm.__name__} does not have.{hint}")
    return merge(preset_settings(extends, algorithm, task, depth + 1), own)


def merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """`upper` laid over `lower`, reaching into groups."""
    merged = dict(lower)
    if "steps" in upper or "epochs" in upper:  # two spellings of one budget
        merged.pop("steps", None), merged.pop("epochs", None)
    for key, value in upper.items():
        both_groups = isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = lower[key] | value if both_groups else value
    return merged
