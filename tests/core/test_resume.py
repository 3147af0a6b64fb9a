"""A run that is stopped and continued equals one that was not."""

import collections
import copy
import dataclasses
import json
import random
import shutil
import signal
import string
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
import toys
from helpers import (
    DoubleDQN,
    assert_same_runs,
    assert_same_weights,
    check_resumes_exactly,
    few_updates,
    read_log,
    stop_at,
    tiny,
)

import spinup
from spinup.algos import ALGORITHMS


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("num_envs", [1, 3])
def test_every_method_resumes_exactly(name, num_envs, interrupt_at):
    check_resumes_exactly(interrupt_at, name, num_envs=num_envs, normalize_obs=True, **few_updates(name))


@pytest.mark.parametrize("name", ["sac", "dqn"])
def test_held_random_actions_resume_exactly(name, interrupt_at):
    check_resumes_exactly(interrupt_at, name, num_envs=3, random_action_prob=0.5, random_action_hold=9)


def test_the_example_resumes_exactly(interrupt_at):
    check_resumes_exactly(interrupt_at, DoubleDQN, "Sign-v0", replay="per+nstep")


def test_all_wrappers_resume_exactly_on_a_wrapped_ring(interrupt_at):
    from helpers import EXAMPLES
    from replays import MirroredLine

    replay = f"iter+moved+ere+nstep+per+{EXAMPLES}/noisy_replay.py:Noisy"
    ere = {"min_rows": 10, "period": 20, "lookback": 3, "average": 1}
    settings = {"replay": replay, "replay_size": 61, "num_envs": 2, "ere": ere, "noisy": {"half_life": 500}}
    check_resumes_exactly(interrupt_at, "td3", lambda: MirroredLine(cost=0.1), normalize_obs=True, **settings)


Pair = collections.namedtuple("Pair", "obs reward")


@dataclasses.dataclass
class Drift:
    level: np.ndarray
    rng: np.random.Generator


class Plain(spinup.OffPolicy):
    """Keeps state in every way that plain PyTorch code does."""

    def build(self, spec):
        self.nets = {"actor": [torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2, momentum=0.5).eval()]}
        self.nets["actor"][0].calls = 0
        self.scale = torch.ones(2, requires_grad=True)
        self.params = [*self.nets["actor"][0].parameters(), self.scale]
        self.optimizer = torch.optim.Adam(self.params, 0.01)
        self.schedulers = [
            torch.optim.lr_scheduler.LambdaLR(self.optimizer, lambda step: 0.99**step),
            torch.optim.lr_scheduler.MultiStepLR(self.optimizer, [20, 50]),
        ]
        self.a = self.b = torch.zeros(())
        self.recent, self.visits = collections.deque(maxlen=3), collections.defaultdict(int)
        self.drift = Drift(np.zeros(2), np.random.default_rng(1))
        self.generator, self.count = torch.Generator().manual_seed(1), np.int64(0)

    def act(self, obs, explore):
        action = self.nets["actor"][0](obs) * self.scale
        if explore:
            self.drift.level += self.drift.rng.normal(0, 0.01, 2)
            action += torch.rand(2, generator=self.generator) + random.random() - np.random.rand() + torch.randn(2)
            action += torch.from_numpy(self.drift.level)
        return action

    def update(self, batch):
        self.count += 1
        self.nets["actor"][0].calls += 1
        self.a, self.b = self.a + 1, self.b + 2
        self.visits[(int(self.count) % 3, "key")] += 1
        self.recent.append(Pair(batch.obs, batch.reward.mean().item()))
        self.late = getattr(self, "late", 0) + batch.reward.mean()
        (self.act(self.recent[0].obs, explore=False) - batch.obs).square().mean().backward()
        if self.count % 7 == 0:  # gradients add up across updates, and across checkpoints
            self.optimizer.step()
            self.optimizer.zero_grad()
            for scheduler in self.schedulers:
                scheduler.step()
        return {"Late": self.late, "Sum": self.a + 10 * self.b + self.nets["actor"][0].calls + self.visits[(0, "key")]}


def test_plain_pytorch_state_resumes_exactly(interrupt_at):
    whole, resumed = check_resumes_exactly(interrupt_at, Plain)
    assert resumed.optimizer.param_groups[0]["lr"] == whole.optimizer.param_groups[0]["lr"] < 0.01


class Tangled(spinup.OffPolicy):
    """Keeps views of its weights, copies a network, freezes a layer, and counts in `act`."""

    def build(self, spec):
        self.pi = torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.Linear(4, 2))
        self.best, self.live = self.pi.state_dict(), self.pi[1].bias.detach()
        self.optimizer = torch.optim.Adam(self.pi.parameters(), 0.01)
        self.group, self.old, self.acts, self.updates = self.optimizer.param_groups[0], None, 0, 0

    def act(self, obs, explore):
        self.acts += 1
        self.distribution = torch.distributions.Normal(self.pi(obs), 10 / (10 + self.acts))
        return self.distribution.sample() if explore else self.distribution.mean

    def update(self, batch):
        self.updates += 1
        if self.updates % 30 == 1:
            self.best, self.old = copy.deepcopy(self.pi.state_dict()), copy.deepcopy(self.pi)
            self.seen = collections.defaultdict(int)
        if self.updates == 40:
            self.pi[0].requires_grad_(False)
        self.seen[self.updates] += 1
        self.group["lr"] *= 0.99
        self.optimizer.zero_grad()
        (self.pi(batch.obs) - 0.5 * self.old(batch.obs).detach() - batch.action).square().mean().backward()
        self.optimizer.step()
        return {"Best": self.best["1.bias"].sum(), "Live": self.live.sum()}


def test_tangled_state_resumes_loads_and_is_not_moved_by_evaluation(interrupt_at):
    whole, _ = check_resumes_exactly(interrupt_at, Tangled)
    loaded = spinup.load_policy("whole", algorithm=Tangled)(np.ones(2))
    np.testing.assert_allclose(loaded, whole.pi(torch.ones(2)).detach().clamp(-1, 1), rtol=1e-6)
    unwatched = tiny(Tangled, num_test_episodes=0, output_dir="unwatched")
    unwatched.learn()
    assert_same_weights(whole, unwatched)


def test_an_object_made_late_that_cannot_be_restored_is_named_and_the_folder_still_opens():
    class Late(Tangled):
        def end_burst(self):
            self.parser = getattr(self, "parser", None) or string.Template("text")

    with pytest.warns(spinup.SpinupWarning, match="a Template made after build"):
        tiny(Late, steps=100).learn()
    with pytest.warns(spinup.SpinupWarning) as caught:
        assert len(tiny(Late).learn()) == 4
    assert "self.parser cannot be restored" in str(caught[0].message)


def test_a_stopped_run_with_overwrite_is_not_told_to_run_the_same_command(capsys):
    tiny("sac", overwrite=True, quiet=False, output_dir="run").learn([stop_at(50)])
    assert "go on with: python -m spinup.run resume run" in capsys.readouterr().out


def test_state_that_cannot_be_saved_is_named_at_the_start():
    class Odd(Plain):
        def build(self, spec):
            super().build(spec)
            self.things = {"stream": (n for n in range(9)), "lock": threading.Lock()}

    with pytest.warns(spinup.SpinupWarning, match=r"self.things.stream \(generator\), self.things.lock"):
        tiny(Odd)


def test_sigterm_saves_and_exits_with_its_own_status(interrupt_at):
    interrupt_at(60, signal.SIGTERM)
    with pytest.raises(SystemExit) as stop:
        tiny("sac").learn()
    assert stop.value.code == 75
    assert tiny("sac", max_time=1e-9).learn().attrs["status"] == "out of time"
    assert len(tiny("sac").learn()) == 4


def test_a_run_stopped_by_a_callback_continues_as_if_unbroken():
    tiny("ppo", test_every=150, output_dir="whole").learn()
    algorithm = tiny("ppo", test_every=150, output_dir="broken")
    algorithm.learn([stop_at(100)])
    algorithm.learn()
    assert_same_runs("whole", "broken")


def test_a_larger_budget_extends_a_run_even_after_it_is_moved():
    tiny("sac", output_dir="whole").learn()
    tiny("sac", steps=100, output_dir="short").learn()
    shutil.move("short", "moved")
    tiny("sac", output_dir="moved").learn()
    assert_same_runs("whole", "moved")


def test_a_decayed_learning_rate_is_not_extended():
    tiny("ppo").learn()
    with pytest.raises(spinup.UsageError, match="learning rate decays to zero"):
        tiny("ppo", steps=400)


def test_a_finished_run_is_left_as_it_is():
    first = tiny("sac", output_dir="run")
    first.learn()
    files = {file: file.read_bytes() for file in Path("run").rglob("*.*")}
    again = tiny("sac", output_dir="run")
    assert len(again.learn()) == 4
    assert files == {file: file.read_bytes() for file in Path("run").rglob("*.*")}
    assert_same_weights(first, again)


def test_the_saved_settings_hold_and_a_disagreeing_one_is_refused():
    tiny("sac", lr=0.01, env_kwargs={"length": 4}, output_dir="run").learn([stop_at(50)])
    with pytest.raises(spinup.UsageError, match=r"--lr 0\.02 disagrees with the run's 0\.01"):
        tiny("sac", lr=0.02, output_dir="run")
    with pytest.raises(spinup.UsageError, match="holds a run of sac"):
        tiny("td3", output_dir="run")
    with pytest.raises(spinup.UsageError, match="has the environment Match-v0, not Lopsided-v0"):
        tiny("sac", "Lopsided-v0", output_dir="run")
    spinup.SAC("Match-v0", output_dir="run").learn()
    assert json.loads(Path("run/config.json").read_text())["lr"] == 0.01
    assert read_log("run")["EpLen"].tolist() == [4] * 4


def test_an_environment_that_does_not_repeat_draws_a_warning():
    class Unseeded(toys.Match):
        def observe(self):
            self.np_random = np.random.default_rng()
            return super().observe()

    tiny("sac", Unseeded).learn([stop_at(50)])
    with pytest.warns(spinup.SpinupWarning, match="does not repeat an episode"):
        assert (tiny("sac", Unseeded).learn()["EpLen"] == 7).all()
