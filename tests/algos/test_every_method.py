"""What every method in the registry must do. A new method inherits these tests."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
import toys
from helpers import (
    CONTINUOUS,
    MEMORYLESS,
    OFF_POLICY,
    ON_POLICY,
    DoubleDQN,
    assert_same_runs,
    assert_same_weights,
    few_updates,
    needs_compiler,
    read_log,
    slow,
    tiny,
    weights,
)
from learning import check_learns_the_sign, check_learns_to_match, comparable, learning_settings, random_batch

import spinup
from spinup.algos import ALGORITHMS
from spinup.fast.compile import compiling


@pytest.mark.parametrize("name", CONTINUOUS)
@slow
def test_learns_to_match(name):
    check_learns_to_match(name)


@pytest.mark.parametrize("name", [*ON_POLICY, "dqn", DoubleDQN])
@slow
def test_learns_discrete_actions_that_start_below_zero(name):
    check_learns_the_sign(name, output_dir="run")
    policy = spinup.load_policy("run", algorithm=None if name in ALGORITHMS else name)
    assert policy(np.array([[-0.5, 0], [0.5, 0]])).tolist() == [-1, 1]


@pytest.mark.parametrize("name", CONTINUOUS)
@slow
def test_reaches_the_best_action_in_lopsided_bounds(name):
    settings = learning_settings(name) | ({"beta": 1.1} if name == "sop" else {})
    if name in ON_POLICY:  # a wide Gaussian that is clipped really does best with its mean outside the bounds
        settings |= {"log_std": -1.5, "steps": 12_800, "num_envs": 1}
    else:  # an actor that outruns its critic saturates its tanh before the critic shows a peak
        settings |= {"steps": 2100, "start_steps": 1400, "gamma": 0.0}
        settings |= {"pi_lr": 1e-3, "steps": 3500, "act_noise": 0.3} if "pi_lr" in settings else {}
        settings |= {"lr": 1e-3, "steps": 3500, "act_noise": 0.3} if name == "td7" else {}
    tiny(name, "Lopsided-v0", normalize_obs=True, output_dir="run", **settings).learn()
    action = spinup.load_policy("run")(np.array([1000.0, 1000.0]))
    assert action.dtype == np.float64
    assert (np.abs(action - [0.9, 25]) < [0.07, 2.8]).all()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_repeats_under_a_seed_and_differs_under_another(name):
    for folder, seed in ("a", 0), ("b", 0), ("c", 1):
        torch.rand(3)  # the caller's generators must not matter
        tiny(name, seed=seed, num_envs=2, output_dir=folder, **few_updates(name)).learn()
    assert_same_runs("a", "b")
    assert not read_log("a").equals(read_log("c"))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_watching_does_not_change_the_result(name):
    settings = few_updates(name) | {"normalize_obs": True}
    plain = tiny(name, test_every=10**6, output_dir="plain", **settings)
    watched = tiny(name, test_every=50, num_test_episodes=5, save_freq=1, output_dir="watched", **settings)
    plain.learn()
    watched.learn([lambda algorithm, row: (torch.rand(1), np.random.rand())])
    assert_same_weights(plain, watched)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_number_of_environments_does_not_change_the_amount_of_learning(name):
    one, three, four = (tiny(name, num_envs=count, test_every=100, **few_updates(name)).learn() for count in (1, 3, 4))
    for history in three, four:
        assert history["TotalUpdates"].tolist() == one["TotalUpdates"].tolist()
        assert history["AverageTestEpRet"].notna().tolist() == [False, True, False, True]
    assert three["TotalEnvInteracts"].tolist() == [51, 102, 150, 201]


@pytest.mark.parametrize("name", CONTINUOUS)
@pytest.mark.parametrize("terminates", [False, True])
@slow
def test_a_time_limit_is_not_death(name, terminates):
    settings = learning_settings(name) | {"gamma": 0.9, "hidden_sizes": (16,), "num_test_episodes": 0}
    if name in ON_POLICY:
        settings |= {"steps": 1800, "steps_per_epoch": 30, "vf_lr": 0.01, "train_v_iters": 10, "lr_decay": False}
        settings |= {"num_envs": 1}
    else:
        settings |= {"crossq": {}, "td7": {"target_every": 4}}.get(name, {"polyak": 0.8})
        settings |= {"start_steps": 20, "update_after": 20, "steps": 700, "steps_per_epoch": 100}
        settings |= {"alpha": 0.0} if "initial_alpha" in settings else {}
        settings.pop("initial_alpha", None)
    last = tiny(name, lambda: toys.OneState(terminates=terminates), **settings).learn().iloc[-1]
    value = next(last[key] for key in ("AverageVVals", "AverageQVals", "AverageQ1Vals") if key in last)
    # TD7's Huber loss leans from the mean of the targets, 2.5, towards their median.
    highest = 4 if name == "td7" else 2.71
    assert 1 < value < highest if terminates else value == pytest.approx(10, abs=0.6)


@needs_compiler
@pytest.mark.parametrize("name", MEMORYLESS)
def test_compiled_and_eager_updates_agree(name):
    results, complaints = [], []
    for enabled in False, True:
        algorithm = comparable(name)
        untrained = copy.deepcopy(weights(algorithm))
        torch.manual_seed(0)
        with compiling(enabled, complaints.append):
            torch._dynamo.utils.counters.clear()
            reports = [algorithm.update(random_batch(type(algorithm))) for _ in range(6)]
            assert bool(torch._dynamo.utils.counters["stats"]["unique_graphs"]) == enabled
        results.append((algorithm, reports[-1]))
    (eager, eager_report), (fast, fast_report) = results
    assert not complaints
    assert_same_weights(eager, fast, tolerance=2e-5)
    torch.testing.assert_close(eager_report, fast_report, rtol=1e-3, atol=1e-4)
    assert max((untrained[key] - value).abs().max() for key, value in weights(fast).items()) > 1e-3


@pytest.mark.parametrize("name", [name for name in OFF_POLICY if name != "crossq"])  # its batch norm couples rows
@pytest.mark.parametrize("act_dim", [2, 1])
def test_losses_and_gradients_equal_a_per_sample_loop(name, act_dim, monkeypatch):
    class Env(toys.Match):
        action_space = toys.box(act_dim)

    def losses_and_gradients(batch):
        def step(optimizer, loss):
            grads = torch.autograd.grad(loss, optimizer._params)
            found.append(torch.cat([loss.detach().reshape(1), *(grad.flatten() for grad in grads)]))

        found = []
        monkeypatch.setattr(spinup.Adam, "step", step)
        algorithm.update(batch)
        return torch.cat(found)

    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, 0.3))
    settings = ({"policy_delay": 1} if name in ("td3", "td7") else {}) | (
        {} if name == "td7" else {"polyak_per": "burst"}
    )
    algorithm = tiny(name, Env, action_l2=0.5, **settings)
    torch.manual_seed(0)
    batch = random_batch(type(algorithm), 3, act_dim)
    tensors = {key: value for key, value in vars(batch).items() if key != "extras"}
    rows = [dataclasses.replace(batch, **{key: value[[row]] for key, value in tensors.items()}) for row in range(3)]
    torch.testing.assert_close(losses_and_gradients(batch), torch.stack([*map(losses_and_gradients, rows)]).mean(0))


@pytest.mark.parametrize("name", ON_POLICY)
@pytest.mark.parametrize("rollout", [65, 1])
def test_a_leftover_row_or_equal_advantages_give_a_finite_update(name, rollout):
    algorithm = tiny(
        name, lambda: toys.OneState(1, True), steps_per_epoch=rollout, steps=2 * rollout, minibatch_size=64
    )
    algorithm.learn()
    assert all(tensor.isfinite().all() for tensor in weights(algorithm).values())


@pytest.mark.parametrize("name", OFF_POLICY)
def test_off_policy_methods_refuse_discrete_actions(name):
    with pytest.raises(spinup.UsageError, match=r"cannot handle discrete actions.*vpg, trpo, ppo, recurrent_ppo, dqn"):
        tiny(name, "Sign-v0")
