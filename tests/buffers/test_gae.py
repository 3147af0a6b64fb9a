"""Generalised advantage estimation."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from learning import column, rollout

import spinup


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
