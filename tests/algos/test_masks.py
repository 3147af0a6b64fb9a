"""Action masks: in the warm-up, the targets, evaluation and the loaded policy."""

import math

import gymnasium as gym
import numpy as np
import pytest
import torch
import toys
from gymnasium import spaces
from helpers import ON_POLICY, DoubleDQN, assert_same_weights, check_resumes_exactly, cli, set_outputs, slow, tiny

import spinup
from spinup.deploy.export import export_onnx

TAXI = max(name for name in gym.registry if name.startswith("Taxi-v"))


class Strict(gym.Wrapper):
    """Fails at an action that the latest info forbids."""

    def reset(self, **options):
        obs, self.info = self.env.reset(**options)
        return obs, self.info

    def step(self, action):
        assert self.info["action_mask"][action]
        *outcome, self.info = self.env.step(action)
        return *outcome, self.info


class Several(toys.Gate):
    action_space = spaces.MultiDiscrete([3, 2])

    def action_masks(self):
        return np.concatenate([self.allowed, self.allowed[:2] | [False, not self.allowed[0]]])

    def info(self):
        return {}

    def reward(self, action):
        assert self.action_masks()[[action[0], 3 + action[1]]].all()
        return float(action.sum())


@pytest.mark.parametrize("name", [*ON_POLICY, "dqn"])
def test_a_taxi_takes_no_illegal_action(name, capsys):
    settings = {"random_action_prob": 0.3} if name == "dqn" else {}
    tiny(name, TAXI, wrappers=[Strict], max_ep_len=30, num_envs=2, output_dir="run", **settings).learn()
    assert cli(capsys, "test_policy", "run", "-n", 3, "-nr", "--wrappers", f"{__file__}:Strict")[0] == 0


def test_held_actions_are_refused_where_there_are_masks():
    with pytest.raises(spinup.UsageError, match="Drop --random_action_hold"):
        tiny("dqn", TAXI, random_action_hold=3)


def test_the_strict_taxi_does_catch_a_run_without_masks():
    with pytest.raises(spinup.TrainingError, match="AssertionError"):
        tiny("ppo", TAXI, wrappers=[Strict], action_masks="off").learn()


@pytest.mark.parametrize("name", ["ppo", "trpo"])
def test_several_choices_are_masked_by_the_environments_method(name):
    assert len(tiny(name, Several).learn()) == 4


@pytest.mark.parametrize("double", [False, True])
def test_the_target_takes_the_best_allowed_action(double):
    dqn = tiny("dqn", "Gate-v0", dueling=False, double=double)
    set_outputs(dqn.q, [1.0, 5.0, 3.0])
    set_outputs(dqn.target_q, [10.0, 40.0, 20.0])
    obs, next_obs, one = torch.tensor([[0.0, 0, 1, 1, 1]]), torch.tensor([[0.0, 0, 1, 0, 1]]), torch.ones(1)
    report = dqn.update(spinup.Batch(obs, torch.tensor([0]), one, one / 2, next_obs, one))
    assert report["priority"].item() == 1 + 20 / 2 - 1


def test_forbidden_actions_have_no_probability_and_no_entropy():
    ppo = tiny("ppo", "Gate-v0")
    set_outputs(ppo.policy, [0.0, 7.0, 0.0])
    choices = ppo.policy(torch.tensor([[0.0, 0, 1, 0, 1]]))
    assert choices.probs.tolist() == [[0.5, 0, 0.5]]
    assert choices.entropy().item() == pytest.approx(math.log(2))


def test_a_loaded_policy_takes_a_mask():
    tiny("dqn", "Gate-v0", output_dir="run").learn()
    policy, obs = spinup.load_policy("run", deterministic=False), np.zeros((3, 2))
    assert policy(obs, mask=np.eye(3)).tolist() == [0, 1, 2]
    assert policy(obs[0], mask=[False, False, True]) == 2
    with pytest.warns(spinup.SpinupWarning, match="Pass mask="):
        policy(obs)
    for mask, message in ([0, 0, 0], "allows no action"), ([1, 1], "each of 3 options"), ([0, -1e9, 0], "1 for an"):
        with pytest.raises(spinup.UsageError, match=message):
            policy(obs[0], mask=mask)


def test_a_mask_that_allows_nothing_stops_the_run_with_its_cause():
    stuck = type("Stuck", (toys.Gate,), {"info": lambda self: {"action_mask": self.allowed & (self.t < 3)}})
    with pytest.raises(spinup.TrainingError, match=r"At step 3: .*allows no action.*--action_masks off"):
        tiny("ppo", stuck).learn()


def test_a_class_that_reads_observations_itself_gets_no_mask_unasked():
    class Own(spinup.DQN):
        def act(self, obs, explore):
            return super().act(obs, explore)

    for cls in Own, DoubleDQN:
        assert tiny(cls, "Gate-v0")._spinup.plan.spec.obs_dim == 2
        with pytest.raises(spinup.UsageError, match="takes_masks = True"):
            tiny(cls, "Gate-v0", action_masks="on")


def test_a_run_that_began_without_masks_goes_on_without(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(spinup.PPO, "takes_masks", False, raising=False)
        tiny("ppo", TAXI, steps=100, lr_decay=False, output_dir="run").learn()
    assert tiny("ppo", TAXI, output_dir="run").learn()["TotalEnvInteracts"].iloc[-1] == 200
    assert spinup.load_policy("run")(3) in range(6)


@pytest.mark.parametrize("name", ["dqn", "recurrent_ppo"])
def test_a_masked_run_resumes_exactly(interrupt_at, name):
    check_resumes_exactly(interrupt_at, name, "Gate-v0", frame_stack=2)


@slow
@pytest.mark.parametrize("name", ["dqn", "recurrent_ppo"])
def test_the_exported_policy_takes_the_mask(name, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    tiny(name, "Gate-v0", output_dir="run").learn()
    export_onnx(spinup.load_policy("run"), tmp_path / "a.onnx")
    inputs = {"observation": np.zeros((3, 2), np.float32), "mask": np.eye(3, dtype=bool)}
    inputs |= {"memory": np.zeros((3, 128), np.float32)} if name == "recurrent_ppo" else {}
    action, *memory = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, inputs)
    assert action.tolist() == [0, 1, 2]
    assert [each.any() for each in memory] == [True] * (name == "recurrent_ppo")


def test_starting_from_a_run_without_masks_takes_its_weights():
    source = tiny("ppo", TAXI, action_masks="off", output_dir="run")
    source.learn()
    assert_same_weights(source, tiny("ppo", TAXI, init_from="run/policy.safetensors"))
