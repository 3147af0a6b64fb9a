"""Names of experiments and their folders."""

import hashlib
import re
import time
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from spinup.errors import UsageError

DEEPEST = 20  # levels of a setting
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
    if prefix.count(":") > DEEPEST:
        raise UsageError(f"--{prefix.partition(':')[0]} nests deeper than the limit of {DEEPEST} levels.")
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


def depth(value: Any, limit: int = DEEPEST + 1) -> int:
    """The levels of dicts and lists in `value`, counted up to `limit`."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return 1 + max(depth(item, limit - 1) for item in inner) if limit and inner else 0


def printable(text: str) -> str:
    """A label without control characters, or the stray bytes of a name in another encoding."""
    return "".join(
        "\N{REPLACEMENT CHARACTER}" if unicodedata.category(c) in ("Cc", "Cs") and c not in "\t\n" else c for c in text
    )


def user_path(path: str | Path) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise UsageError(
            f"{path}: there is no such user. For a folder in your home, write ~/{str(path)[1:]}."
        ) from None


def run_path(data_dir: str | Path, exp_name: str, seed: int | None, datestamp: bool = False) -> Path:
    day, second = (time.strftime("%Y-%m-%d_"), time.strftime("%Y-%m-%d_%H-%M-%S-")) if datestamp else ("", "")
    experiment = user_path(data_dir) / f"{day}{exp_name}"
    return experiment if seed is None else experiment / f"{second}{exp_name}_s{seed}"


def env_label(reference: str) -> str:
    """An environment as results name it: without the place of the file that defines it."""
    return reference.rpartition(".py:")[2]
