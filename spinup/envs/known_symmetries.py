"""The symmetries that ship with spinup: the Fetch tasks, and Walker2d-v5."""

import re
from typing import Any

import gymnasium as gym
import numpy as np

from spinup.envs.source import Env, env_attribute, env_name, wrappers_of
from spinup.envs.symmetry import Mirror, Symmetry
from spinup.errors import UsageError

# The gripper starts on this line, 5 mm beside the base; the arm's motion mirrors about it.
CENTRE_Y = 0.7491


class FetchSymmetry(Symmetry):
    """Reflections in vertical planes through the robot's base, and the rotations that two of them make.

    A frame is (sign, turn): y is mirrored if sign is -1, then all is turned about z. The plane at angle
    theta is (-1, 2 theta). Only (-1, 0) is exact, because the gripper itself does not turn.
    """

    planes = 8

    def __init__(self, base_x: float, max_plane_angle: float) -> None:
        self._centre = (base_x, CENTRE_Y)
        self._max_turn = 2 * max_plane_angle

    def draw(self, rng: np.random.Generator, rows: int, planes: int) -> np.ndarray:
        mirrored, tilted, amount = rng.random((3, rows), np.float32)
        turn = (2 * amount - 1) * self._max_turn * (tilted >= 1 / planes)
        return np.stack([np.where(mirrored < 0.5, -1, 1), turn], axis=-1, dtype=np.float32)

    def straight(self, rows: int) -> np.ndarray:
        return np.tile(np.array([-1, 0], np.float32), (rows, 1))

    def action(self, action: np.ndarray, frames: np.ndarray) -> np.ndarray:
        _Frames(frames).move(action, 0)  # the grip, at index 3, stays
        return action

    def observation(self, observation: Any, frames: np.ndarray) -> Any:
        frame, state = _Frames(frames), observation["observation"]
        for points in observation["achieved_goal"], observation["desired_goal"], state:
            frame.move(points, 0, self._centre)
        if state.shape[1] == 10:  # Reach has no object
            vectors, fingers = [5], [3, 8]
        else:
            vectors, fingers = [6, 14, 17, 20], [9, 23]
            frame.move(state, 3, self._centre)
            frame.reorient(state, 11)
            state[:, 17:20] *= frame.sign[:, None]  # angular velocity is an axial vector
        for column in vectors:
            frame.move(state, column)
        mirrored = frame.sign < 0
        for column in fingers:
            right, left = state[:, column], state[:, column + 1]
            state[:, column], state[:, column + 1] = np.where(mirrored, left, right), np.where(mirrored, right, left)
        return observation

    def mirror_state(self, env: Any) -> None:
        # After a reset the arm is on the centre line and the object lies square, so two numbers change.
        env.goal[1] = 2 * CENTRE_Y - env.goal[1]
        if env.has_object:
            position = env.data.joint("object0:joint").qpos
            position[1] = 2 * CENTRE_Y - position[1]


class _Frames:
    """Applies one frame to each row, in place."""

    def __init__(self, frames: np.ndarray) -> None:
        self.sign, turn = np.ascontiguousarray(frames.T)
        self._cos, self._sin = np.cos(turn), np.sin(turn)

    def _turn(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._cos * x - self._sin * y, self._sin * x + self._cos * y

    def move(self, rows: np.ndarray, column: int, centre: tuple[float, float] = (0, 0)) -> None:
        """The vector whose x is at `column`; a point, if it is given a `centre`."""
        x, y = self._turn(rows[:, column] - centre[0], (rows[:, column + 1] - centre[1]) * self.sign)
        rows[:, column], rows[:, column + 1] = x + centre[0], y + centre[1]

    def reorient(self, rows: np.ndarray, column: int) -> None:
        """The Euler angles at `column`, with R = Rx Ry Rz. The new R is Rz(turn) S R S, S = diag(1, sign, 1)."""
        angles = np.stack([rows[:, column] * self.sign, rows[:, column + 1], rows[:, column + 2] * self.sign])
        (c0, c1, c2), (s0, s1, s2) = np.cos(angles), np.sin(angles)
        r00, _ = self._turn(c1 * c2, c0 * s2 + s0 * s1 * c2)
        r01, _ = self._turn(-c1 * s2, c0 * c2 - s0 * s1 * s2)
        r02, r12 = self._turn(s1, -s0 * c1)
        r22 = c0 * c1
        rows[:, column] = -np.arctan2(r12, r22)
        rows[:, column + 1] = np.arctan2(r02, np.sqrt(r12 * r12 + r22 * r22))
        rows[:, column + 2] = -np.arctan2(r01, r00)


def _swap_legs(values: np.ndarray) -> np.ndarray:
    """The last six entries are three joints of the right leg, then of the left."""
    return np.concatenate([values[..., :-6], values[..., -3:], values[..., -6:-3]], axis=-1)


_WALKER = Mirror(
    observation=lambda obs: np.concatenate([_swap_legs(obs[:, :-9]), _swap_legs(obs[:, -9:])], axis=-1),
    action=_swap_legs,
    state=lambda env: env.set_state(_swap_legs(env.data.qpos), _swap_legs(env.data.qvel)),
)


def known_symmetry(env: Env) -> Symmetry | None:
    reshaped = any(isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper) for wrapper in wrappers_of(env))
    if reshaped or env.observation_space != env.unwrapped.observation_space or env.unwrapped.spec is None:
        return None
    name = env_name(env)
    if re.fullmatch(r"Fetch(Reach|Push|PickAndPlace)(Dense)?-v4", name):
        return FetchSymmetry(base_x=0.6919, max_plane_angle=0.1443)
    if re.fullmatch(r"FetchSlide(Dense)?-v4", name):
        return FetchSymmetry(base_x=0.3369, max_plane_angle=0.0697)
    # The two feet of Walker2d-v4 differ in friction, and another model file may be lopsided too.
    return _WALKER if name == "Walker2d-v5" and "xml_file" not in env.unwrapped.spec.kwargs else None


def declared_symmetry(env: Env) -> Symmetry:
    """The environment's `symmetry` attribute, or the one shipped for it. Never a guess."""
    symmetry = env_attribute(env, "symmetry") or known_symmetry(env)
    if not isinstance(symmetry, Symmetry):
        raise UsageError(
            f"No symmetry is declared for {env_name(env)}. The Fetch tasks and Walker2d-v5 have one, unless a wrapper "
            "changes their observations or actions. Give the environment a `symmetry = spinup.Mirror(...)` "
            "attribute, pass Kaleidoscope(..., symmetry=...), or drop ker from --replay."
        )
    return symmetry
