"""An environment of your own: push a cart along a rail until it rests at the origin.

python -m spinup.run check_env examples.own_env:Cart-v0
python -m spinup.run sac --env examples.own_env:Cart-v0 --steps 5000 --start_steps 1000 --hid [64,64]
"""

import gymnasium as gym
import numpy as np


class Cart(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)  # position and speed
    action_space = gym.spaces.Box(-2.0, 2.0, (1,), np.float32)  # force, within its real limits

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)  # seeds self.np_random; draw all randomness from that
        self.state = np.array([self.np_random.uniform(-1, 1), 0], np.float32)
        return self.state.copy(), {}

    def step(self, action: np.ndarray) -> tuple:
        self.state[1] = 0.9 * self.state[1] + 0.1 * action[0]
        self.state[0] += 0.1 * self.state[1]
        distance = abs(float(self.state[0]))
        terminated = distance > 3  # it left the rail: a true end, after which nothing more is earned
        reward = -50.0 if terminated else -distance
        return self.state.copy(), reward, terminated, False, {"is_success": distance < 0.1}


gym.register("Cart-v0", Cart, max_episode_steps=40)  # the time limit sets `truncated`
