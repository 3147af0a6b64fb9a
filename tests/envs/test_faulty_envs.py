"""Environments that go wrong, or stray from the usual."""

import gymnasium as gym
import numpy as np
import psutil
import pytest
import toys
from helpers import (
    assert_same_runs,
    saved_steps,
    slow,
    stop_at,
    tiny,
)  # fmt: skip

import spinup


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", r"step\(\) raised OSError: the cable is loose \(.*toys.py, line"),
        ("exit", r"step\(\) raised SystemExit"),
        ("nan", "observation with NaN or infinity, at flat index 0"),
        ("inf", "the reward inf"),
        ("shape", r"has shape \(1,\), but its space says \(2,\)"),
        ("rewards", "one number as the reward"),
        ("old", "Port it to Gymnasium"),
    ],
)
def test_a_faulty_environment_is_named_with_the_step(fault, message):
    with pytest.raises(spinup.TrainingError, match=f"At step 120: The environment's.*{message}"):
        tiny("sac", "Faulty-v0", env_kwargs={"fault": fault}, save_freq=1, output_dir="run").learn()
    assert saved_steps("run") == 119
    assert np.isfinite(spinup.load_policy("run")(np.zeros(2))).all()


@pytest.mark.parametrize(
    ("fault", "message"), [("die", "worker 0 died with exit status 3"), ("raise", "the cable is loose")]
)
@slow
def test_a_failing_worker_is_an_error_not_a_hang(fault, message):
    before = set(psutil.Process().children())
    with pytest.raises(spinup.TrainingError, match=f"At step 120: .*{message}"):
        tiny("ppo", "Faulty-v0", env_kwargs={"fault": fault, "at": 60}, num_envs=2, env_workers=2).learn()
    assert set(psutil.Process().children()) <= before


@slow
def test_workers_change_nothing_and_resume():
    tiny("sac", toys.Line, num_envs=3, output_dir="here").learn()
    tiny("sac", toys.Line, num_envs=3, env_workers=2, output_dir="there").learn([stop_at(100)])
    tiny("sac", toys.Line, num_envs=3, env_workers=2, output_dir="there").learn()
    assert_same_runs("here", "there")


def test_what_real_environments_also_return():
    class Loose(toys.Match):
        def step(self, action):
            obs, reward, terminated, truncated, _ = super().step(action)
            action *= 0  # it may scribble on what it is given
            return obs.tolist(), np.array([reward]), np.array(terminated), int(truncated), {"text": object()}

    for env, folder in (Loose, "loose"), (toys.Match, "clean"):
        tiny("ppo", env, output_dir=folder).learn()
    assert_same_runs("loose", "clean")


def test_an_endless_test_episode_is_cut(monkeypatch):
    monkeypatch.setattr("spinup.core.evaluation.ENDLESS_EPISODE", 30)
    with pytest.warns(spinup.SpinupWarning, match="no time limit"):
        assert tiny("sac", lambda: toys.Match(10**9), steps=50).learn()["TestEpLen"][0] == 30


def test_a_wrapper_with_statistics_is_warned_about():
    with pytest.warns(spinup.SpinupWarning, match="NormalizeObservation keeps statistics"):
        tiny("sac", lambda: gym.wrappers.NormalizeObservation(toys.Match()))


def test_an_old_gym_environment_is_told_what_to_change():
    class Old:
        step = reset = None

    class HalfPorted(toys.Match):
        def reset(self):
            return np.zeros(2)

    for env in Old(), Old, HalfPorted:
        with pytest.raises(spinup.SpinupError, match=r"let reset\(\*, seed=None, options=None\) return \(obs, info\)"):
            tiny("sac", env).learn()
