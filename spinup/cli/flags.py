"""Training flags: `--name value...`, where several values make a grid. Nothing is passed to `eval`."""

import ast
import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from spinup.errors import UsageError
from spinup.experiments.grid import Axis

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_LONGEST_VALUE = 10_000


def parse_value(text: str) -> Any:
    """A number, bool, None, list, tuple or dict if the text spells one; otherwise the text."""
    if len(text) > _LONGEST_VALUE:
        raise UsageError(f"A value of {len(text):,} characters is over the limit of {_LONGEST_VALUE:,}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python's remarks on text that is not code
            node = ast.parse(text.strip(), mode="eval").body
        return text if isinstance(node, ast.Name | ast.Attribute) and text.lower() not in _WORDS else _literal(node)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return text


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name | ast.Attribute) and re.fullmatch(r"[\w.]+", name := ast.unparse(node)):
        return _WORDS.get(name.lower(), name)
    if isinstance(node, ast.List | ast.Tuple):
        return (list if isinstance(node, ast.List) else tuple)(map(_literal, node.elts))
    if isinstance(node, ast.Dict) and all(node.keys):
        return {str(_literal(key)): _literal(value) for key, value in zip(node.keys, node.values, strict=True) if key}
    if (
        isinstance(node, ast.Call)
        and ast.unparse(node.func) == "dict"
        and not node.args
        and all(k.arg for k in node.keywords)
    ):
        return {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    if isinstance(value := ast.literal_eval(node), int | float | str | None):
        return value
    raise ValueError("not a setting's kind of value")


def parse_flags(words: Sequence[str], text_flags: Collection[str] = ()) -> list[Axis]:
    """A flag in `text_flags` keeps its values as typed, so that `--exp_name 1e3` is not a number."""
    typed: list[tuple[str, list[str]]] = []
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            typed.append((name, [value] if equals else []))
        elif typed and not re.fullmatch(r"-[a-zA-Z]{1,2}", word):
            typed[-1][1].append(word)
        else:
            raise UsageError(f"Expected a flag such as --env or --seed, but found {word[:60]!r}.")
    axes: dict[str, Axis] = {}
    for spelled, texts in typed:
        if not (found := re.fullmatch(r"([\w-]+)((?::[\w-]+){0,8})(?:\[([\w-]*)\])?", spelled)):
            raise UsageError(f"--{spelled[:60]} is not a flag; write --name, --group:name or --name[short].")
        name = found[1].replace("-", "_") + found[2].replace("-", "_")
        if name in axes:
            raise UsageError(f"--{name} is given twice. For a grid, write its values after one flag.")
        values = [text if name in text_flags else parse_value(text) for text in texts] or [True]
        axes[name] = Axis(name, values, found[3])
    return list(axes.values())
