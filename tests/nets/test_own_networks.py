"""Networks of a user's own, in the built-in methods."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import toys
from helpers import (
    CONTINUOUS,
    ON_POLICY,
    ReplayRecorder,
    assert_same_runs,
    assert_same_weights,
    check_resumes_exactly,
    few_updates,
    needs_compiler,
    slow,
    tiny,
)
from learning import learning_settings
from torch import nn

import spinup
from spinup.algos import ALGORITHMS
from spinup.deploy.export import export_onnx
from spinup.imports import load_class
from spinup.nets import MLP, DeterministicActor, Target, eval_mode

LAYERS = {"dropout": lambda width: nn.Dropout(0.05), "batch norm": nn.BatchNorm1d}
METHODS = [name for name in CONTINUOUS if name != "crossq"]  # it has batch statistics of its own


def with_layer(name, layer):
    """The method, with this layer put after the first linear layer of each of its networks."""

    class Own(ALGORITHMS[name]):
        def networks(self, spec):
            networks = super().networks(spec)
            for net in [module for network in networks for module in network.modules() if isinstance(module, MLP)]:
                net.layers[0] = nn.Sequential(net.layers[0], LAYERS[layer](net.layers[0].out_features))
            return networks

    return Own


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("name", METHODS)
def test_a_deterministic_policy_is_deterministic_and_the_same_for_one_row_as_for_many(name, layer):
    algorithm = tiny(with_layer(name, layer), output_dir="run", **few_updates(name))
    algorithm.learn()
    policy, obs = spinup.load_policy("run", algorithm=type(algorithm)), np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_allclose([policy.reset() or policy(row) for row in obs], policy.reset() or policy(obs), atol=1e-5)
    assert all(module.training for module in (algorithm.policy if name in ON_POLICY else algorithm.actor).modules())


@slow
@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("name", ["trpo", "ppo", "td3", "sac", "sop"])
def test_it_learns(name, layer):
    history = tiny(with_layer(name, layer), num_test_episodes=10, **learning_settings(name)).learn()
    assert history["AverageTestEpRet"].iloc[-1] > -1.2  # the best constant action gets -2.1


@pytest.mark.parametrize("layer", LAYERS)
def test_it_resumes_exactly(layer, interrupt_at):
    check_resumes_exactly(interrupt_at, with_layer("td3", layer))


@needs_compiler
def test_it_compiles():
    compiled, eager = (
        tiny(with_layer("sop", "batch norm"), steps=50, compile=mode, output_dir=mode) for mode in ("on", "off")
    )
    expected, found = eager.learn()["LossQ"], compiled.learn()["LossQ"]
    np.testing.assert_allclose(found, expected, rtol=0.02)


@slow
@pytest.mark.parametrize(("name", "layer"), [("ppo", "dropout"), ("sac", "batch norm")])
def test_it_exports(name, layer):
    pytest.importorskip("onnxruntime")
    algorithm = tiny(with_layer(name, layer), output_dir="run")
    algorithm.learn()
    assert export_onnx(spinup.load_policy("run", algorithm=type(algorithm)), Path("policy.onnx")) < 1e-4


def test_a_replaced_layer_is_used():
    net = MLP([2, 4, 1])
    net.layers[-1] = nn.Linear(4, 3)
    assert net(torch.zeros(5, 2)).shape == (5, 3)


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=slow)])
def test_hooks_fire_and_spectral_norm_gets_a_gradient(is_compiled):
    net = MLP([2, 4, 1])
    nn.utils.spectral_norm(net.layers[0])
    net.layers[1].register_forward_hook(lambda layer, inputs, output: output + 100)
    output = (torch.compile(net, backend="eager") if is_compiled else net)(torch.randn(50, 2))
    assert output.min() > 90
    assert torch.autograd.grad(output.sum(), net.layers[0].weight_orig)[0].any()


def test_a_target_takes_over_batch_statistics_and_keeps_none_of_its_own():
    online = nn.BatchNorm1d(1, momentum=1.0)
    target = Target(online)
    online(torch.tensor([[1.0], [3.0]]))
    target.follow(online, 0.99)
    target(torch.tensor([[50.0], [70.0]]))
    assert target.net.running_mean.item() == 2


def test_eval_mode_gives_each_layer_its_mode_back():
    net = nn.Sequential(nn.Dropout(), nn.Dropout().eval())
    with eval_mode(net):
        assert not net[0].training
    assert [layer.training for layer in net] == [True, False]


def test_a_subclassed_actor_keeps_the_saturation_penalty():
    class Halved(DeterministicActor):
        def forward(self, obs):
            return super().forward(obs) / 2

    ddpg = tiny("ddpg", saturation_penalty=0.5)
    ddpg.actor = Halved(1, 1, (), "relu")
    ddpg.actor.net = nn.Identity()
    action, penalty = ddpg.action_and_penalty(torch.tensor([[12.0]]))
    assert action.item() == 0.5
    assert penalty.item() == 0.5 * 100


def test_a_copy_of_sacs_file_runs_on_public_imports_alone():
    source = Path(shutil.copy(Path(spinup.__file__).parent / "algos/sac.py", "my_sac.py")).read_text()
    modules = {line.split()[1] for line in source.splitlines() if line.startswith(("from spinup", "import spinup"))}
    assert modules <= {"spinup", "spinup.nets", "spinup.buffers", "spinup.settings"}
    ours, copied = (
        tiny("sac", output_dir="ours"),
        tiny(load_class("my_sac.py:SAC", spinup.Algorithm), output_dir="copy"),
    )
    ours.learn(), copied.learn()
    assert_same_weights(ours, copied)
    assert_same_runs("ours", "copy")


def test_dropout_is_off_in_tests_and_in_a_loaded_policy_even_if_a_users_act_forgets_it():
    class Forgetful(ReplayRecorder):
        def build(self, spec):
            super().build(spec)
            self.net = nn.Sequential(nn.Linear(3, 16), nn.Dropout(), nn.Linear(16, 1))

        def act(self, obs, explore):
            assert self.net[1].training == explore
            return self.net(obs)

    tiny(Forgetful, toys.OneState, output_dir="run").learn()
    assert len(set(spinup.load_policy("run", algorithm=Forgetful)(np.ones((9, 3))).round(5).flat)) == 1
