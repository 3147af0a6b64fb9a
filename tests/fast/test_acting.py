"""Acting in NumPy must give what the plain code gives."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import assert_same_runs, assert_same_weights, stop_at, tiny
from torch import nn
from torch.nn.utils import parameters_to_vector, parametrizations, vector_to_parameters

import spinup
from spinup.fast.finite import all_finite
from spinup.fast.numpy_policy import _Noise
from spinup.nets.policies import GaussianPolicy


def explore(algorithm, obs):
    return algorithm._spinup.policy.act(np.asarray(obs, np.float32), explore=True)


def triple(layer):
    parametrizations.weight_norm(layer).parametrizations.weight.original0.data *= 3


CHANGES = {
    "a step": lambda net: spinup.Adam(net.parameters(), 0.1).step(net(torch.ones(2)).sum()),
    "new data": lambda net: vector_to_parameters(parameters_to_vector(net.parameters()) + 0.1, net.parameters()),
    "a new parameter": lambda net: setattr(net.layers[1], "bias", nn.Parameter(torch.ones(16))),
    "a new layer": lambda net: net.layers.__setitem__(2, nn.Linear(16, 2)),
    "a layer without bias": lambda net: net.layers.__setitem__(2, nn.Linear(16, 2, bias=False)),
    "a parametrisation": lambda net: triple(net.layers[0]),
    "a hook on a layer": lambda net: net.layers[0].register_forward_hook(lambda layer, x, y: -y),
    "an activation": lambda net: setattr(net, "activation", torch.sin),
    "norms": lambda net: setattr(net, "norms", nn.ModuleList(nn.LayerNorm(16) for _ in range(2))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_exploring_follows_every_change_of_the_network(change):
    algorithm, obs = tiny("ppo", log_std=-20, orthogonal_init=False), [[0.7, -2.0]]
    before = explore(algorithm, obs)
    CHANGES[change](algorithm.policy.net)
    expected = algorithm.policy.net(torch.tensor(obs)).detach()
    np.testing.assert_allclose(explore(algorithm, obs), expected, atol=1e-5)
    assert np.abs(before - expected.numpy()).max() > 1e-3


@pytest.mark.parametrize("env", ["Match-v0", "Sign-v0"])
def test_the_stock_policy_explores_without_pytorch(env):
    algorithm, before = tiny("ppo", env), torch.get_rng_state()
    explore(algorithm, [[0, 0]])
    assert torch.equal(torch.get_rng_state(), before)


def test_discrete_exploring_follows_the_policys_odds():
    algorithm = tiny("ppo", "Sign-v0")
    algorithm.policy.net.layers[-1].bias.data = torch.tensor([0.1, 0.2, 0.7]).log()
    actions = np.concatenate([explore(algorithm, np.zeros((100, 2))) for _ in range(200)])
    assert np.bincount(actions) / len(actions) == pytest.approx([0.1, 0.2, 0.7], abs=0.01)


@pytest.mark.parametrize("env", ["Match-v0", "Sign-v0"])
def test_an_act_that_only_calls_its_parent_trains_the_same(env):
    class Passing(spinup.PPO):
        def act(self, obs, explore):
            return super().act(obs, explore)

    plain, passing = tiny("ppo", env), tiny(Passing, env, output_dir="run")
    plain.learn(), passing.learn()
    assert_same_weights(plain, passing)
    assert plain._spinup.policy.action_space.contains(spinup.load_policy("run", algorithm=Passing)(np.zeros(2)))


def test_a_loaded_policy_explores_as_pytorch_is_seeded():
    tiny("ppo", output_dir="run").learn()
    policy, actions = spinup.load_policy("run", deterministic=False), []
    for seed in 0, 0, 1:
        torch.manual_seed(seed)
        actions.append(policy(np.zeros(2)).tolist())
    assert actions[0] == actions[1] != actions[2]


def test_exploring_in_numpy_samples_the_policy_that_act_samples():
    torch.manual_seed(0)
    algorithm = tiny("ppo", orthogonal_init=False)
    algorithm.policy.log_std.data = torch.tensor([-1.0, 0.5])
    obs = np.array([[0.7, -2.0]], np.float32)
    quick = np.concatenate([explore(algorithm, obs.repeat(100, 0)) for _ in range(200)])
    assert len(np.unique(quick, axis=0)) == 20_000
    plain = algorithm.policy.act(torch.from_numpy(obs.repeat(20_000, 0)), True).detach().numpy()
    np.testing.assert_allclose(quick.mean(0), plain.mean(0), atol=0.05)
    np.testing.assert_allclose(quick.std(0), plain.std(0), rtol=0.03)


@pytest.mark.parametrize("change", ["act", "policy", "instance", "policy instance", "hook"])
def test_training_explores_with_what_a_user_overrode(change):
    def constant(*args, **kwargs):
        return torch.full((1, 2), 0.25)

    class OwnAct(spinup.PPO):
        act = constant

    algorithm = tiny(OwnAct if change == "act" else "ppo", log_std=-20)
    if change == "policy":
        algorithm.policy.__class__ = type("OwnPolicy", (GaussianPolicy,), {"act": constant})
    elif change == "instance":
        algorithm.act = constant
    elif change == "policy instance":
        algorithm.policy.act = constant
    elif change == "hook":
        algorithm.policy.net.register_forward_hook(constant)
    action = algorithm._spinup.policy.act(np.zeros((1, 2), np.float32), explore=True)
    np.testing.assert_allclose(action, 0.25, atol=1e-6)


def test_a_spread_shaped_as_a_row_keeps_its_meaning():
    algorithm = tiny("ppo", num_envs=2)
    algorithm.policy.log_std = nn.Parameter(torch.tensor([[-20.0, 5.0]]))
    action = algorithm._spinup.policy.act(np.zeros((2, 2), np.float32), explore=True)
    assert (np.abs(action) > 1e-6).tolist() == [[False, True]] * 2


def test_exploring_leaves_numpys_global_generator_to_the_environment():
    class Noisy(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            np.random.seed(seed)
            return super().reset(seed=seed)

        def step(self, action):
            return super().step(action * np.float32(np.random.rand()))

    def run(folder, *callbacks):
        tiny("ppo", lambda: Noisy(gym.make("Pendulum-v1")), num_test_episodes=1, output_dir=folder).learn(callbacks)

    run("whole"), run("broken", stop_at(50)), run("broken")
    assert_same_runs("whole", "broken")


@pytest.mark.parametrize("size", [2, 1000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_finite(size, dtype):
    values = np.full(size, np.finfo(dtype).max, dtype)
    assert all_finite(values)
    for bad in [np.nan, 0], [np.inf, 0], [np.inf, -np.inf]:
        values[:2] = bad
        assert not all_finite(values)


def test_noise_drawn_ahead_is_the_generators_own_stream_whenever_it_is_saved():
    noise, plain = _Noise(np.random.default_rng(0)), np.random.default_rng(0)
    for step in range(700):
        shape = (2, 3) if step < 600 else (1, 3)
        assert np.array_equal(noise.normal(shape), plain.standard_normal(shape, np.float32))
        if step in (5, 6, 261, 650):
            assert noise.generator().bit_generator.state == plain.bit_generator.state
