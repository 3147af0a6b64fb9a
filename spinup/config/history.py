"""Settings that are newer than some run folders, or than some users' classes."""

from annotationlib import Format, get_annotations
from typing import Any

from spinup.settings import Settings

# The value that an older run had in effect. A setting needs a line only if its default would change what that run does.
_BEFORE_THE_SETTING: dict[str, Any] = {"saturation_penalty": 0.0}

# A class from before these may have a setting of the same name, with its own meaning. The values turn ours off.
_NEWER_THAN_CLASSES: dict[str, Any] = {
    "wrappers": (), "preprocess": "none", "frame_stack": 1, "action_masks": "off", "reward_clip": None, "cnn": "auto",
    "lr_schedule": None, "demos": None, "demo_share": 0.25, "track": None, "log_info": (),
}  # fmt: skip


def taken_names(config: type[Settings]) -> list[str]:
    """The newer settings that a user's Config declares itself. They are that class's, and spinup leaves them alone."""
    own = [base for base in config.__mro__ if not base.__module__.startswith("spinup.")]
    declared = {name for base in own for name in get_annotations(base, format=Format.FORWARDREF)}
    return [name for name in _NEWER_THAN_CLASSES if name in declared]


def as_spinup_reads[S: Settings](config: S) -> S:
    taken = taken_names(type(config))
    return config.model_copy(update={name: _NEWER_THAN_CLASSES[name] for name in taken}) if taken else config


def earlier_values(config: type[Settings]) -> dict[str, Any]:
    return {name: value for name, value in _BEFORE_THE_SETTING.items() if name in config.model_fields}
