"""Environments by id, factory or instance, with a useful message when one cannot be made."""

import contextlib
import importlib
import inspect
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import get_env_id, parse_env_id

from spinup.envs.preprocessing import Preprocessing, arguments_for, preprocess
from spinup.envs.wrapping import WrapperLike, wrap
from spinup.errors import UsageError, describe, did_you_mean, shown, warn
from spinup.extras import require
from spinup.imports import load_module

Env = gym.Env[Any, Any]
VectorEnv = gym.vector.VectorEnv[Any, Any, Any]
EnvLike = str | Callable[..., Env | VectorEnv] | Env | VectorEnv

OLD_API = (
    "Port it to Gymnasium: subclass gymnasium.Env, use gymnasium.spaces, let reset(*, seed=None, options=None) "
    "return (obs, info), and let step return (obs, reward, terminated, truncated, info)."
)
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
        return found if callable(found) and not _versions(name) else None

    def takes(self, argument: str) -> bool:
        """Whether a factory has a parameter of this name, which env_kwargs leaves open."""
        with contextlib.suppress(TypeError, ValueError):
            return argument not in self.kwargs and argument in inspect.signature(self.factory()).parameters  # type: ignore[arg-type]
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
            env = _make_by_id(self._env, arguments_for(self.preprocessing) | self.kwargs | extra)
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
            raise UsageError(_why_it_failed(self.id, self.kwargs, error)) from error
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


def wrappers_of(env: Env) -> Iterator["gym.Wrapper[Any, Any, Any, Any]"]:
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


def _make_by_id(full_id: str, kwargs: dict[str, Any]) -> Env:
    module, _, env_id = full_id.rpartition(":")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # "out of date" notices for ids that the user chose on purpose
        if env_id.startswith("ALE/") or "NoFrameskip-v" in env_id:
            _register_atari()
        if env_id not in gym.registry:
            with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ImportError):
                importlib.import_module("gymnasium_robotics")  # it prints a notice about Adroit
        if env_id not in gym.registry and not any(each.rpartition("-v")[0] == env_id for each in _versions(env_id)):
            if module and env_id.isidentifier():
                raise UsageError(
                    f"{module} has no function named {env_id}.{did_you_mean(env_id, vars(load_module(module)))}"
                )
            raise UsageError(f"There is no environment {env_id[:80]!r}.{_suggestion(env_id)}")
        try:  # without a version, it takes the newest
            return gym.make(env_id, **{"disable_env_checker": True, **kwargs})
        except Exception as error:
            raise UsageError(_why_it_failed(env_id, kwargs, error)) from error


def _register_atari() -> None:
    require("atari", "An Atari game")
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or each game prints a banner


def _versions(env_id: str) -> list[str]:
    """The registered ids of the same task, oldest first."""
    try:
        namespace, name, _ = parse_env_id(env_id.removeprefix("Roboschool"))
    except gym.error.Error:
        return []
    same = [s for s in gym.registry.values() if s.namespace == namespace and s.name.lower() == name.lower()]
    return [get_env_id(s.namespace, s.name, s.version) for s in sorted(same, key=lambda s: s.version or 0)]


def _suggestion(env_id: str) -> str:
    if env_id.startswith("MinAtar/") and not _versions("MinAtar/Breakout"):
        return " Name a file that calls minatar.gym.register_envs(), as in file.py:MinAtar/Breakout-v0."
    if versions := _versions(env_id):
        return f" Did you mean {_usable(versions)}?"
    return did_you_mean(env_id, gym.registry) + " If your own module registers it, write module:Id-v0."


def _usable(versions: list[str]) -> str:
    # MuJoCo tasks below v4 need the retired mujoco-py; v4 is what most published scores use.
    # Pusher-v4 needs a MuJoCo older than 3.
    recent = [env_id for env_id in versions if env_id.endswith(("-v4", "-v5")) and env_id != "Pusher-v4"]
    return " or ".join(recent or versions[-1:])


def _why_it_failed(env_id: str, kwargs: dict[str, Any], error: Exception) -> str:
    text, versions = str(error).lower(), _versions(env_id)
    if "box2d" in text:
        return f"{env_id} needs Box2D: pip install box2d pygame-ce"
    if any(name in text for name in ("mujoco_py", "mujoco-py", "v2 and v3")) and versions[-1:] != [env_id]:
        return f"{env_id} needs the retired mujoco-py. Use {_usable(versions)}; scores differ a little by version."
    if "mujoco<3" in text and versions[-1:] != [env_id]:
        return f"{env_id} needs a MuJoCo older than 3. Use {versions[-1]}."
    if "must inherit from the gymnasium.env" in text or "incompatible with class" in text:
        return f"{env_id} is not a gymnasium.Env. {OLD_API}"
    if isinstance(error, AssertionError) and env_id.startswith(("Fetch", "Hand")):
        return f'{env_id} does not start on mujoco 3.12 or newer: pip install "mujoco<3.12"'
    return f"Cannot make {env_id}: {describe(error)}" + (" Check --env_kwargs." if kwargs else "")
