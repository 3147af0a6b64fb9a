"""Environments by id, factory or instance, with a useful message when one cannot be made."""

import contextlib
import importlib
import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import get_env_id, parse_env_id

from spinup.errors import UsageError, describe, did_you_mean, shown, warn
from spinup.imports import import_module

Env = gym.Env[Any, Any]
EnvLike = str | Callable[..., Env] | Env

OLD_API = (
    "Port it to Gymnasium: subclass gymnasium.Env, use gymnasium.spaces, let reset(*, seed=None, options=None) "
    "return (obs, info), and let step return (obs, reward, terminated, truncated, info)."
)


class EnvSource:
    """Makes the environments of a run. An instance is handed out as it is: it may be a real robot."""

    def __init__(self, env: EnvLike, kwargs: Mapping[str, Any] | None = None) -> None:
        self._env, self.kwargs = env, dict(kwargs or {})
        self.id = env if isinstance(env, str) else None
        self.is_instance = isinstance(env, gym.Env)
        if self.is_instance and self.kwargs:
            raise UsageError("env_kwargs cannot reach an environment that is already made: pass its id or a factory.")
        if not (self.id is not None or self.is_instance or callable(env)):
            raise _not_an_env(env)

    def make(self, **extra: Any) -> Env:
        if isinstance(self._env, gym.Env):
            return self._env
        if isinstance(self._env, str):
            return _make_by_id(self._env, self.kwargs | extra)
        env = self._env(**self.kwargs)
        if not isinstance(env, gym.Env):
            raise _not_an_env(env)
        return env

    def close(self, env: Env) -> None:
        """Close what this source made; an instance stays its owner's."""
        if not self.is_instance:
            try:
                env.close()
            except Exception as error:
                warn(f"The environment's close() raised {describe(error)}.")


def env_name(env: Env) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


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
            return (
                f"{type(wrapper).__name__} keeps statistics that no checkpoint or policy file holds, so evaluation, "
                "resuming and the saved policy will be off. Remove it; --normalize_obs keeps its own."
            )
    return None


def _not_an_env(value: Any) -> UsageError:
    if isinstance(value, gym.vector.VectorEnv):
        return UsageError("Vector environments are not taken: pass an id or a factory of one, and set num_envs.")
    if hasattr(value, "step") and hasattr(value, "reset"):
        return UsageError(f"{type(value).__name__} is not a gymnasium.Env. {OLD_API}")
    return UsageError(f"Expected an environment id, a factory or a gymnasium.Env, but got {shown(value)}.")


def _make_by_id(full_id: str, kwargs: dict[str, Any]) -> Env:
    module, _, env_id = full_id.rpartition(":")
    if module.endswith(".py"):
        name = module.removesuffix(".py").replace("/", ".")
        raise UsageError(f"An environment is named with its module, not its file: write {name}:{env_id}")
    if module:
        try:
            import_module(module)
        except Exception as error:
            raise UsageError(f"Cannot import {module} for {full_id}: {describe(error)}") from error
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # "out of date" notices for ids that the user chose on purpose
        if env_id not in gym.registry:
            with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ImportError):
                importlib.import_module("gymnasium_robotics")  # it prints a notice about Adroit
        if env_id not in gym.registry and not any(each.rpartition("-v")[0] == env_id for each in _versions(env_id)):
            raise UsageError(f"There is no environment {env_id[:80]!r}.{_suggestion(env_id)}")
        try:  # without a version, it takes the newest
            return gym.make(env_id, **{"disable_env_checker": True, **kwargs})
        except Exception as error:
            raise UsageError(_why_it_failed(env_id, kwargs, error)) from error


def _versions(env_id: str) -> list[str]:
    """The registered ids of the same task, oldest first."""
    try:
        namespace, name, _ = parse_env_id(env_id.removeprefix("Roboschool"))
    except gym.error.Error:
        return []
    same = [s for s in gym.registry.values() if s.namespace == namespace and s.name.lower() == name.lower()]
    return [get_env_id(s.namespace, s.name, s.version) for s in sorted(same, key=lambda s: s.version or 0)]


def _suggestion(env_id: str) -> str:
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
        return f'{env_id} needs Box2D: pip install "gymnasium[box2d]"'
    if any(name in text for name in ("mujoco_py", "mujoco-py", "v2 and v3")) and versions[-1:] != [env_id]:
        return f"{env_id} needs the retired mujoco-py. Use {_usable(versions)}; scores differ a little by version."
    if "mujoco<3" in text and versions[-1:] != [env_id]:
        return f"{env_id} needs a MuJoCo older than 3. Use {versions[-1]}."
    if "must inherit from the gymnasium.env" in text or "incompatible with class" in text:
        return f"{env_id} is not a gymnasium.Env. {OLD_API}"
    if isinstance(error, AssertionError) and env_id.startswith(("Fetch", "Hand")):
        return f'{env_id} does not start on mujoco 3.12 or newer: pip install "mujoco<3.12"'
    return f"Cannot make {env_id}: {describe(error)}" + (" Check --env_kwargs." if kwargs else "")
