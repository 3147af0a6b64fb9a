"""Spinning Up's Python interface."""

import inspect
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import toys
from helpers import EXAMPLES, cli, slow, tiny
from torch import nn

import spinup
from spinup.utils.logx import EpochLogger
from spinup.utils.plot import make_plots
from spinup.utils.run_utils import ExperimentGrid, call_experiment, setup_logger_kwargs
from spinup.utils.test_policy import load_policy_and_env, run_policy

SCRIPT = EXAMPLES / "spinning_up_script.py"


@slow
def test_a_script_runs_and_its_folders_plot_and_replay(capsys):
    script = runpy.run_path(SCRIPT, run_name="__main__")
    names = ["ppo-cartpole_h32_ac-actrelu", "ppo-cartpole_h64-64_ac-actrelu", "sac-pendulum"]
    assert sorted(path.name for path in Path("data").iterdir()) == names
    assert "from 5 runs" in cli(capsys, "plot", "data/", "--out", "plot.png")[1]

    run_policy(*load_policy_and_env(f"data/{names[0]}/{names[0]}_s10"), num_episodes=2, render=False)
    assert capsys.readouterr().out.count("Episode") == 2
    with pytest.raises(spinup.UsageError, match="actor_critic=SmallActorCritic"):
        load_policy_and_env("data/sac-pendulum/sac-pendulum_s0")
    env, policy = load_policy_and_env("data/sac-pendulum", deterministic=True, actor_critic=script["SmallActorCritic"])
    obs, own = env.reset(seed=0)[0], policy.algorithm.ac
    assert isinstance(own.pi.net[1], nn.ELU)
    np.testing.assert_allclose(policy(obs), own.act(torch.tensor(obs), True), rtol=1e-5)
    assert (
        cli(capsys, "test_policy", "data/sac-pendulum", "-n", 1, "--actor_critic", f"{SCRIPT}:SmallActorCritic")[0] == 0
    )


class Wide(toys.Match):
    """Its actions reach 10, so that mixing up the two kinds of units would show."""

    action_space = toys.box(2, 10.0)

    def reward(self, action):
        return super().reward(action / 10)


class Gaussian(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.log_std = nn.Linear(2, 2), nn.Parameter(torch.zeros(2))

    def forward(self, obs, act=None):
        return torch.distributions.Normal(10 * self.mean(obs), 4 * self.log_std.exp()), None


class Head(nn.Module):
    def __init__(self, inputs, outputs, finish):
        super().__init__()
        self.net, self.finish = nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, outputs)), finish

    def forward(self, obs, action=None):
        return self.finish(self.net(obs if action is None else torch.cat([obs, action / 10], -1)))


class OwnNetworks(nn.Module):
    def __init__(self, observation_space, action_space, stochastic):
        super().__init__()
        self.pi = Gaussian() if stochastic else Head(2, 2, lambda x: 10 * x.tanh())
        self.v, self.q, self.q1, self.q2 = (Head(size, 1, lambda x: x.squeeze(-1)) for size in (2, 4, 4, 4))


@pytest.mark.parametrize("name", ["vpg", "trpo", "ppo", "ddpg", "td3"])
@slow
def test_own_networks_learn_in_the_environments_units(name):
    settings = {
        "vpg": {"pi_lr": 0.05, "epochs": 60, "train_v_iters": 2},
        "trpo": {"epochs": 40, "train_v_iters": 2},
        "ppo": {"pi_lr": 0.02, "epochs": 30, "train_v_iters": 2, "train_pi_iters": 10},
    }.get(name, {"epochs": 8, "start_steps": 300, "update_after": 200, "pi_lr": 5e-3, "q_lr": 5e-3})
    train = getattr(spinup, f"{name}_pytorch")
    options = {"steps_per_epoch": 150, "gamma": 0.1, "logger_kwargs": {"output_dir": "run"}}
    history = train(Wide, OwnNetworks, {"stochastic": "train_v_iters" in settings}, **options, **settings)
    assert history["AverageTestEpRet"].iloc[-1] > -1
    assert load_policy_and_env("run", actor_critic=OwnNetworks)[0] is None


def test_signatures():
    def listed(function):
        return " ".join(f"{p.name}={p.default}" for p in list(inspect.signature(function).parameters.values())[3:-1])

    assert listed(spinup.ppo_pytorch) == (
        "seed=0 steps_per_epoch=4000 epochs=50 gamma=0.99 clip_ratio=0.2 pi_lr=0.0003 vf_lr=0.001 train_pi_iters=80 "
        "train_v_iters=80 lam=0.97 max_ep_len=1000 target_kl=0.01 logger_kwargs=None save_freq=10"
    )
    assert listed(spinup.td3_pytorch) == (
        "seed=0 steps_per_epoch=4000 epochs=100 replay_size=1000000 gamma=0.99 polyak=0.995 pi_lr=0.001 q_lr=0.001 "
        "batch_size=100 start_steps=10000 update_after=1000 update_every=50 act_noise=0.1 target_noise=0.2 "
        "noise_clip=0.5 policy_delay=2 num_test_episodes=10 max_ep_len=1000 logger_kwargs=None save_freq=1"
    )


@slow
def test_num_cpu_shares_the_epochs_steps():
    call_experiment(
        "npg", spinup.trpo_pytorch, num_cpu=2, env_name="CartPole-v1", steps_per_epoch=60, epochs=2, algo="npg"
    )
    config = json.loads(Path("data/npg/npg_s0/config.json").read_text())
    assert config["num_envs"] == 2
    assert config["backtrack_iters"] == 0
    assert pd.read_csv("data/npg/npg_s0/progress.txt", sep="\t")["TotalEnvInteracts"].tolist() == [60, 120]


def test_an_env_fn_that_returns_one_instance():
    env = toys.Match()
    assert len(spinup.vpg_pytorch(lambda: env, steps_per_epoch=30, epochs=2, logger_kwargs={"output_dir": "run"})) == 2


def test_grid_variants_and_names():
    grid, calls = ExperimentGrid("try"), []
    grid.add("algo", [print, len], "")
    grid.add("seed", [0, 1])
    grid.add("ac_kwargs:hidden_sizes", (128, 128), "h", in_name=True)
    grid.add("use_gae", [True, False])
    assert grid.variants()[1] == {"algo": print, "seed": 0, "ac_kwargs": {"hidden_sizes": (128, 128)}, "use_gae": False}
    assert [grid.variant_name(variant) for variant in grid.variants()[:2]] == [
        "try_print_h128-128_use",
        "try_print_h128-128",
    ]
    grid = ExperimentGrid("mine")
    grid.add("function", lambda **kwargs: calls.append(kwargs))
    grid.run("function", data_dir="there")
    assert calls == [{"seed": 0, "logger_kwargs": {"output_dir": "there/mine/mine_s0", "exp_name": "mine"}}]
    assert setup_logger_kwargs("name")["output_dir"] == "data/name"


def test_epoch_logger():
    logger = EpochLogger("log", exp_name="mine")
    logger.save_config({"net": nn.ReLU, "logger": logger})
    logger.setup_pytorch_saver(nn.Linear(1, 1))
    logger.store(Ret=1, Loss=torch.tensor(4.0, requires_grad=True))
    logger.store(Ret=np.array([3.0]))
    assert logger.get_stats("Ret") == (2, 1)
    logger.log_tabular("Epoch", 0)
    logger.log_tabular("Ret", with_min_and_max=True)
    logger.log_tabular("Loss", average_only=True)
    logger.dump_tabular()
    logger.log_tabular("Epoch", 1)
    for key, message in ("Epoch", "twice"), ("New", "not in the first row"):
        with pytest.raises(spinup.UsageError, match=message):
            logger.log_tabular(key, 1)
    logger.dump_tabular()
    logger.save_state({"env": toys.Match()}, itr=3)
    assert (
        Path("log/progress.txt").read_text()
        == "Epoch\tAverageRet\tStdRet\tMaxRet\tMinRet\tLoss\n0\t2.0\t1.0\t3.0\t1.0\t4.0\n1\t\t\t\t\t\n"
    )
    assert json.loads(Path("log/config.json").read_text())["net"] == "ReLU"
    assert Path("log/pyt_save/model3.safetensors").exists()


class Bare:
    """All that Spinning Up asks of a distribution."""

    def __init__(self, normal):
        self.sample, self.log_prob = normal.sample, normal.log_prob


class BareNetworks(OwnNetworks):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space, stochastic=True)
        self.pi.register_forward_hook(lambda module, inputs, output: (Bare(output[0]), None))


@pytest.mark.parametrize(
    ("name", "settings"), [("vpg", {"pi_lr": 0.05}), ("trpo", {}), ("ppo", {"pi_lr": 0.02, "train_pi_iters": 10})]
)
def test_a_distribution_with_only_sample_and_log_prob_is_enough(name, settings):
    train = getattr(spinup, f"{name}_pytorch")
    options = {"steps_per_epoch": 150, "epochs": 30, "gamma": 0.1, "train_v_iters": 2, "output_dir": "run"}
    history = train(Wide, BareNetworks, **options, **settings)
    assert history["AverageEpRet"].iloc[-3:].mean() > history["AverageEpRet"].iloc[0] + 1
    assert history["Entropy"][0] == pytest.approx(2 * np.log(4 * np.sqrt(2 * np.pi * np.e)), abs=0.3)


def test_make_plots(monkeypatch):
    monkeypatch.setattr("spinup.utils.plot.has_screen", lambda: False)
    history = tiny("sac", output_dir="run").learn()
    returns, losses = make_plots(["run/"], ["mine"], "TotalEnvInteracts", ["Performance", "LossQ"])
    assert returns.axes[0].lines[0].get_ydata() == pytest.approx(history["AverageTestEpRet"].tolist())
    assert losses.axes[0].get_ylabel() == "LossQ"
