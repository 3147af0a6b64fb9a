"""What every method in the registry must do. A new method inherits these tests."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
import toys
from helpers import (
    OFF_POLICY,
    ON_POLICY,
    DoubleDQN,
    assert_same_runs,
    assert_same_weights,
    needs_compiler,
    read_log,
    tiny,
    weights,
)

import spinup
from spinup.algos import ALGORITHMS
from spinup.nets.compile import compiling


def learning_settings(name):
    if name in ON_POLICY:
        return {
            "steps": 12_800 if name == "vpg" else 6400,
            "steps_per_epoch": 128,
            "test_every": 10**6,
            "gamma": 0.5,
        } | {
            "vpg": {"pi_lr": 0.02},
            "ppo": {"pi_lr": 3e-3, "train_pi_iters": 4, "train_v_iters": 2},
        }.get(name, {})
    rate = {"lr": 3e-3} if "lr" in ALGORITHMS[name].Config.model_fields else {"pi_lr": 3e-3, "q_lr": 3e-3}
    alpha = {"initial_alpha": 0.02} if issubclass(ALGORITHMS[name], spinup.SAC) else {}
    common = {"steps": 1400, "steps_per_epoch": 700, "batch_size": 64, "start_steps": 300, "update_after": 200}
    return common | {"gamma": 0.5, "hidden_sizes": (32, 32)} | rate | alpha


def check_learns_to_match(name, **settings):
    history = tiny(name, num_test_episodes=10, **learning_settings(name), **settings).learn()
    assert history["AverageTestEpRet"].iloc[-1] > -0.8  # the best constant action gets -2.1


def check_learns_the_sign(name, **settings):
    settings |= learning_settings(name) if name in ON_POLICY else {"steps": 1000, "gamma": 0.5}
    history = tiny(name, "Sign-v0", num_test_episodes=10, **settings).learn()
    assert history["AverageTestEpRet"].iloc[-1] > 6.3  # of 7


@pytest.mark.parametrize("name", ALGORITHMS)
def test_learns_to_match(name):
    check_learns_to_match(name)


@pytest.mark.parametrize("name", [*ON_POLICY, DoubleDQN])
def test_learns_discrete_actions_that_start_below_zero(name):
    check_learns_the_sign(name, output_dir="run")
    policy = spinup.load_policy("run", algorithm=None if name in ON_POLICY else name)
    assert policy(np.array([[-0.5, 0], [0.5, 0]])).tolist() == [-1, 1]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_reaches_the_best_action_in_lopsided_bounds(name):
    settings = learning_settings(name) | ({"beta": 1.1} if name == "sop" else {})
    if name in ON_POLICY:  # a wide Gaussian that is clipped really does best with its mean outside the bounds
        settings |= {"log_std": -1.5, "steps": 12_800}
    else:  # an actor that outruns its critic saturates its tanh before the critic shows a peak
        settings |= {"steps": 2100, "start_steps": 1400, "gamma": 0.0}
        settings |= {"pi_lr": 1e-3, "steps": 3500} if "pi_lr" in settings else {}
    tiny(name, "Lopsided-v0", normalize_obs=True, output_dir="run", **settings).learn()
    action = spinup.load_policy("run")(np.array([1000.0, 1000.0]))
    assert action.dtype == np.float64
    assert (np.abs(action - [0.9, 25]) < [0.07, 2.8]).all()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_repeats_under_a_seed_and_differs_under_another(name):
    for folder, seed in ("a", 0), ("b", 0), ("c", 1):
        torch.rand(3)  # the caller's generators must not matter
        tiny(name, seed=seed, num_envs=2, output_dir=folder).learn()
    assert_same_runs("a", "b")
    assert not read_log("a").equals(read_log("c"))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_watching_does_not_change_the_result(name):
    plain = tiny(name, normalize_obs=True, test_every=10**6, output_dir="plain")
    watched = tiny(name, normalize_obs=True, test_every=50, num_test_episodes=5, save_freq=1, output_dir="watched")
    plain.learn()
    watched.learn([lambda algorithm, row: (torch.rand(1), np.random.rand())])
    assert_same_weights(plain, watched)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_number_of_environments_does_not_change_the_amount_of_learning(name):
    one, three, four = (tiny(name, num_envs=count, test_every=100).learn() for count in (1, 3, 4))
    for history in three, four:
        assert history["TotalUpdates"].tolist() == one["TotalUpdates"].tolist()
        assert history["AverageTestEpRet"].notna().tolist() == [False, True, False, True]
    assert three["TotalEnvInteracts"].tolist() == [51, 102, 150, 201]


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("terminates", [False, True])
def test_a_time_limit_is_not_death(name, terminates):
    settings = learning_settings(name) | {"gamma": 0.9, "hidden_sizes": (16,), "num_test_episodes": 0}
    if name in ON_POLICY:
        settings |= {"steps": 1800, "steps_per_epoch": 30, "vf_lr": 0.01, "train_v_iters": 10, "lr_decay": False}
    else:
        settings |= {"polyak": 0.8, "start_steps": 20, "update_after": 20, "steps": 700, "steps_per_epoch": 100}
        settings |= {"alpha": 0.0} if "initial_alpha" in settings else {}
        settings.pop("initial_alpha", None)
    last = tiny(name, lambda: toys.OneState(terminates=terminates), **settings).learn().iloc[-1]
    value = next(last[key] for key in ("AverageVVals", "AverageQVals", "AverageQ1Vals") if key in last)
    assert 1 < value < 2.71 if terminates else value == pytest.approx(10, abs=0.6)


def random_batch(cls, rows=16, act_dim=2):
    shape = (rows, 1) if issubclass(cls, spinup.OnPolicy) else (rows,)
    obs, next_obs, reward = torch.randn(*shape, 2), torch.randn(*shape, 2), torch.randn(shape)
    action, ends = torch.rand(*shape, act_dim) * 2 - 1, torch.rand(shape) < 0.2
    return spinup.Batch(obs, action, reward, 0.9 * ~ends, next_obs, torch.rand(shape), {}, ends)


def comparable(name, **settings):
    """An algorithm whose updates stay close under another order of rounding."""
    steadier = {
        # Before batch norm, the bias of a ReLU that is always on has no gradient, and Adam magnifies the rounding.
        "crossq": {"activation": "tanh"},
        "trpo": {"cg_iters": 5},  # ten magnify a change in the last bit to about 1e-4; five leave it under 1e-6
    }
    return tiny(name, hidden_sizes=(8,), **steadier.get(name, {}), **settings)


@needs_compiler
@pytest.mark.parametrize("name", ALGORITHMS)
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
    algorithm = tiny(name, Env, action_l2=0.5, polyak_per="burst", **({"policy_delay": 1} if name == "td3" else {}))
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
    with pytest.raises(spinup.UsageError, match=r"cannot handle discrete actions.*vpg, trpo, ppo"):
        tiny(name, "Sign-v0")


@pytest.mark.parametrize("name", ["ddpg", "td3"])
def test_the_saturation_penalty_is_the_squared_excess_before_the_tanh(name):
    algorithm = tiny(name, saturation_penalty=0.5, action_l2=2.0)
    algorithm.actor.net = torch.nn.Identity()
    unsquashed = torch.tensor([[1.9, -3.0], [12.0, 0.0]])
    action, penalty = algorithm.action_and_penalty(unsquashed)
    assert torch.equal(action, unsquashed.tanh())
    assert penalty.item() == pytest.approx(0.5 * (1 + 100) / 4 + 2 * action.square().mean().item())

    algorithm.actor = torch.nn.Tanh()  # a user's actor, whose insides are unknown
    assert algorithm.action_and_penalty(unsquashed)[1].item() == pytest.approx(2 * action.square().mean().item())


@pytest.mark.parametrize("name", ["ddpg", "td3"])
@pytest.mark.parametrize("penalty", [0.0, 0.1])
def test_a_saturated_actor_recovers_only_with_the_penalty(name, penalty):
    algorithm = tiny(name, num_test_episodes=10, saturation_penalty=penalty, **learning_settings(name))
    with torch.no_grad():
        [*algorithm.actor.parameters()][-1].fill_(16)  # the last bias
    assert (algorithm.learn()["AverageTestEpRet"].iloc[-1] > -0.8) == bool(penalty)


def test_sac_temperature_is_learned_unless_fixed():
    assert tiny("sac").learn()["Alpha"].iloc[-1] < 0.19
    assert tiny("sac", alpha=0.3).learn()["Alpha"].tolist() == pytest.approx([0.3] * 4)


def test_td3_delays_its_actor_and_targets():
    td3 = tiny("td3", policy_delay=3)
    before = copy.deepcopy(weights(td3))
    for update in range(1, 4):
        td3.update(random_batch(spinup.TD3))
        moved = {key.split(".")[0] for key, value in weights(td3).items() if not torch.equal(value, before[key])}
        assert moved == ({"critics", "actor", "target_actor", "target_critics"} if update == 3 else {"critics"})


@pytest.mark.parametrize(
    "name, preset, expected",
    [
        ("sac", "spinningup", (False, 100, 10_000)),
        ("sop", "spinningup", (False, 256, 10_000)),
        ("crossq", "crossq-paper", (False, 256, 5000)),
        ("tqc", "tqc-paper", (False, 256, 10_000)),
    ],
)
def test_tuned_defaults_do_not_reach_the_fixed_presets(name, preset, expected):
    config = ALGORITHMS[name]("Pendulum-v1", preset=preset).config
    assert (config.normalize_obs, config.batch_size, config.start_steps) == expected
    assert config.num_test_episodes == 10


@pytest.mark.parametrize("name", ["vpg", "trpo", "ppo", "ddpg", "td3", "sac", "sop"])
def test_the_spinningup_preset_gives_the_classic_values(name):
    config = ALGORITHMS[name]("Pendulum-v1", preset="spinningup", gamma=0.9).config
    assert (config.gamma, config.normalize_obs, config.max_ep_len) == (0.9, False, 1000)
    assert config.steps == {"sop": 1_000_000}.get(name, 200_000 if name in ON_POLICY else 400_000)
