"""What tells off-policy from on-policy training: the buffer, the schedule and the explorer."""

from typing import NamedTuple

from spinup.buffers.buffer import Buffer
from spinup.buffers.relay import ClippedRewards
from spinup.buffers.replay import Replay
from spinup.buffers.rollout import Rollout
from spinup.buffers.storage import ReplayBuffer
from spinup.config.plan import RunPlan
from spinup.core.checkpointer import Part
from spinup.core.explorer import Explorer, RandomExplorer
from spinup.core.policy import Policy
from spinup.core.schedule import EveryEpisode, EveryRollout, EverySteps, Schedule
from spinup.core.shared_cnn import FeatureBatches
from spinup.envs.source import Env
from spinup.runs.states import WrapperStates


class Experience(NamedTuple):
    buffer: Buffer
    schedule: Schedule
    explorer: Explorer
    # What a checkpoint holds besides these three. Rows of replay go to files of their own.
    more_parts: tuple[Part, ...] = ()
    storage: ReplayBuffer | None = None


def from_replay(plan: RunPlan, policy: Policy, env: Env) -> Experience:
    assert plan.replay is not None
    config = plan.config
    plan.replay.storage.clear(1, 1)  # an earlier call of learn() may have filled it
    replay = Replay(
        plan.replay.outermost,
        env,
        gamma=config.gamma,
        seed=config.seed,
        num_envs=config.num_envs,
        capacity=config.replay_size,
        batch_size=config.batch_size,
        normalizer=policy.normalizer,
        device=plan.device,
    )
    schedule = (EveryEpisode if config.update_every == "episode" else EverySteps)(config, policy.hook("updates_due"))
    wrappers = WrapperStates(replay.wrappers, plan.device)
    buffer = FeatureBatches(replay, policy.algorithm) if policy.shared_cnn else replay
    return Experience(
        _with_relays(buffer, plan), schedule, RandomExplorer(config, plan.spec), (wrappers,), replay.storage
    )


def from_rollouts(plan: RunPlan, policy: Policy, env: Env) -> Experience:
    rollout = Rollout(plan.config.gamma, policy.normalizer, plan.device)
    return Experience(_with_relays(rollout, plan), EveryRollout(plan.config.steps_per_epoch), Explorer())


def _with_relays(buffer: Buffer, plan: RunPlan) -> Buffer:
    return ClippedRewards(buffer, plan.config.reward_clip) if plan.config.reward_clip else buffer
