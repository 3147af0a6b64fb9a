"""The `wrappers` setting: Gymnasium wrappers by name, or as objects."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym

from spinup.errors import UsageError, describe, shown
from spinup.imports import load_callable
from spinup.settings import listed

WrapperLike = str | Callable[[Any], Any]
_GYMNASIUM = "gymnasium.wrappers"


def wrapper_name(wrapper: WrapperLike) -> str:
    """As config.json holds it."""
    if isinstance(wrapper, str):
        if ":" not in wrapper:
            example = f"{_GYMNASIUM}:{wrapper}" if hasattr(gym.wrappers, wrapper) else "file.py:Class"
            raise ValueError(f"should name each wrapper with its module or file, as in {example}")
        return wrapper
    if not callable(wrapper):
        raise ValueError(f"takes classes, functions and names such as file.py:Class, not {shown(wrapper)}")
    inner = getattr(wrapper, "func", wrapper)  # of a functools.partial
    name = getattr(inner, "__name__", type(inner).__name__)
    return f"{_GYMNASIUM if getattr(gym.wrappers, name, None) is wrapper else inner.__module__}:{name}"


def names_own_code(name: str) -> bool:
    module, _, attribute = name.rpartition(":")
    return not (module == _GYMNASIUM and attribute in gym.wrappers.__all__)


def same_wrappers(first: Sequence[str], second: Sequence[str]) -> bool:
    """Wherever their files lie."""
    return [name.rpartition(":")[2] for name in first] == [name.rpartition(":")[2] for name in second]


def saved_wrappers(saved: Sequence[str], named: Any) -> list[WrapperLike]:
    """The wrappers of a run that is opened again. The user's own must be `named` again."""
    if named is not None:
        return listed(named)
    if any(map(names_own_code, saved)):
        raise UsageError(
            "This run has environment wrappers of your own, and a run folder never imports code. "
            f"Name them again: --wrappers [{','.join(saved)}], or wrappers= in Python."
        )
    return list(saved)


def wrap(env: Any, wrappers: Sequence[WrapperLike]) -> Any:
    """The first is innermost."""
    for wrapper in wrappers:
        try:
            name = wrapper_name(wrapper)
        except ValueError as error:
            raise UsageError(f"--wrappers {error}.") from None
        make = load_callable(wrapper) if isinstance(wrapper, str) else wrapper
        try:
            env = make(env)
        except Exception as error:
            raise UsageError(
                f"The wrapper {name} raised {describe(error)}. It is called with the environment "
                "alone; to give it arguments, name a function of your own that adds them."
            ) from error
        if not isinstance(env, gym.Env | gym.vector.VectorEnv):
            raise UsageError(f"The wrapper {name} returned {shown(env)}, not an environment.")
    return env
