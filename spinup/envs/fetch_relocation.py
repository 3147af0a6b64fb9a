"""Shifts and half turns of a Fetch scene, which are nearly symmetries."""

from typing import Any

import numpy as np

from spinup.envs.known_symmetries import CENTRE_Y, FetchSymmetry, known_symmetry
from spinup.envs.source import Env, env_name
from spinup.envs.symmetry import Symmetry
from spinup.errors import UsageError


class FetchRelocation(Symmetry):
    """A frame is (sign, dx, dy): a half turn about the gripper's start if sign is -1, and then a shift.

    A quarter turn is no symmetry, since the gripper is not square and does not turn.
    """

    def __init__(self, centre_x: float, shift: float, turn: bool) -> None:
        self._centre, self._shift, self._turn = np.array([centre_x, CENTRE_Y], np.float32), shift, turn

    def draw(self, rng: np.random.Generator, rows: int, planes: int) -> np.ndarray:
        frames = rng.random((rows, 3), np.float32)
        frames[:, 0] = np.where(self._turn & (frames[:, 0] < 0.5), -1, 1)
        frames[:, 1:] = (2 * frames[:, 1:] - 1) * self._shift
        return frames

    def straight(self, rows: int) -> np.ndarray:
        """The frame that `check_symmetry` tests: the turn, if there is one, and half of the largest shift."""
        return np.tile(np.array([-1 if self._turn else 1, self._shift / 2, -self._shift / 2], np.float32), (rows, 1))

    def _move_points(self, points: np.ndarray, frames: np.ndarray) -> None:
        for axis, centre in enumerate(self._centre):
            points[:, axis] = (points[:, axis] - centre) * frames[:, 0] + centre + frames[:, 1 + axis]

    def action(self, action: np.ndarray, frames: np.ndarray) -> np.ndarray:
        action[:, :2] *= frames[:, :1]
        return action

    def observation(self, observation: Any, frames: np.ndarray) -> Any:
        state = observation["observation"]
        has_object = state.shape[1] > 10
        for points in observation["achieved_goal"], observation["desired_goal"], state, *[state[:, 3:]] * has_object:
            self._move_points(points, frames)
        # The object looks the same after a half turn of its own, so its yaw stays, and roll and pitch turn as a vector.
        vectors, fingers = ([6, 11, 14, 17, 20], [9, 23]) if has_object else ([5], [3, 8])
        for column in vectors:
            state[:, column] *= frames[:, 0]
            state[:, column + 1] *= frames[:, 0]
        turned = frames[:, 0] < 0
        for column in fingers:
            right, left = state[:, column], state[:, column + 1]
            state[:, column], state[:, column + 1] = np.where(turned, left, right), np.where(turned, right, left)
        return observation

    def mirror_state(self, env: Any) -> None:
        import mujoco

        frame, position = self.straight(1), env.data.joint("object0:joint").qpos if env.has_object else np.zeros(3)
        target, height = env.data.site("robot0:grip").xpos.copy(), position[2]
        for point in env.goal, position, target:
            self._move_points(point[None], frame)
        placed = position.copy()
        position[2] = 5  # out of the way, while the arm travels to its place
        for _ in range(10):
            env._set_action(np.array([*(target - env.data.site("robot0:grip").xpos) / 0.05, 0]))
            mujoco.mj_step(env.model, env.data, env.n_substeps)
        position[:], position[2] = placed, height
        if env.has_object:
            env.data.joint("object0:joint").qvel[:] = 0
        mujoco.mj_forward(env.model, env.data)


def fetch_relocation(env: Env, shift: float | None = None, turn: bool | None = None) -> FetchRelocation:
    if not isinstance(known_symmetry(env), FetchSymmetry):
        raise UsageError(
            f"relocate is for the Fetch tasks, with no wrapper that changes their observations or actions, and this is "
            f"{env_name(env)}. Drop it from --replay. Your own task can declare such frames as its symmetry, for ker."
        )
    # Slide's table stretches away from the robot, so a turned shot would have no table under it.
    centre_x, usual_shift, usual_turn = (0.99, 0.08, False) if "Slide" in env_name(env) else (1.345, 0.15, True)
    return FetchRelocation(centre_x, usual_shift if shift is None else shift, usual_turn if turn is None else turn)
