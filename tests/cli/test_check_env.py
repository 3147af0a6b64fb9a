"""The check_env command."""

import gymnasium as gym
import numpy as np
import pytest
import toys
from helpers import (
    cli,
)  # fmt: skip


class Unseeded(toys.Match):
    action_space = toys.box(2, np.inf)

    def __init__(self):
        super().__init__(length=10**9)

    def reward(self, action):
        return np.random.default_rng().random()


class WrongReward(toys.Line):
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, reward + 1, *rest


gym.register("Unseeded-v0", Unseeded)
gym.register("WrongReward-v0", WrongReward)


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        ("CartPole-v1", 0, ["ok       seeding", "500 steps", "Algorithms: vpg, trpo, ppo, recurrent_ppo, dqn\n"]),
        (
            "FetchReach-v4",
            0,
            [
                "ok       goals",
                "ok       symmetry",
                "Replay wrappers: her, ker, ger, relocate, moved, ere, nstep, per, lap",
            ],
        ),
        (
            "Unseeded-v0",
            0,
            [
                "warning  actions",
                "warning  seeding",
                "warning  time limit",
                "Algorithms: vpg, trpo, ppo, recurrent_ppo\n",
            ],
        ),
        ("WrongReward-v0", 1, ["error    goals", "Replay wrappers: ere, nstep, per"]),
        ("Faulty-v0 --env_kwargs:fault old", 1, ["error    API", "Port it to Gymnasium"]),
    ],
)
def test_check_env(capsys, words, status, expected):
    found, output = cli(capsys, "check_env", *words.split())
    assert found == status, output
    assert [text for text in expected if text not in output] == []
