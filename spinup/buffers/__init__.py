"""Rollouts with GAE, the replay buffer, and the wrappers that change how it is sampled."""

from spinup.buffers.batch import Batch, Samples
from spinup.buffers.goal_jitter import GoalJitter
from spinup.buffers.hindsight import Hindsight
from spinup.buffers.kaleidoscope import Kaleidoscope
from spinup.buffers.loss_adjusted import LossAdjusted
from spinup.buffers.moved import Moved
from spinup.buffers.n_step import NStep
from spinup.buffers.prioritized import Prioritized
from spinup.buffers.random_shift import RandomShift
from spinup.buffers.recent_emphasis import RecentEmphasis
from spinup.buffers.relocation import Relocation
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
    "LossAdjusted",
    "Moved",
    "NStep",
    "Prioritized",
    "RandomShift",
    "RecentEmphasis",
    "Relocation",
    "Replay",
    "ReplayBuffer",
    "Samples",
    "Step",
    "Wrapper",
    "gae",
]
