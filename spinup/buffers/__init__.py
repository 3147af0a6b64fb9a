"""Rollouts with GAE, the replay buffer, and the wrappers that change how it is sampled."""

from spinup.buffers.batch import Batch, Samples
from spinup.buffers.goal_jitter import GoalJitter
from spinup.buffers.hindsight import Hindsight
from spinup.buffers.kaleidoscope import Kaleidoscope
from spinup.buffers.n_step import NStep
from spinup.buffers.prioritized import Prioritized
from spinup.buffers.recent_emphasis import RecentEmphasis
from spinup.buffers.replay import Replay
from spinup.buffers.rollout import gae
from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Burst, Goals, Wrapper
from spinup.envs.training import Step

__all__ = [
    "Batch",
    "Burst",
    "GoalJitter",
    "Goals",
    "Hindsight",
    "Kaleidoscope",
    "NStep",
    "Prioritized",
    "RecentEmphasis",
    "Replay",
    "ReplayBuffer",
    "Samples",
    "Step",
    "Wrapper",
    "gae",
]
