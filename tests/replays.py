"""A replay filled with random play."""

import numpy as np
import toys

import spinup
from spinup.buffers import Burst, ReplayBuffer, Step
from spinup.buffers.plan import WRAPPERS
from spinup.buffers.replay import Replay
from spinup.envs.checked import CheckedEnv

GAMMA = 0.9
ACHIEVED, DESIRED, POSITION = 0, 1, 2  # columns of Line's flat observation


class MirroredLine(toys.Line):
    symmetry = spinup.Mirror(
        observation=lambda obs: {key: value * [-1, 1][: value.shape[1]] for key, value in obs.items()},
        action=lambda action: -action,
    )


def filled(wrappers, capacity=60, lanes=2, steps=50, seed=0, make=MirroredLine):
    """A replay with random play in it, and that play as one dict for each row id."""
    stack = ReplayBuffer(capacity)
    for name, options in wrappers.items():
        stack = WRAPPERS[name](stack, **options)
    replay = Replay(stack, make(), gamma=GAMMA, seed=seed, num_envs=lanes)
    spec = replay.spec
    rng, envs, rows = np.random.default_rng(seed), [CheckedEnv(make(), spec) for _ in range(lanes)], []
    for _ in range(steps):
        for lane in envs:
            before = rows[-lanes] if len(rows) >= lanes else None
            fresh = before is None or before["episode_end"]
            obs = lane.reset(int(rng.integers(10**9))) if fresh else before["next_obs"]
            action = spec.actions.random(rng, 1)[0]
            next_obs, reward, terminated, ended, info = lane.step(action)
            rows.append(
                {"obs": obs, "action": action, "reward": reward, "next_obs": next_obs, "terminated": terminated}
                | {"episode_end": ended, "index": 0 if fresh else before["index"] + 1, "info": info}
                | {"episode": len(rows) if fresh else before["episode"]}
            )
        fields = ("obs", "action", "reward", "next_obs", "terminated", "episode_end", "index")
        newest = rows[-lanes:]
        replay.add(
            Step(*(np.array([row[key] for row in newest]) for key in fields), {}, [row["info"] for row in newest])
        )
    return replay, rows


def draw(replay, batch_size, updates=1):
    return replay.sample(batch_size, Burst(np.arange(updates), updates, 0.0))
