"""What the loop hands to an algorithm, and what it logs."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
import toys
from helpers import ReplayRecorder, RolloutRecorder, stop_at, tiny

import spinup

RECORDERS = [ReplayRecorder, RolloutRecorder]


def counters(**options):
    """A factory of environments that alternate between lengths 2 and 3, and the list of those it has made."""
    made = []

    def make():
        made.append(toys.Counter(**{"length": 2 + len(made) % 2, "name": len(made)} | options))
        return made[-1]

    return make, made


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("reuses_array", [False, True])
def test_no_pair_spans_episodes_and_resets_are_not_steps(recorder, reuses_array):
    make, made = counters(reuses_array=reuses_array)
    algorithm = tiny(recorder, make, num_envs=2, num_test_episodes=0)
    history = algorithm.learn()
    obs, next_obs = algorithm.seen("obs").reshape(-1, 3), algorithm.seen("next_obs").reshape(-1, 3)
    assert (next_obs - obs == torch.tensor([0, 0, 1])).all()
    assert {(int(name), int(step)) for name, _, step in next_obs} == {(1, 1), (1, 2), (1, 3), (2, 1), (2, 2)}
    assert sum(env.steps for env in made) == history["TotalEnvInteracts"].iloc[-1] == 200


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize(("terminates", "truncates", "discount"), [(1, 0, 0), (1, 1, 0), (0, 1, 0.5)])
def test_only_termination_stops_the_bootstrap(recorder, terminates, truncates, discount):
    # Length 5 divides the rollout, so an episode also ends on its last step.
    algorithm = tiny(recorder, lambda: toys.Counter(5, terminates, truncates), gamma=0.5)
    algorithm.learn()
    last = algorithm.seen("next_obs")[..., 2] == 5
    assert (algorithm.seen("discount") == torch.where(last, discount, 0.5)).all()
    if recorder is RolloutRecorder:
        assert torch.equal(algorithm.seen("episode_end"), last)
        assert last[-1]


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize(("cap", "length"), [(None, 3), (2, 2), (9, 3)])
def test_episode_statistics(recorder, cap, length):
    algorithm = tiny(recorder, toys.Counter, num_envs=2, max_ep_len=cap, test_every=50)
    history = algorithm.learn()
    columns = ["AverageEpRet", "MaxEpRet", "MinEpRet", "EpLen", "AverageTestEpRet", "TestEpLen"]
    assert (history[columns] == length).all(axis=None)
    assert (algorithm.seen("discount") > 0).all()
    pd.testing.assert_frame_equal(history, pd.read_csv(f"{history.attrs['output_dir']}/progress.txt", sep="\t"))


def test_no_stream_is_shared_between_seeds_lanes_and_evaluation():
    make, made = counters()
    for seed in 0, 1:
        tiny(ReplayRecorder, make, num_envs=4, seed=seed).learn()
    seeds = [seed for env in made for seed in env.seeds]
    assert len(set(seeds)) == len(seeds) > 150
    assert all(type(seed) is int for seed in seeds)


def test_replay_holds_the_clipped_action_and_a_rollout_the_sampled_one():
    replay, rollout = (tiny(recorder, "Lopsided-v0") for recorder in RECORDERS)
    replay.learn(), rollout.learn()  # the environment checks that each action is in its space
    assert replay.seen("action").abs().max() == 1 < rollout.seen("action").abs().max()
    for field in "obs", "action", "reward", "discount", "next_obs", "weight":
        assert getattr(replay.batches[0], field).dtype == getattr(rollout.batches[0], field).dtype == torch.float32
    assert replay.batches[0].reward.shape == (16,)
    assert rollout.batches[0].reward.shape == (50, 1)


def test_noise_scales_with_each_dimension():
    tiny("ddpg", "Lopsided-v0", normalize_obs=True, steps=40, output_dir="run").learn()
    actions = spinup.load_policy("run")(np.full((5000, 2), 1000.0), deterministic=False)
    assert actions.std(0) == pytest.approx([0.1 * 0.5, 0.1 * 20], rel=0.05)


@pytest.mark.parametrize("recorder", RECORDERS)
def test_batches_are_normalised_and_extras_come_back(recorder):
    class WithExtras(recorder):
        def act(self, obs, explore):
            assert not torch.is_grad_enabled()
            return super().act(obs, explore), {"seen": obs}

    algorithm = tiny(WithExtras, "Lopsided-v0", normalize_obs=True)
    algorithm.learn()
    last = algorithm.batches[-1]
    assert last.obs.mean().abs() < 0.5 < last.obs.std() < 1.5
    assert last.extras["seen"].shape == last.obs.shape
    if recorder is RolloutRecorder:  # the normaliser did not move during the rollout
        assert torch.equal(last.extras["seen"], last.obs)


def test_a_policy_file_has_its_own_statistics():
    algorithm = tiny("sac", "Lopsided-v0", normalize_obs=True, output_dir="run")
    obs, expected = np.array([[1000.3, 999.8]], np.float32), {}

    def note_best(algorithm, row):
        expected[row["AverageTestEpRet"]] = algorithm._spinup.policy(obs)

    algorithm.learn([note_best])
    np.testing.assert_array_equal(spinup.load_policy("run")(obs), list(expected.values())[-1])
    np.testing.assert_array_equal(spinup.load_policy("run", best=True)(obs), expected[max(expected)])


@pytest.mark.parametrize(
    ("settings", "bursts"),
    [
        ({"update_every": 20, "update_after": 40}, [20] * 4),
        ({"update_every": 20, "update_after": 0, "updates_per_step": 0.125}, [2, 3, 2, 3, 2]),
        ({"update_every": "episode", "update_after": 0}, [7] * 14),
        ({"update_every": 1, "update_after": 98, "num_envs": 4}, [1] * 3),
    ],
)
def test_bursts(settings, bursts):
    class Bursts(ReplayRecorder):
        def end_burst(self):
            ends.append(len(self.batches))

    ends = [0]
    tiny(Bursts, steps=100, **settings).learn()
    assert np.diff(ends).tolist() == bursts


def test_random_actions_during_the_warm_up_and_by_chance():
    class Still(ReplayRecorder):
        def act(self, obs, explore):
            return torch.zeros(len(obs), 2)

    algorithm = tiny(Still, steps=2000, start_steps=100, random_action_prob=0.3, update_after=2000)
    algorithm.learn()
    moved = algorithm._spinup.plan.replay.storage.columns["action"][:2000].any(-1)
    assert moved[:100].all()
    assert moved[100:].mean() == pytest.approx(0.3, abs=0.03)


def test_each_environment_holds_its_random_actions_for_up_to_so_many_steps():
    class Still(ReplayRecorder):
        def act(self, obs, explore):
            return torch.zeros(len(obs), 2)

    settings = {"random_action_prob": 0.1, "random_action_hold": 5, "num_envs": 2, "replay_size": 8000}
    algorithm = tiny(Still, steps=8000, steps_per_epoch=4000, start_steps=0, update_after=8000, **settings)
    algorithm.learn()
    actions = algorithm._spinup.plan.replay.storage.columns["action"][:8000, 0]
    _, durations = np.unique(actions[actions != 0], return_counts=True)
    assert np.bincount(durations)[1:] / len(durations) == pytest.approx([0.2] * 5, abs=0.05)
    # Holds of 3 steps on average, with 9 of the algorithm's own steps between them.
    assert (actions != 0).mean() == pytest.approx(3 / 12, abs=0.03)
    for lane in actions[0::2], actions[1::2]:
        unbroken = lane[(lane != 0) & (lane != np.roll(lane, 1))]
        assert len(unbroken) == len(set(unbroken))


def test_hooks_late_columns_and_a_direct_subclass():
    class Direct(spinup.Algorithm):
        def build(self, spec):
            self.ended, self.steps, self.device = 0, "mine", "mine"

        def act(self, obs, explore):
            return torch.zeros(len(obs), 1)

        def update(self, batch):
            return {"Late": 2.0} if self.progress > 0.5 else {"Early": torch.tensor([1.0, 3.0])}

        def end_episode(self, mask):
            self.ended += mask.long()

    algorithm = tiny(Direct, counters()[0], num_envs=2, output_dir="run")
    algorithm.learn()
    log = pd.read_csv("run/progress.txt", sep="\t")
    assert algorithm.ended.tolist() == [33, 50]
    assert log["Late"].fillna(0).tolist() == [0, 0, 2, 2]
    assert log.loc[0, ["AverageEarly", "StdEarly", "MaxEarly", "MinEarly"]].tolist() == [2, 1, 3, 1]


def test_an_instance_is_only_stepped_for_learning_and_whole_test_episodes():
    robot = toys.Counter(length=7)
    algorithm = tiny(ReplayRecorder, robot, output_dir="run")
    assert not robot.seeds
    history = algorithm.learn()
    assert robot.steps == 200 + 4 * 2 * 7
    assert (history["EpLen"] == 7).all()
    assert (history["TestEpLen"].dropna() == 7).all()
    assert (algorithm.seen("next_obs") - algorithm.seen("obs") == torch.tensor([0, 0, 1])).all()


def test_an_instance_resumes_with_a_new_episode_and_no_replayed_actions():
    robot, judge = toys.Counter(length=7), toys.Counter(length=4)
    tiny(RolloutRecorder, robot, test_env=judge, steps=75, output_dir="run").learn()
    resumed = tiny(RolloutRecorder, robot, test_env=judge, steps=100, output_dir="run")
    history = resumed.learn()
    assert robot.steps == 100
    assert (history["TestEpLen"].dropna() == 4).all()
    assert resumed.seen("episode_end")[74]
    assert resumed.seen("obs")[75, 0, 2] == 0
    with pytest.raises(spinup.UsageError, match="never copied"):
        tiny("sac", robot, num_envs=2)
    with pytest.raises(spinup.UsageError, match="one and the same environment"):
        tiny("sac", lambda: robot, env_workers=1).learn()


@pytest.mark.parametrize(("key", "successful_step", "rate"), [("is_success", 2, 0), ("success", 3, 1)])
def test_success_is_judged_at_the_last_step(key, successful_step, rate):
    class Touches(toys.Counter):
        def step(self, action):
            *rest, _ = super().step(action)
            return *rest, {key: self.state[2] == successful_step}

    assert (tiny(ReplayRecorder, Touches).learn()["TestSuccessRate"] == rate).all()


@pytest.mark.parametrize(
    ("settings", "steps"),
    [({"stop_at_return": 3}, 50), ({"stop_at_return": 3, "stop_window": 5}, 150), ({"stop_at_return": 3.1}, 200)],
)
def test_stopping_at_a_score(settings, steps):
    for _ in range(2):  # the second time it is already finished
        history = tiny(ReplayRecorder, toys.Counter, **settings).learn()
        assert history["TotalEnvInteracts"].iloc[-1] == steps
        assert history.attrs["status"] == "finished"


def test_a_callback_ends_the_run_with_an_evaluation():
    history = tiny("ppo", test_every=10**6).learn([stop_at(100)])
    assert history["AverageTestEpRet"].notna().tolist() == [False, True]
    assert history.attrs["status"] == "stopped"


def test_the_callers_generators_are_left_alone():
    torch.manual_seed(5)
    expected = torch.rand(3)
    torch.manual_seed(5)
    tiny("sac").learn()
    assert torch.equal(torch.rand(3), expected)


def test_different_experiments_get_different_folders():
    variants = [
        {},
        {"update_after": 10},
        {"update_every": 5},
        {"lr": 1e-3},
        {"lr": 1e-4},
        {"env_kwargs": {"length": 3}},
        {"seed": 1},
    ]
    folders = [tiny("sac", **settings)._spinup.plan.folder.path for settings in variants]
    assert all(a != b for a, b in itertools.combinations(folders, 2))
    assert tiny("sac", steps=300, num_test_episodes=1)._spinup.plan.folder.path == folders[0]


def test_learn_with_a_number_says_where_the_steps_go():
    with pytest.raises(spinup.UsageError, match=r"SAC\(env, steps=100_000\).learn\(\)"):
        tiny("sac").learn(100)
