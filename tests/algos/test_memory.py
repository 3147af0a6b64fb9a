"""Stacked frames, and recurrent PPO."""

import numpy as np
import pytest
import torch
import toys
from helpers import ReplayRecorder, RolloutRecorder, slow, tiny

import spinup
from spinup.algos.recurrent_ppo import as_sequences


class Cue(toys.Sign):
    """Shows a sign at the first of four steps, and pays for naming it at the last."""

    def __init__(self):
        super().__init__(length=4)

    def observe(self):
        self.cue = self.np_random.choice([-1, 1]) if self.t == 0 else self.cue
        return np.float32([self.cue * (self.t == 0), self.t / 4])

    def reward(self, action):
        return float(self.t == 3 and action == self.cue)


@pytest.mark.parametrize("recorder", [ReplayRecorder, RolloutRecorder])
def test_a_stack_has_the_newest_frames_of_its_own_episode(recorder):
    algorithm = tiny(recorder, lambda: toys.Counter(length=4), frame_stack=3)
    algorithm.learn()
    obs, next_obs = (algorithm.seen(field).reshape(-1, 3, 3) for field in ("obs", "next_obs"))
    assert {tuple(steps) for steps in obs[..., 2].tolist()} == {(0, 0, 0), (0, 0, 1), (0, 1, 2), (1, 2, 3)}
    assert (obs[..., 1] == obs[:, :1, 1]).all()
    assert (next_obs[:, :2] == obs[:, 1:]).all()


def test_goals_are_not_stacked_and_so_are_relabelled_whole():
    algorithm = tiny(ReplayRecorder, "Line-v0", frame_stack=3, replay="her")
    algorithm.learn()
    slices, after = algorithm.spec.slices, algorithm.seen("next_obs")
    assert slices == {"achieved_goal": slice(0, 1), "desired_goal": slice(1, 2), "observation": slice(2, 8)}
    assert ((after[:, 0] - after[:, 1]).abs() <= 0.1).tolist() == (algorithm.seen("reward") == 0).tolist()


def test_a_mirror_turns_every_frame_of_a_stack():
    mirror = spinup.Mirror(observation=lambda obs: -obs, action=lambda action: -action)
    replay = spinup.buffers.Kaleidoscope(spinup.buffers.ReplayBuffer(), symmetry=mirror)
    algorithm = tiny(ReplayRecorder, lambda: toys.Counter(name=1), frame_stack=2, replay=replay)
    algorithm.learn()
    assert {tuple(names) for names in algorithm.seen("obs")[:, ::3].tolist()} == {(1, 1), (-1, -1)}


def test_a_loaded_policy_keeps_its_frames_until_reset():
    class Oldest(RolloutRecorder):
        def act(self, obs, explore):
            return obs[:, :2]

    tiny(Oldest, frame_stack=3, output_dir="run").learn()
    policy = spinup.load_policy("run", algorithm=Oldest)
    assert [policy(np.full(2, t / 8))[0] * 8 for t in range(1, 6)] == [1, 1, 1, 2, 3]
    with pytest.raises(spinup.UsageError, match=r"reset\(\)"):
        policy(np.zeros((4, 2)))
    policy.reset()
    assert policy(np.full((4, 2), 0.75)).tolist() == [[0.75] * 2] * 4


@slow
@pytest.mark.parametrize(
    ("name", "settings", "remembers"),
    [("recurrent_ppo", {}, True), ("ppo", {"frame_stack": 4}, True), ("ppo", {}, False)],
)
def test_a_cue_is_remembered_only_with_memory(name, settings, remembers):
    settings = settings | {"steps": 5120, "steps_per_epoch": 256, "num_envs": 8, "pi_lr": 3e-3, "test_every": 10**6}
    history = tiny(name, Cue, num_test_episodes=60, train_pi_iters=4, train_v_iters=4, **settings).learn()
    assert (history["AverageTestEpRet"].iloc[-1] > 0.9) == remembers


@pytest.mark.parametrize("length", [1, 4, 10, 25])
def test_sequences_give_what_acting_step_by_step_gave(length):
    """Episodes last 7 steps, and a rollout 25, so sequences begin and end anywhere."""

    class Checking(spinup.RecurrentPPO):
        def update(self, batch):
            one_by_one, whole = as_sequences(batch, 1), as_sequences(batch, length)
            expected = dict(
                zip(one_by_one.action.flatten().tolist()[::2], self.value(one_by_one.obs[0]).tolist(), strict=True)
            )
            self.value.net.length = length
            stored = whole.obs[1:, :, 2:-1]
            stored += 9 * (whole.obs[1:, :, -1:] == 0)  # those that it should work out for itself
            found = self.value(whole.obs.flatten(0, 1)).tolist()
            self.value.net.length, keys = 1, whole.action.flatten().tolist()[::2]
            assert found == pytest.approx([expected[key] for key in keys], abs=1e-5)
            assert set(keys) == set(expected)
            return {"Checked": 1}

    assert tiny(Checking, num_envs=2).learn()["Checked"].tolist() == [1] * 4


def test_memory_is_zero_at_each_episodes_start_and_the_last_observation_has_the_last_memory():
    class Keeping(spinup.RecurrentPPO):
        def update(self, batch):
            self.kept = batch.extras["before"], batch.extras["after"], batch.episode_end
            return {}

    algorithm = tiny(Keeping, num_envs=2)
    algorithm.learn()
    before, after, ends = algorithm.kept
    assert torch.equal(before[1:], after[:-1] * ~ends[:-1, :, None])
    assert after[ends].abs().amax(-1).min() > 0


def test_a_recurrent_policy_remembers_until_reset():
    tiny("recurrent_ppo", output_dir="run").learn()
    policy, obs = spinup.load_policy("run"), np.full(2, 0.5)
    first, second = policy(obs), policy(obs)
    with pytest.raises(spinup.UsageError, match=r"reset\(3\)"):
        policy(np.zeros((3, 2)))
    policy.reset()
    assert not np.array_equal(first, second)
    assert policy(np.tile(obs, (3, 1))) == pytest.approx(np.tile(first, (3, 1)), abs=1e-6)
