"""Known answers for the formulas."""

import copy
import math

import numpy as np
import pytest
import torch
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence
from toys import box

import spinup
from spinup.algos.sop import normalize_output
from spinup.algos.tqc import quantile_huber_loss
from spinup.algos.trpo import conjugate_gradients
from spinup.nets.critics import Target
from spinup.nets.encoder import Encoder
from spinup.nets.policies import CategoricalPolicy, SquashedGaussianActor, log_tanh_slope
from spinup.nets.renorm import BatchRenorm


def rollout(reward, discount, episode_end, obs=None, action=None):
    reward, discount = (torch.as_tensor(values, dtype=torch.float32) for values in (reward, discount))
    return spinup.Batch(obs, action, reward, discount, obs, torch.ones_like(reward), {}, torch.as_tensor(episode_end))


def column(*values):
    return torch.tensor(values)[:, None]


def test_gae_by_hand():
    # Steps: ordinary, cut by a time limit, terminated, and the rollout's last.
    batch = rollout(column(1, 2, 3, 4), column(0.5, 0.5, 0, 0.5), column(False, True, True, False))
    advantages = spinup.gae(batch, column(1.0, 2, 1, 0), column(2.0, 8, 100, 2), lam=0.5)
    assert advantages.flatten().tolist() == [1 + 0.25 * 4, 4, 2, 5]


@given(st.integers(1, 70), st.integers(1, 3), st.floats(0, 1), st.integers(0, 999))
def test_gae_equals_the_recurrence(steps, lanes, lam, seed):
    torch.manual_seed(seed)
    reward, values, next_values, chance = torch.rand(4, steps, lanes)
    batch = rollout(reward, 0.9 * (chance > 0.05), chance < 0.1)
    expected, later = torch.zeros(steps, lanes), torch.zeros(lanes)
    for t in reversed(range(steps)):
        delta = reward[t] + batch.discount[t] * next_values[t] - values[t]
        expected[t] = later = delta + batch.discount[t] * lam * later * ~batch.episode_end[t]
    torch.testing.assert_close(spinup.gae(batch, values, next_values, lam), expected)


def test_gae_ignores_the_next_episode():
    ends, zeros = column(False, True, False, False), torch.zeros(4, 1)
    first, second = (spinup.gae(rollout(column(1, 1, r, r), zeros + 0.9, ends), zeros, zeros, 0.9) for r in (0, 99))
    assert torch.equal(first[:2], second[:2])


def test_gae_refuses_values_that_would_broadcast():
    with pytest.raises(ValueError, match="shaped like the rewards"):
        spinup.gae(
            rollout(column(1, 1), column(1, 1), column(False, False)), torch.zeros(2, 1, 1), torch.zeros(2, 1), 1
        )


def test_conjugate_gradients():
    matrix = torch.tensor([[4.0, 1.0], [1.0, 3.0]])
    solved = conjugate_gradients(matrix.matmul, torch.tensor([1.0, 2.0]), 10)
    torch.testing.assert_close(solved, torch.tensor([1 / 11, 7 / 11]))
    assert conjugate_gradients(matrix.matmul, torch.zeros(2), 10).tolist() == [0, 0]


@pytest.mark.parametrize("env", ["Match-v0", "Sign-v0"])
@pytest.mark.parametrize("delta", [1e-3, 0.01, 0.5])
def test_trpo_steps_to_just_inside_its_kl_bound(env, delta):
    torch.manual_seed(0)
    trpo = tiny("trpo", env, delta=delta, damping_coeff=1e-3)
    before, obs = copy.deepcopy(trpo.policy), torch.randn(256, 1, 2)
    action = before(obs).sample()
    reward = (action.reshape(256, 1, -1)[..., 0] * obs[..., 0]).float()
    report = trpo.update(rollout(reward, torch.zeros(256, 1), torch.ones(256, 1, dtype=bool), obs, action))
    assert 0.5 * delta < kl_divergence(before(obs), trpo.policy(obs)).mean() <= delta
    assert report["DeltaLossPi"] < 0


def test_ppo_objective_by_hand():
    ppo, obs, action = tiny("ppo"), torch.zeros(4, 2), torch.zeros(4, 2)
    old_log_prob = ppo.policy(obs).log_prob(action) - torch.tensor([1.5, 1.5, 0.5, 0.5]).log()
    loss = ppo.policy_loss(obs, action, old_log_prob, torch.tensor([1.0, -1.0, 1.0, -1.0]))
    assert loss.item() == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4, abs=1e-6)


def test_ppo_stops_its_passes_at_the_kl_target():
    stopped, free = (tiny("ppo", target_kl=kl, pi_lr=0.01, output_dir=str(kl)).learn() for kl in (1e-6, None))
    assert (stopped["StopIter"] == 1).all()
    assert (free["StopIter"] == 10).all()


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


def test_sop_normalisation():
    mu = torch.tensor([[0.5, -1.0], [6.0, -2.0]], requires_grad=True)
    assert normalize_output(mu, 1.0).tolist() == [[0.5, -1.0], [1.5, -0.5]]
    assert normalize_output(mu, 2.0)[1].tolist() == [3.0, -1.0]
    # d/dx of 2x / (x - y), so the gradient passes through G
    assert torch.autograd.grad(normalize_output(mu, 1.0)[1, 0], mu)[0][1].tolist() == [4 / 64, 12 / 64]


def test_sop_adds_noise_before_the_tanh():
    torch.manual_seed(0)
    sop, obs = tiny("sop"), torch.full((20_000, 2), 50.0)
    noise = sop.act(obs, explore=True).atanh() - sop.act(obs, explore=False).atanh()
    assert noise.std().item() == pytest.approx(0.29, abs=0.005)


@pytest.mark.parametrize("clip", [None, 0.1])
@pytest.mark.parametrize("as_compiled", [False, True])
def test_adam_equals_torchs(clip, as_compiled, monkeypatch):
    if as_compiled:
        monkeypatch.setattr(spinup.Adam, "_step_fused", spinup.Adam._step_elementwise)
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
    theirs = copy.deepcopy(ours)
    adam = spinup.Adam(ours.parameters(), 0.01, (0.8, 0.99), max_grad_norm=clip)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, (0.8, 0.99))
    for step in range(50):
        x = torch.randn(16, 3)
        adam.lr = reference.param_groups[0]["lr"] = 0.01 * 0.98**step
        adam.step(ours(x).square().mean())
        reference.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), clip or math.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_quantile_huber_loss_by_hand():
    # Levels 1/4 and 3/4; errors 0.5 (quadratic, below the target) and -2.5 (linear, above it).
    loss = quantile_huber_loss(torch.tensor([[[0.0, 3.0]]]), torch.tensor([[0.5]]))
    assert loss.tolist() == [(0.25 * 0.125 + 0.25 * 2) / 2]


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


def test_normaliser_matches_the_whole_data():
    data = np.random.default_rng(0).normal([1000, 0], [0.5, 3], (300, 2)).astype(np.float32)
    encoder = Encoder(spinup.Spec(box(2), box(1)), normalize=True, clip=2.0, min_std=1e-4)
    for part in np.split(data, [1, 120]):
        encoder.fit(part)
    expected = ((data - data.mean(0, np.float64)) / data.std(0, np.float64)).clip(-2, 2)
    np.testing.assert_allclose(encoder(data), expected, atol=1e-3)


def test_targets_are_clipped_to_what_the_rewards_allow():
    ddpg = tiny("ddpg", gamma=0.98, reward_bounds=(-1, 0))
    batch = rollout([-1, 0, -1], [0.98] * 3, [False] * 3)
    assert ddpg.bellman_target(batch, torch.tensor([-90.0, 3.0, -10.0])).tolist() == pytest.approx([-50, 0, -10.8])
