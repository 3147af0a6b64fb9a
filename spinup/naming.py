"""Names of experiments and their folders."""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_LONGEST = 120
_SHORT_KEYS = {"hidden_sizes": "hid", "activation": "act"}


def slug(value: Any) -> str:
    """A value as part of a folder's name, spelled as Spinning Up does."""
    if isinstance(value, list | tuple):
        return "-".join(map(slug, value))
    name = re.sub(r"^(torch\.)?nn\.", "", str(getattr(value, "__name__", value)))  # an activation, typed as its class
    return re.sub(r"[^a-z0-9_-]", "-", name.lower())


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested groups as ("group:key", value) pairs."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}:")
        else:
            yield f"{prefix}{key}", value


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`. Raises ValueError if a name is both a value and a group."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *groups, key = name.split(":")
        place = nested
        for group in groups:
            if not isinstance(place.setdefault(group, {}), dict):
                raise ValueError(f"{group} is given both as a value and as a group")
            place[group] = place = dict(place[group])  # a copy, since the caller may own that dict
        if key in place:
            raise ValueError(f"{name} is given twice")
        place[key] = value
    return nested


def default_name(algorithm: str, env: str, settings: Mapping[str, Any]) -> str:
    """A name that differs whenever the settings do, whatever their order."""
    pairs = sorted(flatten(settings))
    parts = [slug(algorithm), slug(env), *(slug(_SHORT_KEYS.get(key, key)) + slug(value) for key, value in pairs)]
    name = "_".join(parts)
    # A slug keeps numbers apart, but not all texts.
    blurred = any(isinstance(value, str) and slug(value) != value.replace("+", "-") for _, value in pairs)
    if blurred or len(name) > _LONGEST:
        name = f"{name[: _LONGEST - 9]}_{hashlib.sha256(repr((parts, pairs)).encode()).hexdigest()[:8]}"
    return name


def run_path(data_dir: str | Path, exp_name: str, seed: int | None, datestamp: bool = False) -> Path:
    day, second = (time.strftime("%Y-%m-%d_"), time.strftime("%Y-%m-%d_%H-%M-%S-")) if datestamp else ("", "")
    experiment = Path(data_dir).expanduser() / f"{day}{exp_name}"
    return experiment if seed is None else experiment / f"{second}{exp_name}_s{seed}"
