"""The cheap checks before a run starts: does the method fit the task, and the run the machine?"""

import contextlib
import itertools
import math
import sys
from typing import Any

import torch

from spinup.buffers.plan import WRAPPERS, ReplayPlan
from spinup.buffers.replay import Replay
from spinup.config.identity import AlgorithmClass
from spinup.config.methods import methods_for
from spinup.envs.actions import BoxActions
from spinup.envs.normalizer import Normalizer
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.errors import UsageError, warn
from spinup.extras import require
from spinup.machine import usable_memory
from spinup.naming import flatten
from spinup.runs.folder import RunFolder

_MOST_CNN_FEATURES = 16_384
_KINDS = {
    "bounded": "continuous actions",
    "unbounded": "continuous actions without bounds",
    "discrete": "discrete actions",
    "multi_discrete": "several discrete actions at once",
}


def wrappers_for(env: Env) -> list[str]:
    """The built-in replay wrappers that accept this environment at their default settings."""
    fitting = []
    for name in WRAPPERS:
        with contextlib.suppress(UsageError):
            Replay(name, env, capacity=1)
            fitting.append(name)
    return fitting


def check_wrappers(replay: ReplayPlan, env: Env, spec: Spec, config: Any) -> None:
    """Each wrapper may refuse the environment as it is set up."""
    if config.reward_clip and any(wrapper.overrides("relabel") for wrapper in replay.wrappers):
        raise UsageError("--reward_clip cannot reach the rewards that relabelled goals earn. Drop it.")
    Replay(replay.outermost, env, num_envs=config.num_envs, capacity=config.replay_size, normalizer=Normalizer(spec))


def find_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number.isdecimal() or name == "cuda")):
        raise UsageError(f"--device {name[:40]}: should be cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise UsageError(
            f"--device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices here. Use --device cpu."
        )
    return torch.device(name)


def check_actions(cls: AlgorithmClass, spec: Spec) -> None:
    if spec.actions.kind not in cls.action_kinds:
        bounds = ", or give action_space finite bounds" if spec.actions.kind == "unbounded" else ""
        raise UsageError(
            f"{cls.__name__} cannot handle {_KINDS[spec.actions.kind]} ({spec.action_space}). "
            f"Use one of {', '.join(methods_for(spec.actions.kind))}{bounds}."
        )


def check_machine(config: Any, spec: Spec, replay: ReplayPlan | None) -> None:
    if config.tensorboard:
        require("tensorboard", "--tensorboard")
    if config.track:
        require(config.track, f"--track {config.track}")
    row = 8 * spec.rows.width + 4 * (spec.act_dim + 3) + 1
    pixels = spec.rows.width - spec.rows.pixels.start
    stored_row = row - 8 * pixels + pixels // spec.rows.frames  # replay has each frame once, as bytes
    flag, hidden = max(
        ((key, value) for key, value in config if key.endswith("_sizes") and isinstance(value, tuple)),
        key=lambda pair: sum(pair[1]),
    )
    sizes = [spec.obs_dim - pixels + min(pixels, _MOST_CNN_FEATURES) + spec.act_dim, *hidden]
    # Three networks, each with a gradient, two moments and a target; and their activations both ways.
    needs = {f"--{flag} {list(hidden)}": 4 * 15 * sum(a * b for a, b in itertools.pairwise(sizes))}
    if replay:
        needs[f"--replay_size {config.replay_size:,}"] = config.replay_size * stored_row
        needs[f"--batch_size {config.batch_size:,}"] = config.batch_size * 4 * 8 * (sum(sizes) + pixels)
    else:
        needs[f"--steps_per_epoch {config.steps_per_epoch:,}"] = config.steps_per_epoch * (
            3 * row + 800 + 16 * sum(sizes) + 8 * pixels
        )
    memory = usable_memory()
    if sum(needs.values()) > memory:
        largest = max(needs, key=needs.__getitem__)
        raise UsageError(
            f"{largest} needs about {needs[largest] / 1e9:,.1f} GB ({sum(needs.values()) / 1e9:,.1f} GB for the "
            f"whole run), and this process may use {memory / 1e9:,.1f} GB. Make it smaller."
        )


def warn_of_loose_bounds(config: Any, given: dict[str, Any], spec: Spec) -> None:
    actions = spec.actions
    if (
        isinstance(actions, BoxActions)
        and hasattr(config, "log_std")
        and "log_std" not in given
        and (widest := actions.half_range.max()) >= 100
    ):
        warn(
            f"Exploration scales with the action bounds, so its spread is {widest * math.exp(config.log_std):,.0f}. "
            "If those bounds stand in for none, make them infinite or narrow them to the useful range. "
            "Giving --log_std silences this."
        )


def warn_of_long_path(folder: RunFolder) -> None:
    longest = folder.checkpoints.absolute() / "replay-1000000-1000000.safetensors"
    if sys.platform == "win32" and len(str(longest)) >= 260:
        warn(
            f"Paths in {folder.path} pass 260 characters, which fails unless Windows has long paths enabled. "
            "Choose a shorter --exp_name or --data_dir."
        )


def warn_of_idle_settings(config: Any, given: dict[str, Any], replay: ReplayPlan | None) -> None:
    """Settings that are valid, but would do nothing."""
    given = dict(flatten(given))
    first_update, cause = config.steps_per_epoch, "--steps_per_epoch"
    if replay:
        every = 1 if config.update_every == "episode" else config.update_every
        first_update, cause = max(-(-config.update_after // every), 1) * every, "--update_after and --update_every"
        if first_update <= config.steps <= config.start_steps:
            warn(
                f"All {config.steps:,} steps take random actions, as --start_steps is {config.start_steps:,}. Lower it."
            )
        has_ere = any(wrapper.name == "ere" for wrapper in replay.wrappers)
        if has_ere and config.update_every != "episode" and every * config.updates_per_step <= 1:
            warn("ere with one update at a time is uniform sampling. Raise --update_every.")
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
    if "demo_share" in given and not config.demos:
        warn("--demo_share does nothing without --demos.")
    if given.get("stop_window") and config.stop_at_return is None and config.stop_at_success is None:
        warn("--stop_window does nothing without --stop_at_return or --stop_at_success.")
    if not config.normalize_obs and given.keys() & {"obs_clip", "obs_min_std"}:
        warn("--obs_clip and --obs_min_std do nothing without --normalize_obs.")
