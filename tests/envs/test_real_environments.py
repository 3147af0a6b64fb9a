"""Robots, exclusive devices and simulators with habits of their own."""

import itertools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
import toys
from helpers import ReplayRecorder, RolloutRecorder, assert_same_runs, cli, saved_steps, slow, tiny, tiny_flags

import spinup


class Robot(toys.Match):
    """It refuses to be opened twice, and keeps all that it is asked to do."""

    is_open, actions, ports, fails_at = False, [], [], None

    def __init__(self, port=0):
        super().__init__()
        assert not Robot.is_open, "the device is busy"
        Robot.is_open = True
        Robot.ports.append(port)

    def step(self, action):
        if len(Robot.actions) == Robot.fails_at:
            raise OSError("emergency stop")
        Robot.actions.append(action)
        return super().step(action)

    def close(self):
        Robot.is_open = False


gym.register("Robot-v0", Robot)


@pytest.fixture(autouse=True)
def fresh_robot():
    Robot.is_open, Robot.actions, Robot.ports, Robot.fails_at = False, [], [], None


@pytest.mark.parametrize("settings", [{"num_test_episodes": 0}, {"real_robot": True}, {"test_env": "Match-v0"}])
def test_an_exclusive_device_is_opened_once_and_closed(capsys, settings):
    assert cli(capsys, *tiny_flags("sac", "Robot-v0", **settings))[0] == 0
    assert Robot.ports == [0]
    assert not Robot.is_open


def test_a_robot_keeps_its_steps_after_an_error_and_repeats_none_of_them(capsys):
    Robot.fails_at = 73
    words = tiny_flags("sac", "Robot-v0", real_robot=True, num_test_episodes=0, output_dir="run")
    assert "All steps before it are saved" in cli(capsys, *words, "--env_kwargs:port", 7)[1]
    assert saved_steps("run") == 73
    Robot.fails_at = None
    assert cli(capsys, "resume", "run")[0] == 0
    assert len(Robot.actions) == 200
    assert Robot.ports == [7, 7]


def test_an_error_in_a_test_episode_loses_no_training_step():
    Robot.fails_at = 60
    with pytest.raises(spinup.TrainingError, match="emergency stop"):
        tiny("sac", "Robot-v0", real_robot=True, output_dir="run").learn()
    assert saved_steps("run") == 56  # the end of the episode in which the first epoch ended


def test_updates_by_episode_never_come_between_two_steps_of_one():
    class Watching(ReplayRecorder):
        def update(self, batch):
            moments.add(len(Robot.actions) % 7)

    moments = set()
    tiny(Watching, "Robot-v0", real_robot=True, update_every="episode").learn()
    assert moments == {0}


def test_one_environment_inside_fresh_wrappers_does_not_pass_for_several():
    shared = toys.Match()
    with pytest.raises(spinup.UsageError, match="one and the same environment"):
        tiny("sac", lambda: gym.wrappers.RecordEpisodeStatistics(shared), num_envs=4).learn()
    assert (tiny("sac", lambda: gym.wrappers.RecordEpisodeStatistics(shared)).learn()["EpLen"] == 7).all()


def with_bound(bound):
    return type("Bounded", (toys.Match,), {"action_space": toys.box(2, bound)})


def test_other_action_bounds_are_another_task():
    tiny("sac", with_bound(0.1), steps=100, output_dir="run").learn()
    with pytest.raises(spinup.UsageError, match=r"actions range over \[-1, 1\], not \[-0.1, 0.1\]"):
        tiny("sac", with_bound(1.0), output_dir="run")
    with pytest.warns(spinup.SpinupWarning, match="will mean something else"):
        tiny("sac", with_bound(1.0), init_from="run")
    with pytest.warns(spinup.SpinupWarning, match="differs from the training environment"):
        tiny("sac", with_bound(0.1), test_env=with_bound(1.0), steps=50).learn()


def test_bounds_that_stand_in_for_none_are_pointed_out():
    with pytest.warns(spinup.SpinupWarning, match="its spread is 61"):
        tiny("ppo", with_bound(100.0))
    assert tiny("ppo", with_bound(100.0), log_std=-5).config.log_std == -5


def test_seeds_fit_a_signed_integer():
    env = toys.Counter()
    tiny("ppo", env).learn()
    assert 2**30 < max(env.seeds) < 2**31


@pytest.mark.parametrize("recorder", [ReplayRecorder, RolloutRecorder])
def test_an_environment_that_seeds_pytorch_does_not_repeat_the_exploration(recorder):
    class Reseeding(Robot):
        def reset(self, **options):
            torch.manual_seed(1)
            return super().reset(**options)

    tiny(recorder, Reseeding, steps=140, num_test_episodes=0).learn()
    assert len(np.unique(np.reshape(Robot.actions, (20, -1)), axis=0)) == 20


@pytest.mark.parametrize(
    ("infos", "at_the_end", "at_any_step"),
    [
        ([{}] * 11 + [{"is_success": True}], 0.25, 0.25),
        ([{"is_success": float("nan")}], 0, 0),
        ([{"success": 0.0}, {"success": 1.0}, {"success": 0.0}], 0, 1),
    ],
    ids=["only successes are reported", "NaN", "in mid-episode"],
)
@pytest.mark.parametrize("prefix", ["", "Test"])
def test_success_rates(infos, at_the_end, at_any_step, prefix):
    class Reporting(toys.Counter):
        def step(self, action):
            return *super().step(action)[:4], infos[(self.steps - 1) % len(infos)]

    history = tiny(RolloutRecorder, Reporting, steps=96, steps_per_epoch=48, num_test_episodes=4).learn()
    assert history[f"{prefix}SuccessRate"].tolist() == pytest.approx([at_the_end] * 2)
    assert history[f"{prefix}AnySuccessRate"].tolist() == pytest.approx([at_any_step] * 2)


@slow
def test_a_simulator_that_a_worker_starts_can_be_terminated():
    class Starter(gym.Wrapper):
        def step(self, action):
            code = "import signal; print(signal.getsignal(signal.SIGTERM) == signal.SIG_DFL)"
            is_default = subprocess.check_output([sys.executable, "-S", "-c", code], text=True) == "True\n"
            return self.env.step(action)[0], float(is_default), True, False, {}

    settings = {"steps": 2, "steps_per_epoch": 2, "num_test_episodes": 0, "env_workers": 1}
    assert tiny("vpg", lambda: Starter(gym.make("Pendulum-v1")), **settings).learn()["AverageEpRet"][0] == 1


def test_an_id_without_a_version_takes_the_newest_and_says_which(capsys):
    assert "VPG on CartPole-v1" in cli(capsys, *tiny_flags("vpg", "CartPole", steps=50, quiet=False))[1]


def test_a_close_that_raises_costs_nothing():
    class Stubborn(toys.Match):
        def close(self):
            raise RuntimeError("the viewer is gone")

    with pytest.warns(spinup.SpinupWarning, match="the viewer is gone"):
        assert tiny("vpg", Stubborn).learn().attrs["status"] == "finished"


def test_a_task_that_is_drawn_when_the_environment_is_made_differs_between_seeds():
    class Drawn(Robot):
        def __init__(self):
            super().__init__()
            self.level = np.random.rand()

        def reward(self, action):
            return self.level

    runs = (tiny("vpg", Drawn, steps=50, num_test_episodes=0, seed=seed) for seed in (0, 1))
    assert len({run.learn()["AverageEpRet"][0] for run in runs}) == 2


def test_a_factory_that_returns_its_owners_environment_is_neither_closed_nor_replayed_on():
    robot = Robot()
    for steps in 60, 61:
        tiny("sac", lambda: robot, steps=steps, num_test_episodes=0).learn()
    assert len(Robot.actions) == 61
    assert Robot.is_open


@pytest.mark.parametrize("failing_reset", [3, 11], ids=["of training", "of a test episode"])
def test_after_a_reset_that_failed_a_run_goes_on_as_if_unbroken(failing_reset):
    class Flaky(toys.Match):
        def reset(self, **options):
            if next(resets) == failing_reset:
                raise OSError("try again")
            return super().reset(**options)

    resets = itertools.count(100)
    tiny("sac", Flaky, num_test_episodes=5, output_dir="whole").learn()
    resets = itertools.count(1)
    with pytest.raises(spinup.TrainingError, match="try again"):
        tiny("sac", Flaky, num_test_episodes=5, output_dir="run").learn()
    tiny("sac", Flaky, num_test_episodes=5, output_dir="run").learn()
    assert_same_runs("whole", "run")
