"""`--help` for an algorithm, made from its Config."""

import inspect
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator

from spinup.buffers.plan import WRAPPERS, plan_replay
from spinup.config.aliases import ALIASES
from spinup.config.presets import preset_names
from spinup.config.roles import STOPPING, WATCHING
from spinup.config.schema import ReplayConfig, RunConfig, uses_replay
from spinup.core.algorithm import Algorithm
from spinup.settings import Settings

_FOOTER = f"""Several values make a grid (--seed 0 1 2), and --workers N runs N of its runs at a time.
Presets: {", ".join(preset_names())}. Defaults are shown before the preset.
The same command again continues a run that was stopped."""


def algorithm_help(command: str, cls: type[Algorithm], replay: str | None) -> str:
    fields, off_policy = cls.Config.model_fields, uses_replay(cls.Config)
    shared = (ReplayConfig if off_policy else RunConfig).model_fields
    sections = {
        cls.__name__: [name for name in fields if name not in shared],
        "Learning": [name for name in RunConfig.model_fields if name not in STOPPING + WATCHING],
        "Replay": [name for name in shared if name not in RunConfig.model_fields],
        "When to stop": list(STOPPING),
        "Watching and running": list(WATCHING),
    }
    about = inspect.getdoc(sys.modules[cls.__module__]) or cls.__doc__ or cls.__name__
    lines = [f"usage: python -m spinup.run {command} --env ID [flags]\n", about]
    for title, names in sections.items():
        lines += [f"\n{title}", *_flag_lines(cls.Config, names)] if names else []
    if off_policy:
        own = [type(wrapper) for wrapper in plan_replay(replay).wrappers] if replay else []
        for wrapper in dict.fromkeys([*WRAPPERS.values(), *own]):
            lines.append(f"\nWith {wrapper.name} in --replay ({wrapper.__name__})")
            lines += _flag_lines(wrapper.Config, wrapper.Config.model_fields, f"{wrapper.name}:")
    return "\n".join([*lines, "", _FOOTER])


def _flag_lines(config: type[Settings], names: Iterable[str], prefix: str = "") -> Iterator[str]:
    width = min(max(shutil.get_terminal_size().columns, 70), 120)
    for name in names:
        spellings = [name, *(alias for alias, full in ALIASES.items() if full == name != "env" and not prefix)]
        description, default = description_of(config, name), default_of(config, name)
        flag = "  " + ", ".join(f"--{prefix}{each}" for each in spellings)
        text = f"{description} ({default})".strip() if default else description
        yield textwrap.fill(text, width, initial_indent=f"{flag:<26} ", subsequent_indent=" " * 27) or flag


def description_of(config: type[Settings], name: str) -> str:
    """A subclass that changes only the default keeps its parent's description."""
    fields = [cls.model_fields.get(name) for cls in config.__mro__ if issubclass(cls, Settings)]
    return next((field.description for field in fields if field and field.description), "")


def default_of(config: type[Settings], name: str) -> str:
    if (field := config.model_fields[name]).is_required():
        return "required"
    if (default := field.get_default(call_default_factory=True)) is None or default == {}:
        return ""
    return str(list(default)).replace(" ", "") if isinstance(default, tuple) else str(default).lower()
