"""Try an environment out, and say what would go wrong in training."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from spinup.envs.checked import CheckedEnv, Outcome
from spinup.envs.goal_rules import GoalRules
from spinup.envs.goals import is_goal_env
from spinup.envs.known_symmetries import declared_symmetry
from spinup.envs.masks import offers_masks
from spinup.envs.source import Env, EnvSource, stateful_wrapper_warning, time_limit
from spinup.envs.spec import Spec
from spinup.envs.symmetry_check import check_symmetry
from spinup.errors import SpinupError, SpinupWarning, UsageError, describe

STEPS = 1000


class Finding(NamedTuple):
    level: Literal["ok", "note", "warning", "error"]
    topic: str
    text: str


def examine(source: EnvSource, env: Env) -> Iterator[Finding]:
    """Stops after an error that leaves nothing more to try."""
    topic = "spaces"
    try:
        spec = Spec(env.observation_space, env.action_space)
        yield Finding("ok", topic, spec.summary())
        for name, image in spec.images.items():
            sizes = f"{image.height} high, {image.width} wide, with {image.frames * image.channels} channels"
            yield Finding("note", "images", f"{name} is {sizes}. If one picture hides motion, add --frame_stack 3.")
        if spec.option_counts and offers_masks(env, may_reset=True):
            spec = Spec(env.observation_space, env.action_space, masks=True)
            yield Finding("note", "masks", "It gives action masks, so only allowed actions are taken.")
        if spec.actions.kind == "unbounded":
            yield Finding(
                "warning",
                "actions",
                "Some have no bounds, which off-policy methods need. Give action_space finite ones.",
            )
        if message := stateful_wrapper_warning(env):
            yield Finding("warning", "wrappers", message)
        topic = "API"
        played = _play(env, spec)
        yield Finding("ok", topic, f"{STEPS:,} random steps gave finite observations and rewards of the right shapes.")
        with source.make(index=1) as fresh:
            yield _seeding(_digest(played), _digest(_play(env, spec)), _digest(_play(fresh, spec)))
    except SpinupError as error:
        yield Finding("error", topic, str(error))
        return
    yield _episode_ends(env, played)
    yield _goals(env, spec, played)
    yield _symmetry(source, env)


def _play(env: Env, spec: Spec) -> list[tuple[np.ndarray, Outcome]]:
    lane, rng, played = CheckedEnv(env, spec), np.random.default_rng(0), []
    obs = lane.reset(0)
    for step in range(STEPS):
        outcome = lane.step(spec.random_actions(rng, obs[None])[0])
        played.append((obs, outcome))
        obs = lane.reset(step + 1) if outcome.ended else outcome.obs
    return played


def _digest(played: list[tuple[np.ndarray, Outcome]]) -> list[tuple[int, float]]:
    """Small, since three plays of a camera's pictures would fill the memory."""
    return [(hash(step.obs.tobytes()), step.reward) for _, step in played]


def _seeding(*plays: list[tuple[int, float]]) -> Finding:
    first, *others = plays
    if all(digest == first for digest in others):
        return Finding("ok", "seeding", "The same seed and actions repeat an episode, on a used and a fresh instance.")
    return Finding(
        "warning",
        "seeding",
        "The same seed and actions give another episode, so runs will not repeat or resume exactly. "
        "Call super().reset(seed=seed), draw from self.np_random, and keep no state between episodes.",
    )


def _episode_ends(env: Env, played: list[tuple[np.ndarray, Outcome]]) -> Finding:
    if limit := time_limit(env):
        return Finding("ok", "time limit", f"{limit:,} steps.")
    if any(step.ended and not step.terminated for _, step in played):
        return Finding("ok", "time limit", "The environment truncates its own episodes.")
    return Finding(
        "warning", "time limit", "None was seen, so an episode may never end. Set max_episode_steps, or --max_ep_len."
    )


def _goals(env: Env, spec: Spec, played: list[tuple[np.ndarray, Outcome]]) -> Finding:
    if not is_goal_env(env, spec):
        lacks = "compute_reward" if spec.has_goals else "achieved_goal and desired_goal as single arrays"
        return Finding("note", "goals", f"No {lacks}, so her and ger do not apply.")
    try:
        with warnings.catch_warnings(action="error", category=SpinupWarning):
            rules = GoalRules(env, spec)
            for obs, step in played:
                rules.check_step(obs, step.obs, step.reward, step.terminated, step.info)
                rules.is_crash(obs, step.obs, step.terminated, step.info)
    except (SpinupError, SpinupWarning) as error:
        return Finding("error", "goals", str(error))
    return Finding("ok", "goals", "The goal functions give the rewards and terminations that the steps gave.")


def _symmetry(source: EnvSource, env: Any) -> Finding:
    try:
        declared_symmetry(env)
    except UsageError:
        return Finding("note", "symmetry", "None is declared, so ker does not apply.")
    try:
        error = check_symmetry(source).worst_median
    except UsageError as reason:
        return Finding("warning", "symmetry", f"One is declared, but was not tested. {reason}")
    except Exception as failure:
        return Finding("error", "symmetry", f"It failed with {describe(failure)}.")
    text = f"After 10 mirrored steps the largest median error of any observation or the reward is {error:.2g}."
    return (
        Finding("ok", "symmetry", text)
        if error < 0.01
        else Finding("warning", "symmetry", f"{text} The mirror is probably wrong.")
    )
