"""Text and TOML files, as editors really save them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from spinup.errors import UsageError
from spinup.naming import depth

_LARGEST_TOML, _DEEPEST_TOML = 2**20, 10
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+){30}""")


def decode(raw: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(raw or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    return re.sub("(?<!\0)\0(?!\0)", "", text)  # UTF-16 without its mark leaves a NUL beside each character


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    """`kind` says what the file is, for messages."""
    too_deep = UsageError(f"{path} nests deeper than the limit of {_DEEPEST_TOML} levels.")
    try:
        if path.stat().st_size > _LARGEST_TOML:
            raise UsageError(f"{path} is over the limit of 1 MB for a {kind}.")
        text = decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
        if _LONG_KEY.search(text):  # tomllib takes quadratic time and memory for one
            raise too_deep
        content = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        curly = " It has curly quotes; use straight ones." if set(text) & set("\u201c\u201d\u2018\u2019") else ""
        raise UsageError(f"{path} is not valid TOML: {error}.{curly}") from None
    if depth(content) > _DEEPEST_TOML:
        raise too_deep
    return content
