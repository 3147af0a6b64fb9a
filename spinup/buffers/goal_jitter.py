"""Goal-augmented experience replay, GER (Lin et al., 2020: invariant transform experience replay)."""

import numpy as np

from spinup.buffers.wrapper import Goals, Wrapper
from spinup.envs.goals import goal_dims
from spinup.envs.source import env_attribute, env_name
from spinup.errors import UsageError
from spinup.settings import Positive, setting


class GoalJitter(Wrapper):
    """Moves goals to a uniform point of the ball around them in which they count as reached.

    By default the batch keeps its size and four rows in five are moved, the mix of the paper's enlarged batch.
    """

    class Config(Wrapper.Config):
        radius: Positive | None = setting(
            None, "how far a goal may move; by default the environment's distance_threshold"
        )
        copies: int = setting(0, "add this many moved copies of each transition, enlarging the batch", ge=0, le=64)
        dims: int | None = setting(
            None, "move only the first entries of the goal; 2 on Fetch's table tasks", ge=1, le=10_000
        )

    name = "ger"
    order = 10
    config: Config

    def setup(self) -> None:
        env, part = self.context.env, self.context.spec.layout.parts["desired_goal"]
        if not np.issubdtype(part.space.dtype, np.floating):
            raise UsageError(
                f"ger moves goals by small amounts, which {part.space} does not allow. Drop it from --replay."
            )
        self._radius = self.config.radius or env_attribute(env, "distance_threshold")
        if self._radius is None:
            raise UsageError(
                f"{env_name(env)} has no distance_threshold. Give --ger:radius, the distance within which "
                "a goal counts as reached (0.45 in Gymnasium-Robotics' mazes)."
            )
        width = part.width
        is_pose = width == 7 and env_attribute(env, "rotation_threshold") is not None  # the rest is a quaternion
        self._dims = self.config.dims or (3 if is_pose else goal_dims(env, self.context.spec))
        if self._dims > width:
            raise UsageError(f"--ger:dims {self._dims} is more than the {width} entries of the goal.")

    def relabel(self, goals: Goals) -> Goals:
        if self.config.copies:
            goals = goals.repeat(1 + self.config.copies)
            moved = np.arange(len(goals.ids)) % (1 + self.config.copies) > 0
        else:
            moved = self.rng.random(len(goals.ids)) < 0.8
        direction = self.rng.standard_normal((self._dims, len(moved)), np.float32)
        length = self._radius * self.rng.random(len(moved), np.float32) ** (1 / self._dims) * moved
        goals.desired[:, : self._dims] += (direction * length / (np.linalg.norm(direction, axis=0) + 1e-20)).T
        return goals
