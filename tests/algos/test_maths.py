"""Known answers for the formulas."""

import copy

import pytest
import torch
from helpers import tiny
from learning import rollout
from torch.distributions import kl_divergence

from spinup.algos.sop import normalize_output
from spinup.algos.tqc import quantile_huber_loss
from spinup.algos.trpo import conjugate_gradients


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


def test_quantile_huber_loss_by_hand():
    # Levels 1/4 and 3/4; errors 0.5 (quadratic, below the target) and -2.5 (linear, above it).
    loss = quantile_huber_loss(torch.tensor([[[0.0, 3.0]]]), torch.tensor([[0.5]]))
    assert loss.tolist() == [(0.25 * 0.125 + 0.25 * 2) / 2]


def test_targets_are_clipped_to_what_the_rewards_allow():
    ddpg = tiny("ddpg", gamma=0.98, reward_bounds=(-1, 0))
    batch = rollout([-1, 0, -1], [0.98] * 3, [False] * 3)
    assert ddpg.bellman_target(batch, torch.tensor([-90.0, 3.0, -10.0])).tolist() == pytest.approx([-50, 0, -10.8])
