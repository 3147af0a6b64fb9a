"""MultiDiscrete and MultiBinary actions, from the distribution to the exported policy."""

import math

import gymnasium as gym
import numpy as np
import pytest
import torch
import toys
from gymnasium import spaces
from helpers import ON_POLICY, check_resumes_exactly, slow, tiny
from learning import learning_settings

import spinup
from spinup.deploy.export import export_onnx
from spinup.nets import MultiCategoricalPolicy


class Dials(gym.Env):
    """Pays the share of the choices that are right for the observation's sign."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.MultiDiscrete([2, 4, 3], start=[0, -2, 5])
    answers = ([0, -2, 7], [1, 1, 6])

    def _draw(self):
        self.side = int(self.np_random.integers(2))
        return np.float32([2 * self.side - 1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._draw(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        toys.Alarm.check()
        self.steps += 1
        reward = float(np.mean(action == self.answers[self.side]))
        return self._draw(), reward, self.steps == 7, False, {}


class Switches(Dials):
    action_space = spaces.MultiBinary([2, 2])
    answers = ([[0, 1], [1, 1]], [[1, 0], [1, 0]])


def policy_with_chances(*chances):
    policy = MultiCategoricalPolicy(1, [*map(len, chances)], (), "tanh")
    with torch.no_grad():
        policy.net.layers[0].weight.zero_()
        policy.net.layers[0].bias.copy_(torch.cat([*map(torch.tensor, chances)]).log())
    return policy


def test_the_choices_probabilities_multiply():
    distribution = policy_with_chances([0.2, 0.8], [0.5, 0.25, 0.25])(torch.zeros(2, 1))
    assert distribution.log_prob(torch.tensor([[1, 2], [0, 0]])).exp().tolist() == pytest.approx([0.2, 0.1])


def test_padding_adds_no_entropy():
    distribution = policy_with_chances([1.0], [0.5] * 2, [0.25] * 4)(torch.zeros(1, 1))
    assert distribution.entropy().item() == pytest.approx(math.log(8))


def test_samples_follow_the_chances():
    torch.manual_seed(0)
    actions = policy_with_chances([0.2, 0.8], [0.5, 0.25, 0.25]).act(torch.zeros(20_000, 1), explore=True)
    shares = torch.cat([column.bincount() for column in actions.T]) / len(actions)
    assert shares.tolist() == pytest.approx([0.2, 0.8, 0.5, 0.25, 0.25], abs=0.015)


@slow
@pytest.mark.parametrize("env", [Dials, Switches])
@pytest.mark.parametrize("name", ON_POLICY)
def test_every_choice_is_learned(name, env):
    tiny(name, env, output_dir="run", **learning_settings(name)).learn()
    assert spinup.load_policy("run")(np.float32([[-1], [1]])).tolist() == list(env.answers)


def test_a_run_resumes_exactly(interrupt_at):
    check_resumes_exactly(interrupt_at, "ppo", Dials, num_envs=3)


@slow
def test_the_exported_policy_gives_the_same_actions(tmp_path):
    tiny("ppo", Dials, output_dir="run").learn()
    assert export_onnx(spinup.load_policy("run"), tmp_path / "policy.onnx") == 0


def test_off_policy_methods_name_those_that_take_them():
    with pytest.raises(
        spinup.UsageError, match=r"several discrete actions.*Use one of vpg, trpo, ppo, recurrent_ppo\."
    ):
        tiny("dqn", Dials)


@pytest.mark.parametrize("action", [[0, 4, 0], [-1, 0, 0], [0, 0.5, 0], [0, math.nan, 0]])
def test_an_index_that_is_no_option_is_reported(action):
    class Wrong(spinup.PPO):
        def act(self, obs, explore):
            return torch.tensor([action])

    with pytest.raises(spinup.TrainingError, match=r"indices go from 0 to \[1 3 2\]"):
        tiny(Wrong, Dials).learn()
