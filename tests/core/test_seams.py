"""Features that enter through a hook or a part, with no change to the loop."""

import numpy as np
import pytest
import torch
import toys
from helpers import ReplayRecorder, RolloutRecorder, assert_same_weights, check_resumes_exactly, tiny
from torch import nn

import spinup
from spinup.buffers import Hindsight, Replay, ReplayBuffer, Step
from spinup.envs.supply import EnvSupply


class Recurrent(spinup.OffPolicy):
    """A GRU policy. It reports whether its memory was clean at each step of a test episode."""

    report = None

    def build(self, spec):
        self.cell, self.head = nn.GRUCell(spec.obs_dim, 4), nn.Linear(4, spec.act_dim)
        self.optimizer = spinup.Adam(self.head.parameters())

    def reset_memory(self, count):
        self.memory = torch.zeros(count, 4)

    def end_episode(self, mask):
        self.memory[mask] = 0

    def act(self, obs, explore):
        if not explore and Recurrent.report is not None:
            Recurrent.report.append(not self.memory.any())
        self.memory = self.cell(obs, self.memory)
        return self.head(self.memory).tanh()

    def update(self, batch):
        self.optimizer.step((self.head(self.cell(batch.obs)) - batch.action).square().mean())


def test_each_test_episode_starts_with_a_clean_memory(monkeypatch):
    monkeypatch.setattr(Recurrent, "report", [])
    tiny(Recurrent, num_envs=3).learn()
    assert Recurrent.report == ([True] + [False] * 6) * 2 * 4


def test_test_episodes_leave_the_training_memory_alone():
    watched, unwatched = (tiny(Recurrent, num_envs=3, num_test_episodes=n, output_dir=str(n)) for n in (2, 0))
    watched.learn(), unwatched.learn()
    assert_same_weights(watched, unwatched)


def test_memory_resumes_exactly_and_a_loaded_policy_resets(interrupt_at):
    check_resumes_exactly(interrupt_at, Recurrent, num_envs=3)
    policy = spinup.load_policy("whole", algorithm=Recurrent)
    first, second = policy(np.ones(2)), policy(np.ones(2))
    policy.reset()
    assert policy(np.ones(2)).tolist() == first.tolist() != second.tolist()


def test_a_replay_is_filled_and_sampled_with_no_algorithm():
    env = toys.Line(ends_on_success=False, wall=-99)
    replay = Replay(Hindsight(ReplayBuffer(100), strategy="final", k=1e6), env, gamma=0.5)
    last_positions = []
    for episode in range(3):
        obs, truncated = env.reset(seed=episode)[0], False
        while not truncated:
            action = np.float32([0.5])
            next_obs, reward, terminated, truncated, info = env.step(action)
            replay.add_transition(obs, action, reward, next_obs, terminated, truncated, info)
            obs = next_obs
        last_positions.append(obs["achieved_goal"][0])
    samples = replay.sample(200)
    assert len(replay) == 36
    np.testing.assert_array_equal(samples.obs[:, 1], np.array(last_positions)[samples.ids // 12])
    np.testing.assert_array_equal(samples.reward == 0, samples.ids % 12 == 11)
    assert set(samples.discount) == {0.5}


def test_a_buffer_that_holds_rows_is_not_emptied_in_silence():
    buffer = ReplayBuffer(5000)
    tiny("sac", replay=buffer).learn()
    with pytest.warns(spinup.SpinupWarning, match="held 200 transitions"):
        tiny("sac", replay=buffer, seed=1)


class SelfResetting:
    """A batched simulator: each lane counts its steps, and starts again by itself after 2 or 3."""

    def __init__(self):
        self.t, self.lengths = np.zeros(2, np.int32), np.array([2, 3])

    def observe(self):
        return np.stack([self.lengths, self.t], -1).astype(np.float32)

    def step(self, action, extras):
        obs, index = self.observe(), self.t
        ended = index + 1 == self.lengths
        self.t = np.where(ended, 0, index + 1)
        return Step(obs, action, np.ones(2), obs + np.float32([0, 1]), ended, ended, index, extras, [{}, {}])

    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        return np.ones(2, bool)


class Batched(EnvSupply):
    def training_envs(self, config, spec, stack):
        return SelfResetting()


@pytest.mark.parametrize("recorder", [ReplayRecorder, RolloutRecorder])
def test_environments_that_reset_themselves_train_and_resume(recorder):
    tiny(recorder, Batched("Match-v0"), num_envs=2, steps=100, output_dir="run").learn()
    algorithm = tiny(recorder, Batched("Match-v0"), num_envs=2, output_dir="run")
    history = algorithm.learn()
    assert history["MinEpRet"].tolist() == [2] * 4
    assert history["MaxEpRet"].tolist() == [3] * 4
    assert (algorithm.seen("next_obs") - algorithm.seen("obs") == torch.tensor([0, 1])).all()


class Patient(ReplayRecorder):
    """Holds its updates back until 25 are owed, and adds up the rewards that it is shown."""

    def build(self, spec):
        super().build(spec)
        self.net, self.total, self.bursts = nn.Linear(1, 1), 0.0, []

    def end_step(self, step):
        self.total += float(step.reward.sum())

    def updates_due(self, owed):
        return 25 if owed >= 25 else 0

    def end_burst(self):
        self.bursts.append(spinup.clock(self)[:2])


def test_updates_that_are_held_back_are_carried_over_also_across_a_checkpoint(interrupt_at):
    _, resumed = check_resumes_exactly(interrupt_at, Patient)
    assert resumed.bursts[:4] == [(40, 25), (60, 50), (90, 75), (110, 100)]


def test_end_step_shows_every_raw_reward():
    algorithm = tiny(Patient, toys.Counter, num_envs=2)
    algorithm.learn()
    assert algorithm.total == 200


def test_an_attribute_with_a_hooks_name_is_not_called():
    class Older(ReplayRecorder):
        updates_due = 5

        def reset_memory(self):
            raise AssertionError

        def build(self, spec):
            super().build(spec)
            self.end_step = 1000

    assert tiny(Older).learn()["TotalUpdates"].iloc[-1] == 190


class Doubling(spinup.buffers.Wrapper):
    def transform(self, samples):
        samples.reward *= 2
        return samples


@pytest.mark.parametrize("env", ["Match-v0", "Line-v0"])
def test_a_method_may_have_a_wrapper_class_as_its_default_replay(env):
    class Own(ReplayRecorder):
        class Config(ReplayRecorder.Config):
            replay: str = Doubling

    tiny(Own, env, steps=100, output_dir="run").learn()
    resumed = tiny(Own, env, output_dir="run")
    resumed.learn()
    assert resumed.config.replay.endswith("Doubling")
    assert resumed.seen("reward").min() < -1.5
