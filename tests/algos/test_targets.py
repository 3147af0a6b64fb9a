"""The Bellman target of each off-policy method, worked out by hand.

The networks are replaced by stand-ins with known outputs. The online critics say 0, so a target shows in the loss.
"""

import pytest
import torch
from helpers import tiny
from torch import nn

import spinup

REWARD, DISCOUNT = 1.0, 0.5


class Critics(nn.Module):
    """Critic i gives offsets[i] + slope * (the first entry of the action)."""

    def __init__(self, offsets, slope=0.0):
        super().__init__()
        self.offsets, self.slope = torch.tensor(offsets), slope

    def forward(self, obs, action, only_first=False):
        offsets = self.offsets[:1] if only_first else self.offsets
        along = self.slope * action[:, 0]
        return offsets[:, None] + (along[:, None] if offsets.dim() == 2 else along)


class Actor(nn.Module):
    def __init__(self, action, log_prob=None):
        super().__init__()
        self.action, self.log_prob = action, log_prob

    def forward(self, obs):
        action = torch.full((len(obs), 2), self.action)
        return action if self.log_prob is None else (action, torch.full((len(obs),), self.log_prob))


@pytest.fixture(autouse=True)
def no_learning(monkeypatch):
    monkeypatch.setattr(spinup.Adam, "step", lambda self, loss: None)


def one_transition(discount=DISCOUNT):
    zeros, one = torch.zeros(1, 2), torch.ones(1)
    return spinup.Batch(zeros, zeros, REWARD * one, discount * one, zeros + 1, one)


def with_networks(name, settings=None, **networks):
    algorithm = tiny(name, polyak_per="burst", **settings or {}) if name != "crossq" else tiny(name, **settings)
    for attribute, network in ({"critics": Critics([0.0, 0.0])} | networks).items():
        setattr(algorithm, attribute, network)
    return algorithm


def target_of(algorithm, discount=DISCOUNT):
    """With online critics at 0 the priority is the size of the target."""
    return algorithm.update(one_transition(discount))["priority"].item()


def fix_the_noise(monkeypatch, value):
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, value))


def test_ddpg_asks_the_target_critic_about_the_target_actors_action():
    networks = {"actor": Actor(0.9), "target_actor": Actor(0.2), "target_critics": Critics([4.0], slope=10)}
    assert target_of(with_networks("ddpg", **networks)) == pytest.approx(1 + 0.5 * (4 + 10 * 0.2))


@pytest.mark.parametrize(
    ("action", "noise", "smoothed"),
    [(0.2, 1.0, 0.2 + 0.2), (0.2, 9.0, 0.2 + 0.5), (0.2, -9.0, 0.2 - 0.5), (0.9, 1.0, 1.0)],
    ids=["scaled", "clipped above", "clipped below", "kept in bounds"],
)
def test_td3_smooths_the_action_and_takes_the_lower_critic(monkeypatch, action, noise, smoothed):
    fix_the_noise(monkeypatch, noise)
    td3 = with_networks("td3", target_actor=Actor(action), target_critics=Critics([7.0, 4.0], slope=10))
    assert target_of(td3) == pytest.approx(1 + 0.5 * (4 + 10 * smoothed))


@pytest.mark.parametrize(("twin", "next_q"), [("min", 4), ("mean", 5.5)])
def test_sac_adds_the_entropy_to_the_lower_critic(twin, next_q):
    networks = {"actor": Actor(0.2, log_prob=-3.0), "target_critics": Critics([7.0, 4.0], slope=10)}
    sac = with_networks("sac", {"initial_alpha": 0.1, "twin": twin}, **networks)
    assert target_of(sac) == pytest.approx(1 + 0.5 * (next_q + 10 * 0.2 + 0.1 * 3))


def test_sac_actor_and_temperature_losses(monkeypatch):
    losses = []
    monkeypatch.setattr(spinup.Adam, "step", lambda self, loss: losses.append(loss.item()))
    networks = {"actor": Actor(0.2, log_prob=-3.0), "critics": Critics([7.0, 4.0], slope=10)}
    with_networks("sac", {"initial_alpha": 0.1}, **networks).update_actor(torch.zeros(1, 2))
    assert losses[0] == pytest.approx(0.1 * -3 - (4 + 10 * 0.2))
    assert losses[1] == pytest.approx(-torch.tensor(0.1).log().item() * (-3 - 2))  # the target entropy is -2


def test_sop_adds_noise_before_the_tanh_and_takes_the_lower_critic(monkeypatch):
    fix_the_noise(monkeypatch, 1.0)
    sop = with_networks("sop", actor=Actor(3.0), target_critics=Critics([7.0, 4.0], slope=10))
    action = torch.tensor(3.0 / 3.0 + 0.29).tanh().item()  # outputs of size 3 are first scaled down to 1
    assert target_of(sop) == pytest.approx(1 + 0.5 * (4 + 10 * action))


def test_crossq_takes_the_next_value_from_the_online_critics():
    networks = {"actor": Actor(0.2, log_prob=-3.0), "critics": Critics([7.0, 4.0], slope=10)}
    report = with_networks("crossq", {"initial_alpha": 0.1}, **networks).update(one_transition())
    target = 1 + 0.5 * (4 + 10 * 0.2 + 0.1 * 3)
    assert report["LossQ"].item() == pytest.approx((7 - target) ** 2 + (4 - target) ** 2)


def test_tqc_drops_the_largest_of_the_pooled_quantiles():
    settings = {"initial_alpha": 0.1, "n_quantiles": 3, "drop_quantiles": 1}
    networks = {"actor": Actor(0.2, log_prob=-3.0), "critics": Critics([[0.0] * 3] * 2)}
    tqc = with_networks("tqc", settings, target_critics=Critics([[9.0, 8, 2], [1, 4, 3]]), **networks)
    targets = [1 + 0.5 * (quantile + 0.1 * 3) for quantile in (1, 2, 3, 4)]
    # Every error is above 1, where the Huber loss is error - 1/2; the three levels average 1/2.
    assert target_of(tqc) == pytest.approx(0.5 * (sum(targets) / 4 - 0.5))


@pytest.mark.parametrize("name", ["ddpg", "td3", "sac", "sop"])
def test_after_a_termination_the_target_is_the_reward(name):
    algorithm = with_networks(name, target_critics=Critics([7.0, 4.0]))
    assert target_of(algorithm, discount=0.0) == REWARD
