"""The cheap checks before a run starts: does the method fit the task, and the run the machine?"""

import contextlib
import importlib.util
import itertools
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import psutil

from spinup.buffers.plan import WRAPPERS
from spinup.buffers.replay import ReplayBuffer
from spinup.buffers.sampler import Sampler
from spinup.buffers.wrapper import Context
from spinup.core.config import ReplayConfig, RunConfig
from spinup.core.resolve import Resolved
from spinup.envs.actions import actions_for
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.errors import UsageError, warn
from spinup.naming import flatten

if TYPE_CHECKING:
    from spinup.core.algorithm import Algorithm

_KINDS = {
    "bounded": "continuous actions",
    "unbounded": "continuous actions without bounds",
    "discrete": "discrete actions",
}


def wrappers_for(env: Env) -> list[str]:
    """The built-in replay wrappers that accept this environment at their default settings."""
    storage, fitting = ReplayBuffer(), []
    storage.clear(1, 1)
    for name, cls in WRAPPERS.items():
        with contextlib.suppress(UsageError):
            Sampler([cls(storage)], Context(storage, Spec(env.observation_space, env.action_space), env), 1.0, 0)
            fitting.append(name)
    return fitting


def methods_for(action_space: gym.Space[Any]) -> list[str]:
    from spinup.algos import ALGORITHMS  # only for messages: the loop itself knows no algorithm

    return [name for name, cls in ALGORITHMS.items() if actions_for(action_space).kind in cls.action_kinds]


def check_actions(cls: "type[Algorithm]", spec: Spec) -> None:
    if spec.actions.kind not in cls.action_kinds:
        bounds = ", or give action_space finite bounds" if spec.actions.kind == "unbounded" else ""
        raise UsageError(
            f"{cls.__name__} cannot handle {_KINDS[spec.actions.kind]} ({spec.action_space}). "
            f"Use one of {', '.join(methods_for(spec.action_space))}{bounds}."
        )


def check_machine(config: RunConfig, spec: Spec) -> None:
    if config.tensorboard and importlib.util.find_spec("tensorboard") is None:
        raise UsageError("--tensorboard needs the tensorboard extra: pip install tensorboard")
    row = 4 * (2 * spec.layout.width + spec.act_dim + 3) + 1
    flag, hidden = max(
        ((key, value) for key, value in config if key.endswith("_sizes") and isinstance(value, tuple)),
        key=lambda pair: sum(pair[1]),
    )
    sizes = [spec.obs_dim + spec.act_dim, *hidden]
    # Three networks, each with a gradient, two moments and a target; and their activations both ways.
    needs = {f"--{flag} {list(hidden)}": 4 * 15 * sum(a * b for a, b in itertools.pairwise(sizes))}
    if isinstance(config, ReplayConfig):
        needs[f"--replay_size {config.replay_size:,}"] = config.replay_size * row
        needs[f"--batch_size {config.batch_size:,}"] = config.batch_size * 4 * 8 * sum(sizes)
    else:
        needs[f"--steps_per_epoch {config.steps_per_epoch:,}"] = config.steps_per_epoch * (
            3 * row + 800 + 16 * sum(sizes)
        )
    memory = psutil.virtual_memory().total
    if sum(needs.values()) > memory:
        largest = max(needs, key=needs.__getitem__)
        raise UsageError(
            f"{largest} needs about {needs[largest] / 1e9:,.1f} GB ({sum(needs.values()) / 1e9:,.1f} GB for the "
            f"whole run), and this machine has {memory / 1e9:,.1f} GB. Make it smaller."
        )


def warn_of_idle_settings(resolved: Resolved) -> None:
    """Settings that are valid, but would do nothing."""
    config, given = resolved.config, dict(flatten(resolved.given))
    first_update, cause = config.steps_per_epoch, "--steps_per_epoch"
    if isinstance(config, ReplayConfig) and resolved.replay:
        every = 1 if config.update_every == "episode" else config.update_every
        first_update, cause = max(-(-config.update_after // every), 1) * every, "--update_after and --update_every"
        if first_update <= config.steps <= config.start_steps:
            warn(
                f"All {config.steps:,} steps take random actions, as --start_steps is {config.start_steps:,}. Lower it."
            )
        has_ere = any(wrapper.name == "ere" for wrapper in resolved.replay.wrappers)
        if has_ere and config.update_every != "episode" and every * config.updates_per_step <= 1:
            warn("ere with one update in a burst is uniform sampling. Raise --update_every.")
    if config.steps < first_update:
        warn(
            f"The {config.steps:,} steps end before the first update, at step {first_update:,}. "
            f"Raise --steps, or lower {cause}."
        )
    if given.get("test_every") and config.test_every < config.steps_per_epoch:
        warn(
            f"Evaluations happen at an epoch's end; for --test_every {config.test_every}, lower --steps_per_epoch too."
        )
    if config.max_time and (config.overwrite or config.datestamp):
        warn("With --overwrite or --dt the same command starts afresh, so use `resume` after --max_time stops it.")
    if given.get("stop_window") and config.stop_at_return is None and config.stop_at_success is None:
        warn("--stop_window does nothing without --stop_at_return or --stop_at_success.")
    if not config.normalize_obs and given.keys() & {"obs_clip", "obs_min_std"}:
        warn("--obs_clip and --obs_min_std do nothing without --normalize_obs.")
