"""The policies that ship with spinup."""

import json
import statistics

import pretrain
import pytest
from helpers import cli, slow, tiny

import spinup
from spinup.runs.policy_file import read_policy
from spinup.runs.pretrained import FOLDER, pretrained_tasks

SCORES = json.loads(pretrain.SCORES.read_text())


def test_the_promised_tasks_have_a_policy_and_a_score():
    robots = [f"Fetch{name}-v4" for name in ("Reach", "Push", "PickAndPlace", "Slide")]
    walkers = [f"{name}-v4" for name in ("Swimmer", "HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid")]
    assert pretrained_tasks() == sorted(SCORES) == sorted([*robots, *walkers, "Humanoid-v4-sop"])
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 5e6
    assert {read_policy(file)["about"]["config"]["output_dir"] for file in FOLDER.glob("*.safetensors")} == {None}


@slow
@pytest.mark.parametrize("task", SCORES)
def test_each_policy_still_earns_its_score(task):
    # Another CPU rounds differently, and so plays other episodes. The margins allow for that, and for a fall or two.
    if task.startswith("Fetch"):
        assert statistics.fmean(pretrain.scores(task, 30, seed=0)) >= 0.7 * SCORES[task]["score"]
    else:
        assert statistics.median(pretrain.scores(task, 5, seed=0)) >= 0.7 * SCORES[task]["score"]


def test_one_command_plays_a_shipped_policy(capsys):
    status, output = cli(capsys, "test_policy", "pretrained:FetchReach-v4", "-d", "-nr", "-n", "2")
    assert status == 0
    assert "SuccessRate |               1 |" in output


def test_training_can_start_from_a_shipped_policy():
    settings = {"steps": 50, "update_after": 0, "updates_per_step": 0.02, "lr": 1e-6, "num_test_episodes": 10}
    with pytest.warns(UserWarning, match="no weights for critics"):
        history = spinup.SAC("FetchReach-v4", init_from="pretrained:FetchReach-v4", **settings).learn()
    assert history["TestSuccessRate"].iloc[-1] >= 0.9


@pytest.mark.parametrize("name", ["pretrained:Humanoid-v5", "pretrained:../pretrained/Ant-v4", "pretrained:"])
def test_a_wrong_name_is_answered_with_the_right_ones(capsys, name):
    status, output = cli(capsys, "test_policy", name)
    assert status == 2
    assert "Choose from Ant-v4, FetchPickAndPlace-v4" in output


def test_a_folder_of_that_name_comes_first():
    agent = tiny("ppo", output_dir="pretrained:Ant-v4")
    agent.learn()
    assert spinup.load_policy("pretrained:Ant-v4").config.env == agent.config.env != "Ant-v4"


@pytest.mark.parametrize(
    ("algorithm", "names"),
    [
        ("ppo", ["Ant-v4", "Walker2d-v4"]),
        ("trpo", ["Hopper-v4", "Swimmer-v4"]),
        ("sac", ["HalfCheetah-v4", "Humanoid-v4"]),
        ("sac", ["FetchReach-v4", "FetchPush-v4", "FetchPickAndPlace-v4", "FetchSlide-v4"]),
        ("sop", ["Humanoid-v4-sop"]),
    ],
)
def test_a_name_keeps_the_algorithm_that_init_from_needs(algorithm, names):
    for name in names:
        assert read_policy(FOLDER / f"{name}.safetensors")["about"]["algorithm"] == algorithm
