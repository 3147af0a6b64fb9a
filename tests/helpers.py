import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch
import toys

import spinup
from spinup.algos import ALGORITHMS
from spinup.cli.main import main
from spinup.fast.toolchain import why_no_compiler
from spinup.imports import load_class
from spinup.runs.archive import read_archive
from spinup.runs.checkpoints import Checkpoints
from spinup.runs.snapshot import weights_in

EXAMPLES = Path(__file__).parent.parent / "examples"
DQN = f"{EXAMPLES}/double_dqn.py:DoubleDQN"
DoubleDQN = load_class(DQN, spinup.Algorithm)
ON_POLICY = [name for name, cls in ALGORITHMS.items() if issubclass(cls, spinup.OnPolicy)]
CONTINUOUS = [name for name, cls in ALGORITHMS.items() if "bounded" in cls.action_kinds]
OFF_POLICY = [name for name in CONTINUOUS if name not in ON_POLICY]  # DQN has tests of its own
MEMORYLESS = [name for name in CONTINUOUS if name != "recurrent_ppo"]  # they can update on any batch
slow = pytest.mark.slow
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
without_compiler = pytest.mark.skipif(why_no_compiler() is not None, reason="needs a C++ compiler")


def needs_compiler(test):
    return slow(without_compiler(test))


def tiny_settings(cls, **settings):
    values = {"hidden_sizes": (16, 16), "steps": 200, "steps_per_epoch": 50, "num_test_episodes": 2, "quiet": True}
    if not issubclass(cls, spinup.OnPolicy):
        values |= {"start_steps": 30, "update_after": 20, "update_every": 10, "batch_size": 16, "replay_size": 5000}
    return values | settings


def tiny(algorithm, env=None, **settings):
    """An algorithm, by name or class, set up for a run of a fraction of a second."""
    cls = ALGORITHMS.get(algorithm, algorithm)
    if env is None:
        env = "Match-v0" if "bounded" in cls.action_kinds else "Sign-v0"
    toys.Alarm.algorithm = cls(env, **tiny_settings(cls, **settings))
    return toys.Alarm.algorithm


def few_updates(name):
    """For tests of the bookkeeping around updates, which would be most of an off-policy run's time."""
    return {"updates_per_step": 0.25} if name in OFF_POLICY else {}


def tiny_flags(name, env="toys:Match-v0", **settings):
    values = tiny_settings(ALGORITHMS.get(name, spinup.OffPolicy), **settings)
    words = [word for key, value in values.items() for word in (f"--{key}", str(value).replace(" ", ""))]
    return [name, "--env", env, *words]


def weights(algorithm):
    return dict(weights_in(algorithm._spinup.policy.state.state_dict()["algorithm"]))


def assert_same_weights(first, second, tolerance=0.0):
    assert weights(first)
    torch.testing.assert_close(weights(first), weights(second), rtol=tolerance, atol=tolerance)


def read_log(folder):
    """Without the two columns that depend on the clock."""
    return pd.read_csv(Path(folder) / "progress.txt", sep="\t").drop(columns=["Time", "StepsPerSecond"])


def assert_same_runs(first, second):

    pd.testing.assert_frame_equal(read_log(first), read_log(second), check_exact=True)
    for name in ("policy", "best_policy"):
        files = (read_archive(Path(folder) / f"{name}.safetensors") for folder in (first, second))
        torch.testing.assert_close(*(dict(weights_in(file["algorithm"])) for file in files), rtol=0, atol=0)


def check_resumes_exactly(interrupt_at, algorithm, env=None, **settings):
    whole = tiny(algorithm, env, output_dir="whole", **settings)
    whole.learn()
    for steps in 13, 87, 150:
        interrupt_at(steps)
        with pytest.raises(KeyboardInterrupt):
            tiny(algorithm, env, output_dir="broken", **settings).learn()
    resumed = tiny(algorithm, env, output_dir="broken", **settings)
    resumed.learn()
    assert_same_weights(whole, resumed)
    assert_same_runs("whole", "broken")
    return whole, resumed


def stop_at(steps):
    def callback(algorithm, row):
        if row["TotalEnvInteracts"] >= steps:
            raise spinup.StopTraining

    return callback


def cli(capsys, *words):
    """Run a command in this process. Returns its status, and all that it printed."""
    capsys.readouterr()
    status = main([str(word) for word in words])
    return status, "".join(capsys.readouterr())


def start(*words, **options):
    command = [sys.executable, "-m", "spinup.run", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


class Recording:
    """Acts at random, and keeps the batches that it is given."""

    def build(self, spec):
        self.spec, self.batches = spec, []

    def act(self, obs, explore):
        if self.spec.discrete:
            return torch.randint(self.spec.n_actions, (len(obs),))
        return torch.randn(len(obs), self.spec.act_dim)

    def update(self, batch):
        self.batches.append(batch)
        return {}

    def seen(self, field):
        return torch.cat([getattr(batch, field) for batch in self.batches])


class ReplayRecorder(Recording, spinup.OffPolicy):
    pass


class RolloutRecorder(Recording, spinup.OnPolicy):
    pass


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def logged_rows(folder):
    file = Path(folder, "progress.txt")
    return max(file.read_text().count("\n") - 1, 0) if file.exists() else 0


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def saved_steps(folder):
    return Checkpoints(Path(folder, "checkpoint")).load(lambda state: None, pytest.fail)["steps"]


def set_outputs(network, values):
    last = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)][-1]
    with torch.no_grad():
        last.weight.zero_()
        last.bias.copy_(torch.tensor(values))
