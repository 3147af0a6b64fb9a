"""What goes wrong in long runs: the message, and what survives."""

import contextlib
import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from helpers import (
    EXAMPLES,
    ReplayRecorder,
    are_gone,
    assert_same_runs,
    cli,
    logged_rows,
    saved_steps,
    slow,
    start,
    stop_at,
    tiny,
    tiny_flags,
    wait_until,
)  # fmt: skip
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinup
from spinup.runs.archive import DamagedFile, read_archive, write_archive
from spinup.runs.files import write_atomically


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed, OSError(errno.ENOSPC, "No space left on device")])
def test_a_kill_or_a_full_disk_at_every_write(failure, monkeypatch):
    def run(folder):
        return tiny("ddpg", steps=100, replay_size=60, save_freq=1, output_dir=folder).learn()

    def fsync(descriptor):
        nonlocal countdown
        if (countdown := countdown - 1) == 0:
            os.ftruncate(descriptor, 10)
            raise failure

    countdown = 0
    monkeypatch.setattr(os, "fsync", fsync)
    run("whole")
    writes = -countdown
    assert writes > 10
    for write in range(1, writes + 1):
        countdown = write
        with pytest.raises((Killed, spinup.TrainingError)) as caught:
            run(f"broken{write}")
        assert failure is Killed or ("Cannot write" in str(caught.value) and "No space left" in str(caught.value))
        run(f"broken{write}")
        assert_same_runs("whole", f"broken{write}")


def test_a_torn_or_longer_log_is_put_back_to_the_checkpoint():
    tiny("ppo", output_dir="whole").learn()
    tiny("ppo", output_dir="run").learn([stop_at(100)])
    with Path("run/progress.txt").open("a") as log:
        log.write("2\t150\t3\t-1")
    tiny("ppo", output_dir="run").learn()
    assert_same_runs("whole", "run")


@slow
def test_kill_9_at_random_moments():
    script = EXAMPLES.parent / "benchmarks/kill_runs.py"
    done = subprocess.run(
        [sys.executable, script, "--kills", "4", "--cases", "ppo", "sac", "--eager_only"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 kills" in done.stdout


def test_an_unwritable_folder(capsys):
    Path("file").touch()
    status, output = cli(capsys, *tiny_flags("sac"), "--data_dir", "file/data")
    assert status == 1
    assert output.count("\n") == 1
    assert "Cannot write" in output


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[-20] ^= 1
    file.write_bytes(content)


def cut(file):
    file.write_bytes(file.read_bytes()[:-100])


@pytest.mark.parametrize("damage", [flip_a_byte, cut])
@pytest.mark.parametrize("name", ["state-000003", "replay-100-150"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, name):
    tiny("sac", output_dir="whole").learn()
    tiny("sac", save_freq=1, output_dir="run").learn([stop_at(150)])
    damage(Path(f"run/checkpoint/{name}.safetensors"))
    with pytest.warns(spinup.SpinupWarning, match=f"{name}.safetensors is damaged.*checkpoint before it"):
        tiny("sac", output_dir="run").learn()
    assert_same_runs("whole", "run")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: [cut(file) for file in Path("run/checkpoint").glob("state*")], "No checkpoint opens"),
        (lambda: Path("run/checkpoint/replay-0-50.safetensors").unlink(), "replay-0-50.safetensors is missing"),
        (lambda: shutil.rmtree("run/checkpoint"), "has no state file"),
        (lambda: Path("run/config.json").unlink(), "no config.json"),
        (lambda: cut(Path("run/config.json")), "Cannot read .* as JSON"),
        (lambda: Path("run/config.json").write_text("[" * 100_000), "Cannot read .* as JSON"),
        (lambda: Path("run/config.json").write_text('{"format_version": 3}'), "format_version 3.*Upgrade"),
        (lambda: Path("run/config.json").write_text('{"exp_name": "theirs"}'), "can only be plotted"),
    ],
)
def test_it_never_starts_over_silently(damage, message):
    tiny("sac", save_freq=1, output_dir="run").learn([stop_at(100)])
    damage()
    with pytest.raises(spinup.UsageError, match=message):
        tiny("sac", output_dir="run").learn()
    assert logged_rows("run") == 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=3), st.booleans())
def test_any_damage_to_an_archive_is_found_or_harmless(place, junk, truncate):
    tree, file = {"a": [1, 2.5, None], (1, "b"): (np.arange(3), torch.ones(2, 2), torch.tensor(True))}, Path("file")
    write_archive(file, tree)
    content = file.read_bytes()
    place %= len(content)
    file.write_bytes(content[:place] + (b"" if truncate else junk + content[place + len(junk) :]))
    with contextlib.suppress(DamagedFile):
        assert repr(read_archive(file)) == repr(tree)


def test_replay_is_saved_in_pieces_and_old_ones_go():
    tiny("sac", steps=300, replay_size=80, save_freq=1, output_dir="run").learn()
    assert sorted(file.stem for file in Path("run/checkpoint").iterdir()) == [
        "log", "replay-150-200", "replay-200-250", "replay-250-300", "state-000005", "state-000006",
    ]  # fmt: skip


@slow
def test_a_second_process_is_refused_and_a_dead_ones_lock_does_not_block(capsys):
    settings = {"steps": 10**6, "compile": "off", "num_envs": 2, "env_workers": 2}
    words = [*tiny_flags("vpg", "toys:Gated-v0", **settings), "--output_dir", "run"]
    process = start(*words)
    try:
        wait_until(lambda: logged_rows("run"))
        children = psutil.Process(process.pid).children(recursive=True)
        for flags in [], ["--overwrite"]:
            assert "Another process is training in run" in cli(capsys, *words[:-4], *words[-2:], *flags)[1]
    finally:
        process.kill()
        process.communicate()
    assert len(children) == 4  # two workers train, and two run the test episodes
    wait_until(lambda: are_gone(children))
    shutil.copytree("run", "on another host")
    for folder in "run", "on another host":
        assert cli(capsys, "resume", folder, "--env", "toys:Gated-v0", "--env_workers", 0, "--max_time", 0.01)[0] == 75


@pytest.mark.parametrize(
    ("report", "message"), [({"LossQ": np.inf}, "LossQ = inf"), ({}, "weights Diverges.net.weight became")]
)
def test_divergence_keeps_the_last_good_checkpoint_and_policy(report, message):
    class Diverges(ReplayRecorder):
        def build(self, spec):
            super().build(spec)
            self.net = torch.nn.Linear(2, 2)

        def update(self, batch):
            if self.progress < 0.6:
                return {"LossQ": 1.0, "ExplainedVariance": np.nan}
            self.net.weight.data.fill_(np.nan)
            return report

    with pytest.raises(spinup.TrainingError, match=f"At step 1[25]0: .*{message}"):
        tiny(Diverges, save_freq=1, output_dir="run").learn()
    assert saved_steps("run") == 100
    assert spinup.load_policy("run", algorithm=Diverges).algorithm.net.weight.isfinite().all()


@pytest.mark.parametrize(
    ("env", "action", "message"),
    [
        ("Match-v0", [0.0], r"shape \[1\]; it must be \[1, 2\]"),
        ("Match-v0", [[np.nan, 0]], "NaN"),
        ("Sign-v0", [3], "from 0 to 2"),
    ],
)
def test_a_wrong_action_is_named(env, action, message):
    with pytest.raises(spinup.TrainingError, match=f"Wrong.act.. returned.*{message}"):
        tiny(type("Wrong", (ReplayRecorder,), {"act": lambda self, obs, explore: torch.tensor(action)}), env).learn()


def test_an_error_in_a_callback_loses_nothing():
    with pytest.raises(ZeroDivisionError):
        tiny("sac", output_dir="run").learn([lambda algorithm, row: 1 / 0])
    assert saved_steps("run") == 50


def test_overwrite_removes_only_the_runs_own_files():
    tiny("sac", output_dir="run").learn()
    mine = [Path("run/notes.txt"), Path("run/checkpoint/mine.safetensors")]
    for file in mine:
        file.write_text("keep")
    tiny("ppo", steps=50, overwrite=True, output_dir="run").learn()
    assert [file.read_text() for file in mine] == ["keep"] * 2
    assert logged_rows("run") == 1
    assert not list(Path("run/checkpoint").glob("replay*"))


@pytest.mark.parametrize("key", ["algorithm", "env", "replay"])
def test_a_run_folder_runs_no_code_that_it_names(capsys, key, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("trap.py").write_text("open('sprung', 'w')")
    tiny("sac", "Pendulum-v1", steps=50, max_ep_len=5, output_dir="run").learn()
    change = {key: "trap:Thing-v0" if key == "env" else "trap.py:Thing"}
    Path("run/config.json").write_text(json.dumps(json.loads(Path("run/config.json").read_text()) | change))
    policy = read_archive(Path("run/policy.safetensors"))
    (policy["about"] if key == "algorithm" else policy["about"]["config"]).update(change)
    write_archive(Path("run/policy.safetensors"), policy)
    assert cli(capsys, "resume", "run", "--steps", 60)[0] == 2
    assert cli(capsys, "test_policy", "run", "-n", 1)[0] == (0 if key == "replay" else 2)  # acting needs no replay
    assert cli(capsys, "plot", "run/", "--out", "plot.png")[0] == 0
    assert not Path("sprung").exists()


def test_files_and_values_past_their_limits_are_refused_unread(capsys):
    Path("run").mkdir()
    for name, size in ("progress.txt", 257 * 2**20), ("config.json", 17 * 2**20):
        with Path("run", name).open("wb") as file:
            file.truncate(size)
    assert "limit of 256 MB" in cli(capsys, "plot", "run/", "--out", "plot.png")[1]
    assert "limit of 16 MB" in cli(capsys, "resume", "run")[1]
    assert "over the limit of 10,000" in cli(capsys, "sac", "--env", "Pendulum-v1", "--hid", "[" * 20_000)[1]


def test_lazy_recurrent_and_frozen_modules_resume():
    class Unusual(ReplayRecorder):
        def build(self, spec):
            self.lazy, self.memory = torch.nn.LazyLinear(2), torch.nn.LSTM(2, 2)
            self.memory.bias_hh_l0.requires_grad_(False)
            self.optimizer = spinup.Adam(self.memory.parameters())

        def act(self, obs, explore):
            return self.memory(self.lazy(obs))[0]

        def update(self, batch):
            self.optimizer.step(self.act(batch.obs, False).square().mean())

    tiny(Unusual, output_dir="whole").learn()
    tiny(Unusual, output_dir="run").learn([stop_at(100)])
    tiny(Unusual, output_dir="run").learn()
    assert_same_runs("whole", "run")


def test_two_writers_of_one_file_both_succeed(monkeypatch):
    """As the shards of a Slurm array do, when they start together."""

    def second_writer(_):
        monkeypatch.setattr(os, "fsync", sync)
        write_atomically(Path("runs/suite.json"), "the second to begin")

    sync = os.fsync
    monkeypatch.setattr(os, "fsync", second_writer)
    write_atomically(Path("runs/suite.json"), "the last to end")
    assert {path.name: path.read_text() for path in Path("runs").iterdir()} == {"suite.json": "the last to end"}


def test_a_run_removes_what_a_kill_left_half_written(monkeypatch):
    with monkeypatch.context() as killed:
        for step in "replace", "unlink":
            killed.setattr(Path, step, lambda *_: None)
        write_atomically(Path("run/policy.safetensors"), "half")
    Path("run/notes.partial").write_text("mine")
    assert len(list(Path("run").iterdir())) == 2
    tiny("vpg", steps=50, output_dir="run").learn()
    assert [path.name for path in Path("run").glob("*.partial")] == ["notes.partial"]
