"""Loading a saved policy, and making the environment that it was trained on."""

import contextlib
from pathlib import Path
from typing import Any

import gymnasium as gym

from spinup.config.checks import find_device
from spinup.core.algorithm import Algorithm
from spinup.core.clock import Clock
from spinup.core.policy import Policy
from spinup.core.setup import Setup
from spinup.deploy.saved_run import saved_algorithm, saved_env
from spinup.deploy.video import follow_the_robot
from spinup.envs.lane_view import plain_twin
from spinup.envs.source import Env, EnvLike, EnvSource, env_name
from spinup.envs.spec import Spec
from spinup.envs.wrapping import saved_wrappers
from spinup.errors import UsageError, warn
from spinup.runs.folder import RunFolder
from spinup.runs.policy_file import read_policy, spec_of
from spinup.runs.pretrained import saved_path
from spinup.seeding import side_stream
from spinup.settings import validate


def load_policy(
    run: str | Path,
    *,
    best: bool = False,
    deterministic: bool = True,
    algorithm: str | type[Algorithm] | None = None,
    device: str = "cpu",
) -> Policy:
    """Load from a run folder or a policy file. `best` takes the best evaluation's policy instead of the latest.

    `"pretrained:Ant-v4"` names a policy that ships with spinup.
    A run of your own class needs that class again as `algorithm`: a folder never imports code.
    """
    file = saved_path(run)
    if file.suffix != ".safetensors":
        folder = RunFolder(file) if RunFolder(file).policy.is_file() else RunFolder.find(file)
        if folder.config.is_file():
            folder.read_config()  # refuses a newer format
        file = folder.best_policy if best else folder.policy
    saved = read_policy(file)
    about = saved["about"]
    cls = saved_algorithm(about["algorithm"], algorithm)
    config = validate(
        cls.Config, {key: value for key, value in about["config"].items() if key in cls.Config.model_fields}
    )
    spec = spec_of(saved, config.goal_offset)

    instance = cls.__new__(cls)  # no environment and no run: only what `build` and `act` may use
    instance.config = config
    instance._spinup = Setup(Clock.stopped(about["progress"]))
    where = find_device(device)
    with side_stream(0, where):  # building draws weights, which should not move the caller's generators
        policy = Policy(instance, spec, where, deterministic)
        policy.reset()  # so that its memory exists, to be filled
        policy.state.load_state_dict(saved)
        policy.reset()
    return policy


def make_env_for(
    policy: Policy, env: EnvLike | None = None, render_mode: str | None = None, wrappers: Any = None
) -> Env:
    """The environment that a policy was trained on, or `env` if it fits the policy, in the run's wrappers."""
    config, is_made_here = policy.config, not isinstance(env, gym.Env)
    env = saved_env({"env": config.env}, env)
    as_trained = isinstance(env, str) and env.rpartition(":")[2] == (config.env or "").rpartition(":")[2]
    wrappers = saved_wrappers(config.wrappers if is_made_here else (), wrappers)
    source = EnvSource(env, config.env_kwargs if as_trained else None, wrappers)
    source.preprocessing = config.preprocess if is_made_here else "none"
    made = source.make_any(render_mode=render_mode)
    if isinstance(made, gym.vector.VectorEnv):
        with contextlib.closing(made):
            made = plain_twin(made)
        if made is not None and render_mode:
            made.unwrapped.render_mode = render_mode
        if made is None:
            raise UsageError("A policy is played on one plain environment, not a vector one. Name one with --env.")
    if render_mode and not policy.config.env_kwargs.keys() & {"camera_id", "camera_name", "default_camera_config"}:
        follow_the_robot(made)
    theirs = Spec(made.observation_space, made.action_space)
    if theirs.summary() != policy.spec.summary():
        raise UsageError(f"{env_name(made)} has {theirs.summary()}, but the policy is for {policy.spec.summary()}.")
    if difference := policy.spec.other_meaning(theirs):
        warn(f"The policy acts as it did in training, but in {env_name(made)} {difference}.")
    return made
