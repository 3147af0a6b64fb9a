"""Presets."""

import pytest
from helpers import (
    OFF_POLICY,
    ON_POLICY,
)

import spinup
from spinup.algos import ALGORITHMS
from spinup.envs.source import EnvSource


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
    assert config.gamma == 0.9
    assert not config.normalize_obs
    assert config.max_ep_len == 1000
    assert config.steps == {"sop": 1_000_000}.get(name, 200_000 if name in ON_POLICY else 400_000)


@pytest.mark.parametrize("name", OFF_POLICY)
def test_presets_for_goal_tasks(name):
    cls = ALGORITHMS[name]
    fetch, dense, maze = (cls(env).config for env in ("FetchPush-v4", "FetchPushDense-v4", "PointMaze_UMaze-v3"))
    assert fetch.replay.startswith("her+ker+ger")
    assert fetch.reward_bounds == (-1, 0)
    assert dense.reward_bounds is None
    assert maze.reward_bounds is None
    assert maze.replay == {"sop": "her+moved+ere+nstep", "td7": "her+moved+nstep+lap"}.get(name, "her+moved+nstep")
    paper = cls("FetchPush-v4", preset="iter-paper").config
    assert paper.ger.copies == 4
    assert paper.ker.planes == 8
    assert paper.her.k == 4
    assert paper.gamma == 0.98
    assert not paper.goal_offset


def test_the_her_papers_cycle_is_40_updates_and_one_target_move(monkeypatch):
    moves = []
    monkeypatch.setattr("spinup.nets.critics.Target.follow", lambda self, online, polyak: moves.append(polyak))
    settings = {"hidden_sizes": (8,), "steps": 150, "num_test_episodes": 1}
    assert spinup.DDPG("FetchReach-v4", preset="her-paper", **settings).learn()["TotalUpdates"][0] == 120
    assert moves == [0.95] * 2 * 3  # actor and critic


@pytest.mark.parametrize(
    ("env", "settings", "count"),
    [
        (lambda: "HalfCheetah-v4", {}, 16),
        (lambda: "Hopper-v4", {}, 1),
        (lambda: EnvSource("HalfCheetah-v4").make(), {}, 1),
        (lambda: EnvSource("HalfCheetah-v4").make, {}, 1),
        (lambda: "HalfCheetah-v4", {"steps_per_epoch": 10}, 1),
        (lambda: "HalfCheetah-v4", {"preset": "spinningup"}, 1),
    ],
)
def test_ppo_takes_several_environments_only_where_it_can_make_them(env, settings, count):
    assert spinup.PPO(env(), **settings).config.num_envs == count


def test_sacs_settings_for_humanoid_reach_a_users_subclass_and_not_the_other_methods():
    class Mine(spinup.SAC):
        pass

    configs = [cls("Humanoid-v4", replay_size=100).config for cls in (spinup.SAC, Mine, spinup.CrossQ, spinup.TQC)]
    assert [(each.layer_norm, each.replay) for each in configs] == [(True, "nstep")] * 2 + [(False, "uniform")] * 2


@pytest.mark.parametrize(
    ("env", "expected"),
    [("Walker2d-v5", (100, "nstep+lap")), ("Humanoid-v4", (100, "nstep+lap")), ("HalfCheetah-v4", (250, "lap"))],
)
def test_td7_keeps_its_priorities_under_the_settings_for_robots_that_fall(env, expected):
    config = spinup.TD7(env, replay_size=100).config
    assert (config.target_every, config.replay) == expected


@pytest.mark.parametrize(
    ("env", "preset", "episodes"),
    [("Ant-v4", "auto", 5), ("Hopper-v5", "auto", 0), ("HalfCheetah-v4", "auto", 0), ("Ant-v4", "td7-paper", 1)],
)
def test_td7_keeps_a_checkpoint_from_the_start_on_ant_alone(env, preset, episodes):
    assert spinup.TD7(env, preset=preset, replay_size=100).config.early_episodes == episodes


@pytest.mark.parametrize(
    ("env", "preset", "gamma"),
    [("Hopper-v4", "auto", 0.997), ("Hopper-v4", "spinningup", 0.99), ("Walker2d-v4", "auto", 0.99)],
)
def test_sop_looks_further_ahead_on_hopper_alone(env, preset, gamma):
    config = spinup.SOP(env, preset=preset, replay_size=100).config
    assert (config.gamma, config.replay) == (gamma, "ere")


@pytest.mark.parametrize(
    ("name", "env", "preset", "replay"),
    [
        ("ddpg", "Hopper-v4", "auto", "nstep"),
        ("ddpg", "Walker2d-v5", "auto", "nstep"),
        ("ddpg", "Hopper-v4", "spinningup", "uniform"),
        ("ddpg", "HalfCheetah-v4", "auto", "uniform"),
        ("td3", "Hopper-v4", "auto", "uniform"),
    ],
)
def test_ddpg_alone_gets_multi_step_returns_where_its_critic_diverges(name, env, preset, replay):
    assert getattr(spinup, name.upper())(env, preset=preset, replay_size=100).config.replay == replay


def test_slides_settings_give_way_to_another_replay_or_preset():
    plain = spinup.SAC("FetchSlide-v4", replay="uniform").config
    assert (plain.replay, plain.lr_schedule) == ("uniform", "linear")
    shifted = spinup.SAC("FetchSlide-v4", relocate={"shift": 0.01}).config
    assert (shifted.relocate.shift, shifted.relocate.until) == (0.01, 100_000)
    paper = spinup.SAC("FetchSlide-v4", preset="her-paper").config
    assert (paper.her.desired_share, paper.lr_schedule) == (0, None)
