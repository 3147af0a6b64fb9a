"""Known answers for the networks."""

import pytest
import torch
from learning import column
from torch.distributions import Normal

from spinup.nets.critics import Target
from spinup.nets.policies import CategoricalPolicy, SquashedGaussianActor, log_tanh_slope
from spinup.nets.renorm import BatchRenorm


def test_tanh_correction_is_finite_and_right():
    x = torch.tensor([-20.0, -3.0, 0.0, 0.5, 20.0])
    torch.testing.assert_close(log_tanh_slope(x), (-2 * x.double().cosh().log()).float())


@pytest.mark.parametrize("mean", [0.3, 20.0, -20.0])
def test_squashed_log_density_equals_a_float64_reference(mean):
    actor = SquashedGaussianActor(1, 2, (), "relu")
    actor.net.layers[0].bias.data = torch.tensor([mean, 0.0, -1.0, 0.5])
    torch.manual_seed(0)
    action, log_prob = actor(torch.zeros(5, 1))
    torch.manual_seed(0)
    gaussian = Normal(torch.tensor([mean, 0.0]).double(), torch.tensor([-1.0, 0.5]).double().exp())
    unsquashed = gaussian.mean + gaussian.stddev * torch.randn(5, 2)
    torch.testing.assert_close(action, unsquashed.tanh().float())
    torch.testing.assert_close(log_prob, (gaussian.log_prob(unsquashed) + 2 * unsquashed.cosh().log()).sum(-1).float())


def test_categorical_acting_follows_its_distribution():
    torch.manual_seed(0)
    policy = CategoricalPolicy(1, 3, (), "relu")
    policy.net.layers[0].bias.data = torch.tensor([0.1, 0.2, 0.7]).log()
    shares = policy.act(torch.zeros(20_000, 1), explore=True).bincount() / 20_000
    assert shares.tolist() == pytest.approx([0.1, 0.2, 0.7], abs=0.01)


def test_batch_renorm_is_batch_norm_until_warm_and_then_follows_the_running_statistics():
    layer, x = BatchRenorm(1, momentum=0.5, warmup=1, eps=0), column(1.0, 5.0)
    assert layer(x).flatten().tolist() == [-1, 1]
    expected = (x - 1.5) / 2.5**0.5
    torch.testing.assert_close(layer.eval()(x), expected)
    torch.testing.assert_close(layer.train()(x), expected)


def test_polyak_average():
    online = torch.nn.Linear(1, 1, bias=False)
    online.weight.data.fill_(1.0)
    target = Target(online)
    online.weight.data.fill_(5.0)
    target.follow(online, 0.75)
    assert target.net.weight.item() == 2.0
