"""From the constructor's arguments to an algorithm that is ready to train. Nothing is written yet."""

from dataclasses import dataclass, field
from typing import Any

from spinup.config.plan import RunPlan, plan_with, supply_for
from spinup.core.clock import Clock
from spinup.core.policy import Policy
from spinup.core.process import torch_threads
from spinup.core.unused import recording_reads, unused_settings
from spinup.envs.source import EnvLike, stateful_wrapper_warning
from spinup.envs.supply import EnvSupply
from spinup.errors import warn
from spinup.runs.warm_start import warm_start
from spinup.seeding import derive_seed, side_stream


@dataclass
class Setup:
    """What spinup keeps on an algorithm, as `_spinup`. That of a loaded policy has only the clock."""

    clock: Clock
    plan: RunPlan = field(init=False)
    envs: EnvSupply = field(init=False)
    policy: Policy = field(init=False)
    notes: list[str] = field(default_factory=list)  # for the start of the run
    has_started: bool = False


def set_up(algorithm: Any, env: EnvLike | EnvSupply, test_env: EnvLike | None, settings: dict[str, Any]) -> None:
    envs = env if isinstance(env, EnvSupply) else supply_for(type(algorithm), env, test_env, settings)
    plan = plan_with(type(algorithm), envs, settings)
    config = algorithm.config = plan.own_config
    setup = algorithm._spinup = Setup(Clock(plan.fixed_at_start["schedule_steps"], config.num_envs))
    setup.plan, setup.envs = plan, envs
    with torch_threads(config.threads), side_stream(derive_seed(config.seed, "build"), plan.device):
        with recording_reads(config) as read:
            policy = setup.policy = Policy(algorithm, plan.spec, plan.device)
        if plan.saved is None:
            setup.notes += unused_settings(algorithm, plan.given, read)
    state = policy.state.state_dict()  # names the state that cannot be saved
    if config.init_from and not (plan.saved and any(plan.folder.checkpoints.glob("state-*"))):
        warm_start(state["algorithm"], policy.normalizer, config)
    if message := stateful_wrapper_warning(envs.reference()):
        warn(message)
