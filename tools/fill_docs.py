"""Copy code and the reference from the source into the manual, so that its pages also read as plain Markdown.

python tools/fill_docs.py

It rewrites what stands between `<!-- code FILE [NAME] -->` or `<!-- reference NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import spinup
from spinup.algos import ALGORITHMS
from spinup.buffers.plan import WRAPPERS
from spinup.cli.help import default_of, description_of
from spinup.config.roles import STOPPING, WATCHING
from spinup.config.schema import ReplayConfig, RunConfig

ROOT = Path(__file__).resolve().parents[1]
MARKED = re.compile(r"(<!-- (code|reference) ([^\n]*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def code(file: str, name: str = "") -> str:
    """The whole file, or the function that `Class.function` names."""
    source = (ROOT / file).read_text(encoding="utf-8")
    if name:
        node: Any = ast.parse(source)
        for part in name.split("."):
            node = next(child for child in node.body if getattr(child, "name", None) == part)
        source = textwrap.dedent("\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno]))
    return f"```{'toml' if file.endswith('.toml') else 'python'}\n# {file}\n{source.strip()}\n```"


def settings_table(config: Any, names: Iterable[str], prefix: str = "") -> str:
    rows = [f"| `--{prefix}{name}` | {default_of(config, name)} | {description_of(config, name)} |" for name in names]
    return "\n".join(["| Flag | Default | Meaning |", "|---|---|---|", *rows])


def settings() -> Iterator[str]:
    shared = RunConfig.model_fields
    groups = {
        "Learning": (RunConfig, [name for name in shared if name not in STOPPING + WATCHING]),
        "When to stop": (RunConfig, STOPPING),
        "Watching and running": (RunConfig, WATCHING),
        "Off-policy methods": (ReplayConfig, [name for name in ReplayConfig.model_fields if name not in shared]),
    }
    for title, (config, names) in groups.items():
        yield f"## {title}\n\n{settings_table(config, names)}"
    for cls in ALGORITHMS.values():
        base = (ReplayConfig if issubclass(cls, spinup.OffPolicy) else RunConfig).model_fields
        own = [
            name for name, f in cls.Config.model_fields.items() if name not in base or f.default != base[name].default
        ]
        yield f"## {cls.__name__}\n\n{settings_table(cls.Config, own)}"
    for name, wrapper in WRAPPERS.items():
        yield f"## With {name} in the replay"
        yield settings_table(wrapper.Config, wrapper.Config.model_fields, f"{name}:")


def signature(function: Any) -> str:
    bare = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in bare.parameters.values() if p.name != "self"]
    return str(bare.replace(parameters=parameters, return_annotation=bare.empty))


def entry(name: str, value: Any) -> str:
    is_class, about = isinstance(value, type), inspect.cleandoc(value.__doc__ or "")
    call = signature(value.__init__ if is_class else value) if not is_class or "__init__" in vars(value) else ""
    lines = [f"### {name}", f"`{name}{call}`" if call else "", about]
    members = vars(value).items() if is_class and name not in [cls.__name__ for cls in ALGORITHMS.values()] else ()
    methods = [
        f"- `{key}{signature(member)}`: {' '.join(member.__doc__.split())}"
        for key, member in members
        if inspect.isfunction(member) and member.__doc__ and not key.startswith("_")
    ]
    return "\n\n".join(filter(None, [*lines, "\n".join(methods)]))


def python() -> Iterator[str]:
    for module in spinup, spinup.nets, spinup.buffers:
        yield f"## {module.__name__}"
        names = [name for name in module.__all__ if module is spinup or name not in spinup.__all__]
        yield from (entry(name, getattr(module, name)) for name in names)


def filled(page: str) -> str:
    def text(found: re.Match[str]) -> str:
        body = (
            code(*found[3].split())
            if found[2] == "code"
            else "\n\n".join({"settings": settings, "python": python}[found[3]]())
        )
        return f"{found[1]}{body}\n{found[4]}"

    return MARKED.sub(text, page)


if __name__ == "__main__":
    for path in ROOT.glob("docs/**/*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
