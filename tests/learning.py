"""Settings under which the toy tasks are learned, and batches to update on."""

import torch
from helpers import (
    ON_POLICY,
    tiny,
)

import spinup
from spinup.algos import ALGORITHMS


def learning_settings(name):
    if name in ON_POLICY:
        passes = {"pi_lr": 3e-3, "train_pi_iters": 4, "train_v_iters": 2}
        return {
            "steps": 12_800 if name == "vpg" else 6400,
            "steps_per_epoch": 128,
            "num_envs": 8,  # acting is most of the time that these runs take
            "test_every": 10**6,
            "gamma": 0.5,
        } | {
            "vpg": {"pi_lr": 0.02},
            "ppo": passes,
            "recurrent_ppo": passes | {"sequence_length": 4, "minibatch_size": 64, "memory_size": 8},
        }.get(name, {})
    rate = {"lr": 3e-3} if "lr" in ALGORITHMS[name].Config.model_fields else {"pi_lr": 3e-3, "q_lr": 3e-3}
    alpha = {"initial_alpha": 0.02} if issubclass(ALGORITHMS[name], spinup.SAC) else {}
    common = {"steps": 1400, "steps_per_epoch": 700, "batch_size": 64, "start_steps": 300, "update_after": 200}
    common |= {"target_every": 10} if name == "td7" else {}
    return common | {"gamma": 0.5, "hidden_sizes": (32, 32)} | rate | alpha


def check_learns_to_match(name, **settings):
    history = tiny(name, num_test_episodes=10, **learning_settings(name), **settings).learn()
    assert history["AverageTestEpRet"].iloc[-1] > -0.8  # the best constant action gets -2.1


def check_learns_the_sign(name, **settings):
    settings |= learning_settings(name) if name in ON_POLICY else {"steps": 1000, "gamma": 0.5}
    settings |= {"lr": 3e-3, "updates_per_step": 1} if name == "dqn" else {}
    history = tiny(name, "Sign-v0", num_test_episodes=10, **settings).learn()
    assert history["AverageTestEpRet"].iloc[-1] > 6.3  # of 7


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


def rollout(reward, discount, episode_end, obs=None, action=None):
    reward, discount = (torch.as_tensor(values, dtype=torch.float32) for values in (reward, discount))
    return spinup.Batch(obs, action, reward, discount, obs, torch.ones_like(reward), {}, torch.as_tensor(episode_end))


def column(*values):
    return torch.tensor(values)[:, None]
