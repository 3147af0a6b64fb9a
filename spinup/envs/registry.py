"""Making an environment from its id, with a useful message when that fails."""

import contextlib
import importlib
import io
import warnings
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import get_env_id, parse_env_id

from spinup.errors import UsageError, describe, did_you_mean
from spinup.extras import require
from spinup.imports import load_module

OLD_API = (
    "Port it to Gymnasium: subclass gymnasium.Env, use gymnasium.spaces, let reset(*, seed=None, options=None) "
    "return (obs, info), and let step return (obs, reward, terminated, truncated, info)."
)


def make_by_id(full_id: str, kwargs: dict[str, Any]) -> gym.Env[Any, Any]:
    module, _, env_id = full_id.rpartition(":")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # "out of date" notices for ids that the user chose on purpose
        if env_id.startswith("ALE/") or "NoFrameskip-v" in env_id:
            _register_atari()
        if env_id not in gym.registry:
            with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ImportError):
                importlib.import_module("gymnasium_robotics")  # it prints a notice about Adroit
        if env_id not in gym.registry and not any(each.rpartition("-v")[0] == env_id for each in versions_of(env_id)):
            if module and env_id.isidentifier():
                raise UsageError(
                    f"{module} has no function named {env_id}.{did_you_mean(env_id, vars(load_module(module)))}"
                )
            raise UsageError(f"There is no environment {env_id[:80]!r}.{_suggestion(env_id)}")
        try:  # without a version, it takes the newest
            return gym.make(env_id, **{"disable_env_checker": True, **kwargs})
        except Exception as error:
            raise UsageError(why_it_failed(env_id, kwargs, error)) from error


def _register_atari() -> None:
    require("atari", "An Atari game")
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or each game prints a banner


def versions_of(env_id: str) -> list[str]:
    """The registered ids of the same task, oldest first."""
    try:
        namespace, name, _ = parse_env_id(env_id.removeprefix("Roboschool"))
    except gym.error.Error:
        return []
    same = [s for s in gym.registry.values() if s.namespace == namespace and s.name.lower() == name.lower()]
    return [get_env_id(s.namespace, s.name, s.version) for s in sorted(same, key=lambda s: s.version or 0)]


def _suggestion(env_id: str) -> str:
    if env_id.startswith("MinAtar/") and not versions_of("MinAtar/Breakout"):
        return " Name a file that calls minatar.gym.register_envs(), as in file.py:MinAtar/Breakout-v0."
    if versions := versions_of(env_id):
        return f" Did you mean {_usable(versions)}?"
    return did_you_mean(env_id, gym.registry) + " If your own module registers it, write module:Id-v0."


def _usable(versions: list[str]) -> str:
    # MuJoCo tasks below v4 need the retired mujoco-py; v4 is what most published scores use.
    # Pusher-v4 needs a MuJoCo older than 3.
    recent = [env_id for env_id in versions if env_id.endswith(("-v4", "-v5")) and env_id != "Pusher-v4"]
    return " or ".join(recent or versions[-1:])


def why_it_failed(env_id: str, kwargs: dict[str, Any], error: Exception) -> str:
    text, versions = str(error).lower(), versions_of(env_id)
    if "box2d" in text:
        return f'{env_id} needs Box2D: install SWIG (apt-get install swig), then pip install "gymnasium[box2d]"'
    if any(name in text for name in ("mujoco_py", "mujoco-py", "v2 and v3")) and versions[-1:] != [env_id]:
        return f"{env_id} needs the retired mujoco-py. Use {_usable(versions)}; scores differ a little by version."
    if "mujoco<3" in text and versions[-1:] != [env_id]:
        return f"{env_id} needs a MuJoCo older than 3. Use {versions[-1]}."
    if "must inherit from the gymnasium.env" in text or "incompatible with class" in text:
        return f"{env_id} is not a gymnasium.Env. {OLD_API}"
    if isinstance(error, AssertionError) and env_id.startswith(("Fetch", "Hand")):
        return f'{env_id} does not start on mujoco 3.12 or newer: pip install "mujoco<3.12"'
    return f"Cannot make {env_id}: {describe(error)}" + (" Check --env_kwargs." if kwargs else "")
