"""The user's wrappers and factory, from the command line."""

import json
from pathlib import Path

import pytest
import toys
from helpers import RolloutRecorder, cli, read_log, slow, tiny, tiny_flags

import spinup
from spinup.utils.test_policy import load_policy_and_env

MINE = """
import pathlib
import gymnasium as gym
import toys

pathlib.Path("imported").touch()

def make_env(length=3, render_mode=None):
    return toys.Counter(length)

def doubled(env):
    return gym.wrappers.TransformReward(env, lambda reward: 2 * reward)

class PlusOne(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 1

def nothing(env):
    pass
"""
ENV, WRAPPERS = ["--env", "mine.py:make_env"], ["--wrappers", "[mine.py:PlusOne,mine.py:doubled]"]


@pytest.fixture(autouse=True)
def mine(in_scratch_folder):
    Path("mine.py").write_text(MINE)


def train(capsys, *more):
    return cli(capsys, *tiny_flags("sac", ENV[1], steps=100, output_dir="run"), *more)


def test_they_apply_in_order_and_again_when_named_again(capsys):
    assert train(capsys, *WRAPPERS, "--env_kwargs:length", 5)[0] == 0
    assert cli(capsys, "resume", "run", *ENV, *WRAPPERS, "--steps", 200)[0] == 0
    assert set(read_log("run")[["AverageEpRet", "AverageTestEpRet"]].to_numpy().flat) == {5 * (1 + 1) * 2}
    assert "EpRet 20.000" in cli(capsys, "test_policy", "run", "-nr", "-n", 1, *ENV, *WRAPPERS)[1]


@pytest.mark.parametrize("command", ["resume", "test_policy"])
def test_a_run_folder_imports_no_code_and_says_what_to_name(capsys, command):
    assert cli(capsys, *tiny_flags("sac", "Pendulum-v1", steps=50, max_ep_len=5, output_dir="run"), *WRAPPERS)[0] == 0
    Path("mine.py").rename("other.py")  # so that an import would fail in its own way
    status, output = cli(capsys, command, "run")
    assert status == 2
    assert f"Name them again: {' '.join(WRAPPERS)}" in output


def test_gymnasiums_own_wrappers_need_no_naming(capsys):
    flags = tiny_flags("sac", "Pendulum-v1", steps=50, max_ep_len=5, output_dir="run")
    assert cli(capsys, *flags, "--wrappers", "gymnasium.wrappers:TimeAwareObservation")[0] == 0
    assert cli(capsys, "resume", "run", "--steps", 100)[0] == 0
    assert cli(capsys, "test_policy", "run", "-nr", "-n", 1)[0] == 0
    assert spinup.load_policy("run").observation_space.shape == (4,)


def test_other_wrappers_than_the_runs_are_refused(capsys):
    train(capsys, *WRAPPERS)
    status, output = cli(capsys, "resume", "run", *ENV, "--wrappers", "mine.py:PlusOne")
    assert status == 2 and "disagrees with the run's" in output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--wrappers", "mine.py:PlusOn"], "Did you mean PlusOne?"),
        (["--wrappers", "ClipAction"], "gymnasium.wrappers:ClipAction"),
        (["--wrappers", "gymnasium.wrappers:TimeLimit"], "name a function of your own"),
        (["--wrappers", "mine.py:nothing"], "returned None, not an environment"),
        (["--env_kwargs:lenght", 3], "Check --env_kwargs"),
    ],
)
def test_a_mistake_gets_one_message(capsys, flags, message):
    status, output = train(capsys, *flags)
    assert status == 2 and message in output
    assert not Path("run").exists()


@slow
def test_a_suite_finds_them_beside_itself_and_only_with_leave(capsys):
    Path("sub").mkdir()
    Path("mine.py").rename("sub/mine.py")
    Path("sub/suite.toml").write_text(
        'methods = ["vpg"]\nenvs = ["mine.py:make_env"]\n'
        'settings = { steps = 50, steps_per_epoch = 50, wrappers = ["mine.py:doubled"] }'
    )
    assert "--allow_code" in cli(capsys, "sweep", "sub/suite.toml")[1]
    assert not Path("imported").exists()
    assert cli(capsys, "sweep", "sub/suite.toml", "--allow_code")[0] == 0
    result = json.loads(next(Path("data").rglob("*.result.json")).read_text())
    assert (result["env"], result["curve"]["AverageEpRet"]) == ("make_env", [6])


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=slow)])
def test_a_factory_learns_its_index_and_tests_run_in_the_workers(workers):
    def make(env_index):
        return toys.Counter(length=env_index + 1, name=env_index)

    algorithm = tiny(RolloutRecorder, make, num_envs=2, env_workers=workers)
    last = algorithm.learn().iloc[-1]
    assert algorithm.seen("obs")[0, :, 0].tolist() == [0, 1]
    assert (last["MinTestEpRet"], last["MaxTestEpRet"]) == ((4, 5) if workers else (3, 3))


def test_a_policys_environment_is_not_made_without_its_wrappers():
    tiny("vpg", toys.Counter, wrappers=["mine.py:doubled"], output_dir="run").learn()
    with pytest.raises(spinup.UsageError, match="wrappers= in Python"):
        load_policy_and_env("run", env=toys.Counter)
    env, _ = load_policy_and_env("run", env=toys.Counter, wrappers=["mine.py:doubled"])
    assert env.step([0])[1] == 2
