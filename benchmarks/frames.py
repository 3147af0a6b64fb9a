"""The memory that replay takes for a million steps of four stacked 84x84 frames. It needs 8 GB.

python benchmarks/frames.py
"""

import gymnasium as gym
import numpy as np
import psutil

import spinup
from spinup.buffers import Replay, Step
from spinup.envs.normalizer import Normalizer

STEPS, LANES, EPISODE = 1_000_000, 50, 1000


class Camera(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 255, (84, 84), np.uint8), gym.spaces.Discrete(6)


def main() -> None:
    spec, process = spinup.Spec(Camera.observation_space, Camera.action_space, frame_stack=4), psutil.Process()
    rows = np.random.default_rng(0).integers(256, size=(LANES, spec.obs_dim)).astype(np.float32)
    before, no = process.memory_info().rss, np.zeros(LANES, bool)
    replay = Replay("uniform", Camera(), num_envs=LANES, capacity=STEPS, normalizer=Normalizer(spec))
    for count in range(STEPS // LANES):
        index = np.full(LANES, count % EPISODE, np.int32)
        replay.add(Step(rows, np.zeros(LANES, np.int64), np.zeros(LANES), rows, no, no, index, {}, [{}] * LANES))
    print(f"{len(replay):,} steps: the process grew by {(process.memory_info().rss - before) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
