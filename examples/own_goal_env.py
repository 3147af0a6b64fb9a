"""A goal environment of your own, with a symmetry: move a point in the plane to a goal.

python -m spinup.run check_env examples.own_goal_env:Point-v0
python -m spinup.run sac --env examples.own_goal_env:Point-v0 --replay her+ker+ger --steps 4000 --steps_per_epoch 1000
"""

import gymnasium as gym
import numpy as np

import spinup

FLIP_Y = np.float32([1, -1])


def mirror_the_simulator(env: Point) -> None:
    env.position, env.goal = env.position * FLIP_Y, env.goal * FLIP_Y


class Point(gym.Env):
    plane = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    observation_space = gym.spaces.Dict(observation=plane, achieved_goal=plane, desired_goal=plane)
    action_space = gym.spaces.Box(-1.0, 1.0, (2,), np.float32)
    distance_threshold = 0.1  # ger moves goals within this distance

    # Each function mirrors a whole batch. Only check_env needs `state`.
    symmetry = spinup.Mirror(
        observation=lambda obs: {name: values * FLIP_Y for name, values in obs.items()},
        action=lambda action: action * FLIP_Y,
        state=mirror_the_simulator,
    )

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict) -> np.ndarray:
        """It judges by its arguments alone, since replay calls it with other goals than the episode's."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < self.distance_threshold) - 1.0

    def observe(self) -> dict:
        return {"observation": self.position, "achieved_goal": self.position, "desired_goal": self.goal}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 2)).astype(np.float32)
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple:
        self.position = self.position + 0.1 * action
        reward = float(self.compute_reward(self.position, self.goal, {}))
        return self.observe(), reward, False, False, {"is_success": reward == 0}


gym.register("Point-v0", Point, max_episode_steps=40)
