"""DQN's target, its dueling head and its exploration, against values worked out by hand."""

import copy

import numpy as np
import pytest
import torch
from helpers import assert_same_weights, needs_compiler, set_outputs, tiny, weights

import spinup
from spinup.fast.compile import compiling
from spinup.nets import QNetwork


def batch_of(obs):
    return spinup.Batch(
        obs=obs,
        action=torch.tensor([0, 2]),
        reward=torch.tensor([1.0, 2.0]),
        discount=torch.tensor([0.5, 0.0]),
        next_obs=obs.flip(0),
        weight=torch.tensor([1.0, 0.5]),
    )


def with_known_values(**settings):
    dqn = tiny("dqn", dueling=False, **settings)
    set_outputs(dqn.q, [1.0, 5.0, 3.0])
    set_outputs(dqn.target_q, [10.0, 20.0, 40.0])
    return dqn


@pytest.mark.parametrize(("double", "first_error"), [(True, 1 + 0.5 * 20 - 1), (False, 1 + 0.5 * 40 - 1)])
def test_the_target_values_the_action_that_the_right_network_chooses(double, first_error):
    report = with_known_values(double=double).update(batch_of(torch.zeros(2, 2)))
    assert report["priority"].tolist() == [first_error, 1.0]  # the second row terminated: |3 - 2|
    assert report["LossQ"].item() == (first_error**2 + 0.5 * 1.0) / 2


def test_the_target_network_moves_by_polyak_averaging():
    dqn = with_known_values(polyak=0.5, lr=1e-8)
    dqn.update(batch_of(torch.zeros(2, 2)))
    assert dqn.target_q(torch.zeros(2)).tolist() == pytest.approx([5.5, 12.5, 21.5])


def test_the_dueling_head_centres_the_advantages_on_the_value():
    network = QNetwork(2, 3, (4,), "relu", dueling=True)
    set_outputs(network, [10.0, 1.0, 2.0, 6.0])
    assert network(torch.zeros(1, 2)).tolist() == [[8.0, 9.0, 13.0]]


def test_epsilon_falls_in_a_line_and_then_stays():
    seen = []
    tiny("dqn", exploration_fraction=0.5, final_epsilon=0.2).learn([lambda dqn, row: seen.append(dqn.epsilon)])
    assert seen == pytest.approx([0.6, 0.2, 0.2, 0.2])


def test_a_loaded_policy_explores_with_the_epsilon_that_it_had_reached():
    tiny("dqn", final_epsilon=0.3, output_dir="run").learn()
    policy, obs = spinup.load_policy("run"), np.zeros((6000, 2))
    torch.manual_seed(0)
    assert (policy(obs, deterministic=False) != policy(obs)).mean() == pytest.approx(0.3 * 2 / 3, abs=0.02)


def test_continuous_actions_are_refused_with_the_methods_that_take_them():
    with pytest.raises(spinup.UsageError, match="sac"):
        tiny("dqn", "Match-v0")


@needs_compiler
def test_compiled_and_eager_updates_agree():
    eager, fast = tiny("dqn"), tiny("dqn")
    untrained, batch = copy.deepcopy(weights(fast)), batch_of(torch.tensor([[0.3, -1.0], [2.0, 0.5]]))
    for dqn in eager, fast:
        with compiling(dqn is fast, pytest.fail):
            torch._dynamo.utils.counters.clear()
            for _ in range(6):
                dqn.update(batch)
            assert bool(torch._dynamo.utils.counters["stats"]["unique_graphs"]) == (dqn is fast)
    assert_same_weights(eager, fast, tolerance=2e-5)
    assert max((untrained[key] - value).abs().max() for key, value in weights(fast).items()) > 1e-3


@pytest.mark.parametrize("is_stock", [True, False])
def test_exploring_takes_the_best_action_or_any_with_the_chance_epsilon(is_stock):
    dqn = tiny("dqn", final_epsilon=0.3)
    dqn.learn()
    set_outputs(dqn.q, [9.0, 1.0, 5.0, 3.0])  # the first is the dueling value
    if not is_stock:
        dqn.q.register_forward_hook(lambda net, inputs, values: -values)
    torch.manual_seed(0)
    with torch.no_grad():
        shares = dqn.act(torch.zeros(1000, 2), True).bincount() / 1000
    assert shares.tolist() == pytest.approx([0.1, 0.8, 0.1] if is_stock else [0.8, 0.1, 0.1], abs=0.04)
