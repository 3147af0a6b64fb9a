"""Acting in NumPy must give what the plain code gives."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import assert_same_runs, stop_at, tiny
from torch import nn
from torch.nn.utils import parameters_to_vector, parametrizations, vector_to_parameters

import spinup
from spinup.fast import acting
from spinup.fast.finite import all_finite
from spinup.nets.mlp import MLP
from spinup.nets.policies import GaussianPolicy


def while_acting(net, x):
    token = acting.is_acting.set(True)
    try:
        with torch.no_grad():
            return net(x)
    finally:
        acting.is_acting.reset(token)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_numpy_acting_follows_every_change_of_the_weights(activation):
    torch.manual_seed(0)
    net, x = MLP([4, 8, 8, 2], activation), torch.randn(3, 4)
    changes = [
        lambda: None,
        lambda: spinup.Adam(net.parameters(), 0.1).step(net(x).sum()),
        lambda: vector_to_parameters(parameters_to_vector(net.parameters()) + 0.1, net.parameters()),
        lambda: setattr(net.layers[1], "bias", nn.Parameter(torch.ones(8))),
    ]
    for change in changes:
        change()
        np.testing.assert_allclose(net.in_numpy(x.numpy()), net(x).detach(), atol=1e-5)
    twin = copy.deepcopy(net).initialise("xavier")
    parametrizations.weight_norm(net.layers[0])
    net.layers[0].parametrizations.weight.original0.data *= 2
    for other in twin, net, MLP([4, 8, 2], "elu"), MLP([4, 8, 2], activation, nn.LayerNorm):
        torch.testing.assert_close(while_acting(other, x), other(x), atol=1e-5, rtol=1e-5)


def test_an_act_may_still_take_gradients():
    net, x = MLP([4, 8, 1]), torch.randn(1, 4)

    def slope(x):
        with torch.enable_grad():
            x = x.clone().requires_grad_()
            return torch.autograd.grad(net(x).sum(), x)[0]

    torch.testing.assert_close(while_acting(slope, x), slope(x))
    torch.testing.assert_close(while_acting(torch.vmap(net), x[None]), net(x[None]))


def test_exploring_in_numpy_samples_the_policy_that_act_samples():
    torch.manual_seed(0)
    algorithm = tiny("ppo", orthogonal_init=False)
    algorithm.policy.log_std.data = torch.tensor([-1.0, 0.5])
    obs = np.array([[0.7, -2.0]], np.float32)
    quick = algorithm._spinup.policy.act(obs.repeat(20_000, 0), explore=True)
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
