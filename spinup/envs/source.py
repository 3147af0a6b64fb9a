"""Environments by id, factory or instance, and what can be read from one."""

import contextlib
import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym

from spinup.envs.preprocessing import Preprocessing, arguments_for, preprocess
from spinup.envs.registry import OLD_API, make_by_id, versions_of, why_it_failed
from spinup.envs.wrapping import WrapperLike, wrap
from spinup.errors import UsageError, describe, shown, warn
from spinup.imports import load_module

Env = gym.Env[Any, Any]
VectorEnv = gym.vector.VectorEnv[Any, Any, Any]
EnvLike = str | Callable[..., Env | VectorEnv] | Env | VectorEnv

STATEFUL = (
    "keeps statistics that no checkpoint or policy file holds, so evaluation, resuming and the saved policy will be "
    "off. Remove it; --normalize_obs keeps its own."
)


class EnvSource:
    """Makes the environments of a run. An instance is handed out as it is: it may be a real robot."""

    def __init__(
        self, env: EnvLike, kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[WrapperLike] = ()
    ) -> None:
        self._env, self.kwargs, self.wrappers = env, dict(kwargs or {}), list(wrappers)
        self.preprocessing: Preprocessing = "none"
        self.id = env if isinstance(env, str) else None  # a registered id, or file.py:function
        self.is_instance = isinstance(env, gym.Env | gym.vector.VectorEnv)
        if self.is_instance and self.kwargs:
            raise UsageError("env_kwargs cannot reach an environment that is already made: pass its id or a factory.")
        if not (self.id is not None or self.is_instance or callable(env)):
            raise _not_an_env(env)

    def factory(self) -> Callable[..., Any] | None:
        """The function or class that makes the environments, if they come from one."""
        if not isinstance(self._env, str):
            return None if isinstance(self._env, gym.Env | gym.vector.VectorEnv) else self._env
        where, _, name = self._env.rpartition(":")
        found = getattr(load_module(where), name, None) if where else None
        return found if callable(found) and not versions_of(name) else None

    @property
    def is_registered(self) -> bool:
        return self.id is not None and self.factory() is None

    def takes(self, argument: str) -> bool:
        """Whether a factory has a parameter of this name, which env_kwargs leaves open."""
        with contextlib.suppress(TypeError, ValueError):
            signature = inspect.signature(self.factory(), annotation_format=Format.FORWARDREF)  # type: ignore[arg-type]
            return argument not in self.kwargs and argument in signature.parameters
        return False

    def configure(self, config: Any) -> bool:
        """Take up a run's settings, which may be a preset's or its folder's. Returns whether any is new."""
        before = self.kwargs, self.preprocessing, len(self.wrappers)
        self.kwargs = self.kwargs if self.is_instance else config.env_kwargs
        self.preprocessing, self.wrappers = config.preprocess, self.wrappers or list(config.wrappers)
        return before != (self.kwargs, self.preprocessing, len(self.wrappers))

    def make(self, index: int = 0, render_mode: str | None = None) -> Env:
        env = self.make_any(index, render_mode)
        if not isinstance(env, gym.Env):
            self.close(env)
            raise _not_an_env(env)
        return env

    def make_any(self, index: int = 0, render_mode: str | None = None) -> Any:
        """A plain or a vector environment. A factory is told the `index` if it has a parameter `env_index`."""
        extra = {"render_mode": render_mode} if render_mode else {}
        if factory := self.factory():
            offered = extra | {"env_index": index}
            env = self._call(factory, {key: value for key, value in offered.items() if self.takes(key)})
            if render_mode and isinstance(env, gym.Env) and env.render_mode is None:
                env.unwrapped.render_mode = render_mode
        elif isinstance(self._env, str):
            env = make_by_id(self._env, arguments_for(self.preprocessing) | self.kwargs | extra)
        else:
            env = self._env
        if isinstance(env, gym.vector.VectorEnv) and (self.wrappers or self.preprocessing != "none"):
            self.close(env)
            raise UsageError(
                "--wrappers and --preprocess cannot reach inside a vector environment. Wrap its parts "
                "instead, and use --preprocess none."
            )
        return wrap(preprocess(env, self.preprocessing), self.wrappers)

    def _call(self, factory: Callable[..., Any], extra: dict[str, Any]) -> Any:
        try:
            env = factory(**self.kwargs, **extra)
        except Exception as error:
            if self.id is None:  # in Python, the traceback tells more
                raise
            raise UsageError(why_it_failed(self.id, self.kwargs, error)) from error
        if not isinstance(env, gym.Env | gym.vector.VectorEnv):
            raise _not_an_env(env)
        return env

    def close(self, env: Env | VectorEnv) -> None:
        """Close what this source made; an instance stays its owner's."""
        if not self.is_instance:
            try:
                env.close()
            except Exception as error:
                warn(f"The environment's close() raised {describe(error)}.")


def env_name(env: Env) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


def env_attribute(env: Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def plain_id(env: Env) -> str | None:
    """The id from which `gym.make` gives exactly this environment, if there is one."""
    if env.unwrapped.spec is None or (registered := gym.registry.get(env.unwrapped.spec.id)) is None:
        return None
    same_arguments = repr(env.unwrapped.spec.kwargs | {"render_mode": 0}) == repr(
        registered.kwargs | {"render_mode": 0}
    )
    is_plain = same_arguments and time_limit(env) == registered.max_episode_steps and not added_wrappers(env)
    return registered.id if is_plain else None


def added_wrappers(env: Env) -> list[str]:
    """The wrappers beyond those that `gym.make` puts on."""
    names = (type(wrapper).__name__ for wrapper in wrappers_of(env))
    return [name for name in names if name not in ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")]


def wrappers_of(env: Env) -> Iterator[gym.Wrapper[Any, Any, Any, Any]]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def time_limit(env: Env) -> int | None:
    limits = [w._max_episode_steps for w in wrappers_of(env) if isinstance(w, gym.wrappers.TimeLimit)]
    return min(limits, default=None)


def stateful_wrapper_warning(env: Env) -> str | None:
    for wrapper in wrappers_of(env):
        if isinstance(wrapper, gym.wrappers.NormalizeObservation | gym.wrappers.NormalizeReward):
            return f"{type(wrapper).__name__} {STATEFUL}"
    return None


def _not_an_env(value: Any) -> UsageError:
    if isinstance(value, gym.vector.VectorEnv):
        return UsageError("This needs one plain environment, not a vector environment. Name an id or a factory of one.")
    if hasattr(value, "step") and hasattr(value, "reset"):
        return UsageError(f"{type(value).__name__} is not a gymnasium.Env. {OLD_API}")
    return UsageError(f"Expected an environment id, a factory or a gymnasium.Env, but got {shown(value)}.")
