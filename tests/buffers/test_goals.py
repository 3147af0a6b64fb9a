"""Hindsight on goal environments that are not like Fetch."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium import spaces
from helpers import DoubleDQN, ReplayRecorder, assert_same_runs, check_resumes_exactly, slow, tiny
from replays import ACHIEVED, DESIRED, draw, filled

import spinup
from spinup.buffers import GoalJitter, Goals, Hindsight, ReplayBuffer
from spinup.envs.goal_rules import GoalRules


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


class Silent(toys.Line):
    compute_terminated = None


def test_an_ending_on_success_may_be_given_as_a_function():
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
@pytest.mark.parametrize("method", [DoubleDQN, "dqn"])
def test_hindsight_makes_bit_flipping_learnable(method):
    settings = {"steps": 4000, "steps_per_epoch": 4000, "max_ep_len": 10, "batch_size": 64, "gamma": 0.9, "lr": 3e-3}
    settings |= {"updates_per_step": 1, "hidden_sizes": (128,)} if method == "dqn" else {}
    rates = [
        tiny(method, BitFlip, replay=replay, goal_offset=True, num_test_episodes=50, **settings).learn()[
            "TestSuccessRate"
        ][0]
        for replay in ("her", "uniform")
    ]
    assert rates[0] > 0.8 > 0.2 > rates[1]


def test_stop_at_success_waits_for_a_full_window():
    class Easy(toys.Line):
        distance_threshold = 9

    assert len(tiny("sac", Easy, stop_at_success=1.0, stop_window=6).learn()) == 3


def gaps(samples):
    return np.abs(samples.next_obs[:, ACHIEVED] - samples.next_obs[:, DESIRED])


class WithoutInfo(Silent):
    def step(self, action):
        return *super().step(action)[:4], {}


@pytest.mark.parametrize("make", [Silent, WithoutInfo, lambda: Silent(cost=0.3)])
def test_an_ending_on_success_that_is_not_declared_is_learned(make):
    samples = draw(filled({"her": {"strategy": "episode"}}, capacity=1000, steps=300, make=make)[0], 5000)
    assert np.array_equal(samples.discount == 0, (gaps(samples) <= 0.1) | (samples.next_obs[:, ACHIEVED] < -0.9))


def test_that_is_said_once_and_resumes_exactly(interrupt_at, capsys):
    check_resumes_exactly(interrupt_at, "sac", Silent)
    tiny("sac", Silent, quiet=False, output_dir="said").learn()
    assert capsys.readouterr().out.count("Episodes end on success") == 1


class Parking(Silent):
    """As highway-env's: a dense reward, an ending on success, and a crash that costs 5 outside compute_reward."""

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired)[..., 0]

    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, reward - 5 * (self.x < self.wall), *rest


def test_a_crash_keeps_its_penalty_and_a_dense_reward_ends_within_the_distance_seen_to_succeed():
    replay, _ = filled({"her": {"strategy": "episode"}}, capacity=1000, steps=300, make=Parking)
    samples = draw(replay, 5000)
    crashed = samples.next_obs[:, ACHIEVED] < -0.9
    assert crashed.any()
    np.testing.assert_allclose(samples.reward, -gaps(samples) - 5 * crashed, atol=1e-5)
    assert (samples.discount[crashed | (gaps(samples) < 0.09)] == 0).all()
    assert (samples.discount[~crashed & (gaps(samples) > 0.1)] > 0).all()


def test_a_reward_that_first_goes_wrong_late_is_found():
    class LateBonus(toys.Line):
        steps = 0

        def step(self, action):
            obs, reward, *rest = super().step(action)
            self.steps += 1
            return obs, reward + 9 * (self.steps == 701), *rest

    with pytest.raises(spinup.TrainingError, match="At step 701: The environment gave the reward"):
        tiny(ReplayRecorder, LateBonus, steps=1000, num_test_episodes=0).learn()


def test_a_goal_on_the_very_edge_of_its_threshold_is_no_mismatch():
    env, just_outside = toys.Line(), np.float32([0.100001, 0, 0, 0])
    rules = GoalRules(env, spinup.Spec(env.observation_space, env.action_space))
    assert rules.check_step(just_outside, just_outside, 0.0, True, {}) == 0
    assert not rules.is_crash(just_outside, just_outside, True, {})


@pytest.mark.parametrize(("change", "is_refused"), [(lambda value: 10 * value, True), (lambda value: value + 1, False)])
def test_a_wrapper_that_rescales_the_goals_is_refused(change, is_refused):
    def make():
        return gym.wrappers.TransformObservation(toys.Line(), lambda obs: {k: change(v) for k, v in obs.items()}, None)

    with pytest.raises(spinup.UsageError, match="wrong units") if is_refused else contextlib.nullcontext():
        assert tiny("sac", make).learn()["TotalUpdates"].iloc[-1] == 190


def test_a_reward_that_ignores_its_goal_is_pointed_out():
    class FromInfo(toys.Line):
        def compute_reward(self, achieved, desired, info):
            return info["is_success"] - 1.0

    with pytest.warns(spinup.SpinupWarning, match="must judge by its first two arguments"):
        tiny(ReplayRecorder, FromInfo).learn()


def test_a_compute_terminated_that_draws_a_new_goal_leaves_an_instance_alone():
    class Restless(toys.Line):
        def compute_terminated(self, achieved, desired, info):
            if self.reached(achieved, desired).all():
                self.goal = self.np_random.uniform(-0.8, 0.8)
            return False

    for cls, folder in (Restless, "restless"), (toys.Line, "calm"):
        tiny("sac", cls(ends_on_success=False), output_dir=folder).learn()
    assert_same_runs("restless", "calm")


def test_jitter_leaves_a_quaternion_alone():
    jitter = GoalJitter(ReplayBuffer())
    spinup.SAC("HandManipulateBlockFull-v1", replay=jitter)
    moved = jitter.relabel(Goals(np.zeros(99), np.ones(99), np.zeros((99, 7)))).desired
    assert moved.any(0).tolist() == [True] * 3 + [False] * 4


def test_nested_goals_are_called_nested():
    class Kitchen(toys.Line):
        observation_space = spaces.Dict(
            dict.fromkeys(["achieved_goal", "desired_goal"], spaces.Dict(kettle=toys.box(2)))
        )

    with pytest.raises(spinup.UsageError, match="are nested"):
        tiny("sac", Kitchen, replay="her")
