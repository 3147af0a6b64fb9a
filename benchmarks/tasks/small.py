"""Small tasks that each need one ability, such as memory. Each is named as benchmarks/tasks/small.py:NAME."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class PixelPendulum(gym.Wrapper):
    """Pendulum-v1 as a grey picture of its rod, with each action held for two steps. Its speed is not shown."""

    def __init__(self, side=32):
        super().__init__(gym.make("Pendulum-v1"))
        self.observation_space = spaces.Box(0, 255, (1, side, side), np.uint8)
        self._y, self._x = np.meshgrid(np.linspace(1.25, -1.25, side), np.linspace(-1.25, 1.25, side), indexing="ij")

    def _draw(self, obs):
        up, right = obs[:2]
        along = np.clip(self._x * right + self._y * up, 0, 1)
        distance = np.hypot(self._x - along * right, self._y - along * up)
        return (255 * np.clip(2 - distance / 0.1, 0, 1)).astype(np.uint8)[None]

    def reset(self, *, seed=None, options=None):
        obs, info = self.env.reset(seed=seed, options=options)
        return self._draw(obs), info

    def step(self, action):
        first = self.env.step(action)[1]
        obs, second, terminated, truncated, info = self.env.step(action)
        return self._draw(obs), first + second, terminated, truncated, info


class Catch(gym.Env):
    """A paddle must be under a falling ball, seen in colour. A catch pays 1, and a miss -1."""

    observation_space, action_space = spaces.Box(0, 255, (24, 24, 3), np.uint8), spaces.Discrete(3)

    def _draw(self):
        cells = np.zeros((8, 8, 3), np.uint8)
        cells[self._row, self._ball, 0] = cells[-1, self._paddle, 2] = 255
        return cells.repeat(3, 0).repeat(3, 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._row, (self._ball, self._paddle) = 0, self.np_random.integers(8, size=2)
        return self._draw(), {}

    def step(self, action):
        self._row, self._paddle = self._row + 1, np.clip(self._paddle + action - 1, 0, 7)
        has_landed = self._row == 7
        return self._draw(), has_landed * (1.0 if self._ball == self._paddle else -1.0), has_landed, False, {}


def BlindCartPole():
    """CartPole-v1 with its two velocities hidden."""
    env = gym.make("CartPole-v1")
    space = spaces.Box(env.observation_space.low[::2], env.observation_space.high[::2])
    return gym.wrappers.TransformObservation(env, lambda obs: obs[::2], space)


class BitFlip(gym.Env):
    """Flip one bit at a time until the goal's are matched (Andrychowicz et al., 2017)."""

    def __init__(self, bits=15):
        self.action_space, self._bits = spaces.Discrete(bits), bits
        self.observation_space = spaces.Dict(
            achieved_goal=spaces.MultiBinary(bits), desired_goal=spaces.MultiBinary(bits)
        )

    def _observe(self):
        return {"achieved_goal": self._state.copy(), "desired_goal": self._goal.copy()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps, (self._state, self._goal) = 0, self.np_random.integers(2, size=(2, self._bits), dtype=np.int8)
        return self._observe(), {}

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(-1) - 1.0

    def compute_terminated(self, achieved, desired, info):
        return (achieved == desired).all(-1)

    def step(self, action):
        self._state[action] ^= 1
        self._steps += 1
        reward = float(self.compute_reward(self._state, self._goal, {}))
        return self._observe(), reward, reward == 0, self._steps >= self._bits, {"is_success": reward == 0}


class Dials(gym.Env):
    """Three dials must be set to the positions that are shown. A step pays the share that are right."""

    observation_space = action_space = spaces.MultiDiscrete([3, 4, 5])
    positions = action_space.nvec

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._shown = self.np_random.integers(self.positions).astype(self.observation_space.dtype)
        return self._shown.copy(), {}

    def step(self, action):
        return self._shown.copy(), float(np.mean(action == self._shown)), True, False, {}


class Switches(Dials):
    """The same with six switches."""

    observation_space = action_space = spaces.MultiBinary(6)
    positions = np.full(6, 2)
