"""Demonstrations of FetchPickAndPlace from a scripted controller.

python examples/scripted_demos.py pick-demos
"""

import sys

import numpy as np

import spinup


def controller(obs):
    """Hover over the block with open fingers, come down, close them, and carry the block to the goal."""
    gripper, block, goal = obs["observation"][:3], obs["achieved_goal"], obs["desired_goal"]
    opening, to_block = obs["observation"][9:11].sum(), block - gripper
    if np.linalg.norm(to_block) < 0.015 or (opening < 0.06 and np.linalg.norm(to_block) < 0.025):
        move, fingers = (goal - block if opening < 0.06 else to_block), -1
    elif np.linalg.norm(to_block[:2]) < 0.015 and opening > 0.08:
        move, fingers = to_block, 1
    else:
        move, fingers = to_block + np.array([0, 0, 0.06]), 1
    return np.clip([*(12 * move), fingers], -1, 1)


if __name__ == "__main__":
    episodes = spinup.record("FetchPickAndPlace-v4", controller, sys.argv[1], episodes=25)
    print(f"{sum(episode.success for episode in episodes)} of {len(episodes)} episodes succeeded.")
