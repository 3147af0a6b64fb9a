"""A saved policy as a function: raw observation in, valid environment action out."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from spinup.core.agent import Agent
from spinup.core.algorithm import Algorithm
from spinup.core.process import find_device
from spinup.core.streams import side_stream
from spinup.deploy.saved_run import saved_algorithm, saved_env
from spinup.deploy.video import follow_the_robot
from spinup.envs.source import Env, EnvLike, EnvSource, env_name
from spinup.envs.spec import Spec, space_from_data
from spinup.errors import UsageError
from spinup.runs.folder import RunFolder
from spinup.runs.policy_file import read_policy
from spinup.settings import validate


class Policy:
    """Call it with one observation or a batch, in the environment's own structure."""

    def __init__(self, agent: Agent, deterministic: bool) -> None:
        self._agent, self._deterministic = agent, deterministic
        self.config = agent.config
        self.observation_space, self.action_space = agent.spec.observation_space, agent.spec.action_space

    def __call__(self, observation: Any, deterministic: bool | None = None) -> Any:
        spec = self._agent.spec
        try:
            batch = spec.layout.batch_shape(observation)
            flat = spec.layout.flatten(observation, batch).reshape(-1, spec.layout.width)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"The observation does not fit the policy, which takes {spec.summary()}: {error}."
            ) from None
        if not np.isfinite(flat).all():
            raise UsageError("The observation has NaN or infinity, so no action is safe to take.")
        action, _ = self._agent.act(flat, explore=not (self._deterministic if deterministic is None else deterministic))
        return spec.actions.to_env(action if batch else action[0])


def load_policy(
    run: str | Path,
    *,
    best: bool = False,
    deterministic: bool = True,
    algorithm: str | type[Algorithm] | None = None,
    device: str = "cpu",
) -> Policy:
    """Load from a run folder or a policy file. `best` takes the best evaluation's policy instead of the latest.

    A run of your own class needs that class again as `algorithm`: a folder never imports code.
    """
    return Policy(load_agent(run, best=best, algorithm=algorithm, device=device), deterministic)


def make_env_for(policy: Policy, env: EnvLike | None = None, render_mode: str | None = None) -> Env:
    """The environment that a policy was trained on, or `env` if it fits the policy."""
    env = saved_env({"env": policy.config.env}, env)
    as_trained = isinstance(env, str) and env.rpartition(":")[2] == (policy.config.env or "").rpartition(":")[2]
    made = EnvSource(env, policy.config.env_kwargs if as_trained else None).make(
        **({"render_mode": render_mode} if render_mode else {})
    )
    if render_mode and not policy.config.env_kwargs.keys() & {"camera_id", "camera_name", "default_camera_config"}:
        follow_the_robot(made)
    wanted, found = (Spec(each.observation_space, each.action_space).summary() for each in (policy, made))
    if wanted != found:
        raise UsageError(f"{env_name(made)} has {found}, but the policy is for {wanted}.")
    return made


def load_agent(run: str | Path, *, best: bool, algorithm: str | type[Algorithm] | None, device: str = "cpu") -> Agent:
    file = Path(run).expanduser()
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
    spec = Spec(space_from_data(about["observation_space"]), space_from_data(about["action_space"]), config.goal_offset)

    instance = cls.__new__(cls)  # no environment and no run: only what `build` and `act` may use
    instance.config = config
    instance._spinup = SimpleNamespace(progress=about["progress"])  # type: ignore[assignment]
    where: torch.device = find_device(device)
    with side_stream(0, where):  # building draws weights, which should not move the caller's generators
        agent = Agent(instance, config, spec, where)
    agent.load(saved)
    return agent
