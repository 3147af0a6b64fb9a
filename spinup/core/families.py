"""What tells off-policy from on-policy training: the buffer, the schedule and the explorer."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spinup.buffers.buffer import Buffer
from spinup.buffers.demonstrations import WithDemonstrations, wrappers_for_demos
from spinup.buffers.relay import ClippedRewards
from spinup.buffers.replay import Replay
from spinup.buffers.rollout import Rollout
from spinup.buffers.storage import ReplayBuffer
from spinup.config.plan import RunPlan
from spinup.core.checkpointer import Part
from spinup.core.explorer import Explorer, HoldingExplorer, RandomExplorer
from spinup.core.learning_rates import ScheduledRates
from spinup.core.policy import Policy
from spinup.core.schedule import EveryEpisode, EveryRollout, EverySteps, Schedule
from spinup.core.shared_cnn import FeatureBatches
from spinup.envs.source import Env
from spinup.errors import TrainingError, UsageError
from spinup.runs.states import WrapperStates
from spinup.seeding import derive_seed


class Experience(NamedTuple):
    buffer: Buffer
    schedule: Schedule
    explorer: Explorer
    # What a checkpoint holds besides these three. Rows of replay go to files of their own.
    more_parts: tuple[Part, ...] = ()
    storage: ReplayBuffer | None = None
    log_columns: Callable[[float], dict[str, float]] = lambda progress: {}


def from_replay(plan: RunPlan, policy: Policy, env: Env) -> Experience:
    assert plan.replay is not None
    config = plan.config
    plan.replay.storage.clear(1, 1)  # an earlier call of learn() may have filled it
    shared: dict[str, Any] = {"gamma": config.gamma, "normalizer": policy.normalizer, "device": plan.device}
    replay = Replay(
        plan.replay.outermost,
        env,
        seed=config.seed,
        num_envs=config.num_envs,
        capacity=config.replay_size,
        batch_size=config.batch_size - config.demos_in_batch,
        **shared,
    )
    buffer: Buffer = replay
    parts = [WrapperStates(replay.wrappers, plan.device)]
    if plan.demos:
        sizes = {"capacity": plan.demos.size, "batch_size": config.demos_in_batch}
        demos = Replay(wrappers_for_demos(plan.replay), env, seed=derive_seed(config.seed, "demos"), **sizes, **shared)
        _fill(ClippedRewards(demos, config.reward_clip) if config.reward_clip else demos, plan)
        buffer = WithDemonstrations(replay, demos)
        parts.append(WrapperStates(demos.wrappers, plan.device, "demo_wrappers"))
    if policy.shared_cnn:
        buffer = FeatureBatches(buffer, policy.algorithm)
    schedule = (EveryEpisode if config.update_every == "episode" else EverySteps)(config, policy.hook("updates_due"))
    explorer = (HoldingExplorer if config.random_action_hold > 1 else RandomExplorer)(config, plan.spec)
    buffer = _with_relays(buffer, policy)
    return Experience(buffer, schedule, explorer, tuple(parts), replay.storage, replay._spinup_columns)


def _fill(buffer: Buffer, plan: RunPlan) -> None:
    assert plan.demos is not None
    try:
        for step in plan.demos.steps():
            buffer.add(step)
    except TrainingError as error:  # from the checks of relabelling
        raise UsageError(
            f"--demos {plan.config.demos} has other rewards or endings than the environment, so relabelled ones would "
            f"be wrong. Record it on this environment, or drop her from --replay. ({str(error).partition(', so ')[0]})"
        ) from None


def from_rollouts(plan: RunPlan, policy: Policy, env: Env) -> Experience:
    rollout = Rollout(plan.config.gamma, policy.normalizer, plan.device)
    return Experience(_with_relays(rollout, policy), EveryRollout(plan.config.steps_per_epoch), Explorer())


def _with_relays(buffer: Buffer, policy: Policy) -> Buffer:
    config = policy.config
    buffer = ClippedRewards(buffer, config.reward_clip) if config.reward_clip else buffer
    return ScheduledRates(buffer, config.lr_schedule, policy.starting_rates) if config.lr_schedule else buffer
