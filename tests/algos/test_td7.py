"""TD7's target, its generations of encoders, its priorities and its checkpoints."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
import toys
from helpers import check_resumes_exactly, tiny
from learning import random_batch
from replays import draw, filled
from torch import nn

import spinup
from spinup.algos.td7 import unit_size
from spinup.buffers import Step
from spinup.deploy.export import export_onnx


class Linear(nn.Module):
    """offset + slope * (the last entry of its raw input, which for a critic is an action)."""

    def __init__(self, offset, slope=0.0, outputs=1):
        super().__init__()
        self.offset, self.slope, self.outputs = offset, slope, outputs

    def forward(self, x, *codes):
        return (self.offset + self.slope * x[:, -1:]).expand(-1, self.outputs)


@pytest.mark.parametrize(
    ("bounds", "noise", "next_q"),
    [((-99, 99), 1.0, 4 + 10 * 0.2), ((-99, 99), 9.0, 4 + 10 * 0.5), ((0, 5), 1.0, 5), ((8, 9), 1.0, 8)],
)
def test_the_target_is_smoothed_takes_the_lower_critic_and_keeps_to_the_values_seen(monkeypatch, bounds, noise, next_q):
    monkeypatch.setattr(spinup.Adam, "step", lambda self, loss: None)
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, noise))
    td7, zeros, one = tiny("td7"), torch.zeros(1, 2), torch.ones(1)
    td7.target_actor.net, td7.bounds = Linear(0.0, outputs=2), torch.tensor(bounds).float()
    target = 1 + 0.5 * next_q
    td7.target_critics.net = nn.ModuleList([Linear(7.0, 10), Linear(4.0, 10)])
    td7.critics = nn.ModuleList([Linear(0.0), Linear(target - 0.5)])
    report = td7.update(spinup.Batch(zeros, zeros, one, 0.5 * one, zeros, one))
    assert report["priority"].item() == pytest.approx(target)
    assert report["LossQ"].item() == pytest.approx(target + 0.5**2 / 2)  # linear above 1, and quadratic below
    assert td7.seen.tolist() == pytest.approx([target, target])


def test_codes_have_a_mean_size_of_one():
    assert unit_size(torch.tensor([[1.0, -3.0], [0.0, 0.0]])).tolist() == [[0.5, -1.5], [0, 0]]


def test_the_fixed_encoder_is_one_generation_old_and_the_targets_two():
    td7, generations = tiny("td7", target_every=3), []
    for _ in range(2):
        for _ in range(3):
            td7.update(random_batch(spinup.TD7))
        generations.append(copy.deepcopy(td7.encoder.state_dict()))
    td7.update(random_batch(spinup.TD7))
    torch.testing.assert_close(td7.fixed.net.state_dict(), generations[1], rtol=0, atol=0)
    torch.testing.assert_close(td7.old.net.state_dict(), generations[0], rtol=0, atol=0)


def test_lap_draws_by_the_clipped_priority_and_gives_no_weights():
    replay, _ = filled({"lap": {"alpha": 0.5, "refresh": 2}}, capacity=4, lanes=1, steps=4)
    lap = replay.listeners[0]
    draw(replay, 1)
    lap.feedback(np.arange(4), np.array([0.0, 1.0, 9.0, 25.0]))
    samples = draw(replay, 20_000)
    assert np.bincount(samples.ids) / 20_000 == pytest.approx([0.1, 0.1, 0.3, 0.5], abs=0.01)
    assert set(samples.weight) == {1}
    lap.feedback(np.array([3]), np.array([4.0]))
    assert lap._highest == 3


def test_a_policy_becomes_the_checkpoint_if_its_worst_episode_beats_the_record():
    td7 = tiny("td7", early_episodes=2, start_steps=0)
    td7._spinup.clock.steps, yes = 1, np.ones(1, bool)

    def after_an_episode_of(total):
        td7.end_step(Step(None, None, np.array([total]), None, yes, yes, np.zeros(1), {}, [{}]))
        return td7.updates_due(7), td7.record

    assert after_an_episode_of(5.0) == (0, -np.inf)
    assert after_an_episode_of(3.0) == (7, 3)
    checkpoint_action = td7.act(torch.ones(1, 2), explore=False)
    for _ in range(2):
        td7.update(random_batch(spinup.TD7))
    assert after_an_episode_of(2.0) == (7, 3)  # it fails at once
    assert torch.equal(td7.act(torch.ones(1, 2), explore=False), checkpoint_action)
    assert after_an_episode_of(9.0) == (0, 3)
    assert after_an_episode_of(4.0) == (7, 4)
    assert not torch.equal(td7.act(torch.ones(1, 2), explore=False), checkpoint_action)


@pytest.mark.parametrize(("record", "lowered"), [(100.0, 90), (-100.0, -110)])
def test_the_record_is_lowered_when_more_episodes_begin_to_count(record, lowered):
    td7 = tiny("td7", checkpoint_after=5)
    td7.record = record
    td7.updates_due(5)
    assert td7.record == lowered


def test_checkpoints_resume_exactly_and_reach_the_policy_file(interrupt_at):
    settings = {"early_episodes": 1, "checkpoint_after": 60, "checkpoint_episodes": 3, "target_every": 9}
    whole, _ = check_resumes_exactly(interrupt_at, "td7", toys.Match, **settings)
    actor, encoder = whole.checkpoint
    expected = actor(torch.ones(1, 2), encoder(torch.ones(1, 2))).tanh()[0]
    np.testing.assert_allclose(spinup.load_policy("whole")(np.ones(2)), expected, atol=1e-6)


def test_an_early_checkpoint_is_dropped_if_none_is_kept_later():
    td7 = tiny("td7", early_episodes=1, checkpoint_after=60, checkpoint_episodes=0, normalize_obs=True)
    seen = []
    td7.learn([lambda algorithm, row: seen.append(algorithm.has_checkpoint)])
    assert seen == [True, False, False, False]
    assert td7._spinup.policy.normalizer.for_tests is td7._spinup.policy.normalizer


def test_the_checkpoint_keeps_the_statistics_that_it_was_judged_with():
    td7 = tiny("td7", early_episodes=1, normalize_obs=True, output_dir="run")
    policy, obs, actions = td7._spinup.policy, np.array([0.3, -0.2], np.float32), []

    def after_an_epoch(algorithm, row):
        algorithm.record = np.inf  # so that no later policy replaces the checkpoint
        actions.append(policy(obs))

    td7.learn([after_an_epoch])
    assert td7.has_checkpoint
    assert not np.allclose(policy.normalizer.shift, policy.normalizer.for_tests.shift, atol=1e-3)
    for action in [*actions[1:], spinup.load_policy("run")(obs)]:
        np.testing.assert_array_equal(action, actions[0])
    assert export_onnx(spinup.load_policy("run"), Path("run.onnx")) < 1e-5

    warm = tiny("td7", normalize_obs=True, init_from="run")._spinup.policy.normalizer
    assert warm.for_tests is warm


def test_the_checkpoints_statistics_resume_exactly(interrupt_at):
    check_resumes_exactly(interrupt_at, "td7", toys.Match, early_episodes=2, normalize_obs=True)
