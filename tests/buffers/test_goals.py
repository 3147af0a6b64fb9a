"""Hindsight on goal environments that are not like Fetch."""

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium import spaces
from helpers import DoubleDQN, ReplayRecorder, slow, tiny
from replays import ACHIEVED, DESIRED, draw, filled

import spinup
from spinup.buffers import Hindsight, ReplayBuffer


def test_success_is_recomputed_both_ways_and_a_crash_stays():
    replay, rows = filled({"her": {"strategy": "episode"}}, capacity=1000, steps=300, make=toys.Line)
    samples = draw(replay, 5000)
    reached = np.abs(samples.next_obs[:, ACHIEVED] - samples.next_obs[:, DESIRED]) <= 0.1
    crashed = samples.next_obs[:, ACHIEVED] < -0.9
    really_succeeded = np.array([row["info"]["is_success"] for row in rows])[samples.ids]
    assert all(case.any() for case in (reached & ~really_succeeded, ~reached & really_succeeded, crashed & ~reached))
    assert np.array_equal(samples.discount == 0, reached | crashed)
    assert np.array_equal(samples.reward, reached - 1.0)


class ScalarLine(toys.Line):
    """Given a batch, its functions return one number for all of it."""

    def compute_reward(self, achieved, desired, info):
        return -float(np.linalg.norm(achieved - desired) > 0.1)


class FirstRowLine(toys.Line):
    """Given a batch, its reward has the right shape but the wrong values."""

    def compute_reward(self, achieved, desired, info):
        return np.full(achieved.shape[:-1], float(self.reached(achieved, desired).flat[0]) - 1)


class BranchingLine(toys.Line):
    def compute_reward(self, achieved, desired, info):
        return 0.0 if abs(achieved - desired) <= 0.1 else -1.0


@pytest.mark.parametrize("make", [ScalarLine, FirstRowLine, BranchingLine])
def test_functions_that_take_no_batch_are_still_right(make):
    samples = draw(filled({"her": {}}, make=make)[0], 500)
    assert np.array_equal(
        samples.reward == 0, np.abs(samples.next_obs[:, ACHIEVED] - samples.next_obs[:, DESIRED]) <= 0.1
    )


def test_info_that_appears_only_sometimes_reaches_the_reward():
    class Bumps(toys.Line):
        def compute_reward(self, achieved, desired, info):
            return super().compute_reward(achieved, desired, info) - (5 if info.get("bump") is np.True_ else 0)

        def step(self, action):
            obs, reward, *flags, info = super().step(action)
            return (obs, reward - 5, *flags, info | {"bump": True}) if action > 0.7 else (obs, reward, *flags, info)

    samples = draw(filled({"her": {}}, make=Bumps)[0], 500)
    assert np.array_equal(samples.reward < -4, samples.action[:, 0] > 0.7)
    assert (samples.reward < -4).any()


@pytest.mark.parametrize("kwargs", [{}, {"continuing_task": False}, {"reset_target": True}])
@slow
def test_point_maze(kwargs):
    maze = {"maze_map": [[1] * 4, [1, 0, 0, 1], [1] * 4], "max_episode_steps": 80}
    algorithm = tiny(ReplayRecorder, "PointMaze_UMaze-v3", env_kwargs=maze | kwargs, steps=1500, updates_per_step=0.2)
    history = algorithm.learn()
    next_obs = algorithm.seen("next_obs")
    reached = (next_obs[:, :2] - next_obs[:, 2:4]).norm(dim=1) <= 0.45
    assert algorithm.config.replay == "her"
    assert 0.2 < reached.float().mean() < 0.9
    assert (algorithm.seen("reward") == reached).all()
    assert ((algorithm.seen("discount") == 0) == (reached & ("continuing_task" in kwargs))).all()
    assert "TestSuccessRate" in history


def test_a_reward_that_the_goal_functions_do_not_explain_is_found_at_the_start():
    def make():
        return gym.wrappers.TransformReward(toys.Line(), lambda reward: 10 * reward + 1)

    with pytest.raises(spinup.TrainingError, match=r"At step 1: The environment gave the reward .*reward_fn"):
        tiny("sac", make).learn()
    replay = Hindsight(ReplayBuffer(), reward_fn=lambda a, d, info: 10 * toys.Line().compute_reward(a, d, info) + 1)
    algorithm = tiny(ReplayRecorder, make, replay=replay)
    algorithm.learn()
    assert set(algorithm.seen("reward").tolist()) == {-9, 1}


def test_an_ending_on_success_that_is_not_declared_is_found():
    class Silent(toys.Line):
        compute_terminated = None

    with pytest.raises(spinup.TrainingError, match=r"ends episodes on success.*terminated_fn"):
        tiny("sac", Silent).learn()
    algorithm = tiny(
        ReplayRecorder, Silent, replay=Hindsight(ReplayBuffer(), terminated_fn=toys.Line().compute_terminated)
    )
    algorithm.learn()
    assert (algorithm.seen("discount")[algorithm.seen("reward") == 0] == 0).all()


@pytest.mark.parametrize(
    ("env", "replay", "message"),
    [
        ("Pendulum-v1", "her", "has no goals"),
        ("Line-v0", "ker", "No symmetry is declared"),
        ("Walker2d-v4", "ker", "No symmetry is declared"),
        ("PointMaze_UMaze-v3", "her+ger", "Give --ger:radius"),
    ],
)
def test_a_wrapper_refuses_an_environment_that_it_does_not_fit(env, replay, message):
    with pytest.raises(spinup.UsageError, match=message):
        tiny("sac", env, replay=replay)


class BitFlip(gym.Env):
    """The HER paper's example: flip bits until they equal the goal."""

    observation_space = spaces.Dict(achieved_goal=spaces.MultiBinary(10), desired_goal=spaces.MultiBinary(10))
    action_space = spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, 10), dtype=np.int8)
        return {"achieved_goal": self.bits, "desired_goal": self.goal}, {}

    def compute_terminated(self, achieved, desired, info):
        return not (achieved ^ desired).any()  # only works on integers

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(-1) - 1.0

    def step(self, action):
        self.bits[action] ^= 1
        done = self.compute_terminated(self.bits, self.goal, {})
        return {"achieved_goal": self.bits, "desired_goal": self.goal}, done - 1.0, done, False, {"is_success": done}


@slow
def test_hindsight_makes_bit_flipping_learnable():
    settings = {"steps": 4000, "steps_per_epoch": 4000, "max_ep_len": 10, "batch_size": 64, "gamma": 0.9, "lr": 3e-3}
    rates = [
        tiny(DoubleDQN, BitFlip, replay=replay, goal_offset=True, num_test_episodes=50, **settings).learn()[
            "TestSuccessRate"
        ][0]
        for replay in ("her", "uniform")
    ]
    assert rates[0] > 0.8 > 0.2 > rates[1]


def test_stop_at_success_waits_for_a_full_window():
    class Easy(toys.Line):
        distance_threshold = 9

    assert len(tiny("sac", Easy, stop_at_success=1.0, stop_window=6).learn()) == 3
