"""What a run that continues knows of its first start, and what it mends."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest
import toys
from helpers import assert_same_runs, cli, saved_steps, stop_at, tiny, tiny_flags

import spinup
from spinup.buffers import Hindsight, ReplayBuffer
from spinup.runs.folder import RunFolder
from spinup.runs.journal import Journal
from spinup.runs.log import ProgressLog


def test_resume_tests_where_the_first_command_did(capsys):
    words = tiny_flags("vpg", "Match-v0", test_env="Gated-v0", env_kwargs="dict(length=3)")
    cli(capsys, *words, "--output_dir", "whole")
    cli(capsys, *words, "--output_dir", "run", "--max_time", 1e-9)
    assert cli(capsys, "resume", "run")[0] == 0
    assert_same_runs("whole", "run")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda: {"test_env": "toys:Line-v0"}, "Name it again: --test_env toys:Line-v0"),
        (lambda: {"test_env": toys.Line}, "test_env= in Python"),
        (lambda: {"replay": Hindsight(ReplayBuffer(), reward_fn=toys.Line().compute_reward)}, "given reward_fn="),
    ],
)
def test_resume_asks_for_the_code_that_the_first_start_was_given(capsys, settings, message):
    tiny("sac", "Line-v0", output_dir="run", **settings()).learn([stop_at(50)])
    assert message in cli(capsys, "resume", "run")[1]
    assert len(tiny("sac", "Line-v0", output_dir="run", **settings()).learn()) == 4


def test_a_finished_runs_lost_log_and_cut_policy_are_written_again():
    for folder in "whole", "run":
        tiny("vpg", output_dir=folder).learn()
    os.remove("run/progress.txt")
    os.truncate("run/policy.safetensors", 100)
    tiny("vpg", output_dir="run").learn()
    assert_same_runs("whole", "run")
    Path("run/progress.txt").write_text("edited by its owner")
    tiny("vpg", output_dir="run").learn()
    assert Path("run/progress.txt").read_text() == "edited by its owner"


def test_a_checkpoint_holds_and_writes_only_the_newest_rows():
    folder = RunFolder("run")
    folder.checkpoints.mkdir(parents=True)
    log = ProgressLog(folder.progress)
    log.reset([{"Epoch": epoch} for epoch in range(100_000)])
    journal = Journal(log, folder)
    before = journal.state_dict()["log"]
    log.rows.append({"Epoch": 7})
    state = journal.state_dict()
    assert state["log"]["last"] == [{"Epoch": 7}]
    assert state["log"]["bytes"] - before["bytes"] == len('{"Epoch":99999}\n')
    loaded = ProgressLog(folder.progress)
    Journal(loaded, folder).load_state_dict(state)
    assert loaded.rows == log.rows


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 30)])
def test_a_damaged_journal_is_made_up_from_the_log(damage):
    tiny("sac", output_dir="whole").learn()
    tiny("sac", output_dir="run").learn([stop_at(150)])
    damage("run/checkpoint/log.jsonl")
    with pytest.warns(spinup.SpinupWarning, match="log.jsonl is missing or damaged"):
        tiny("sac", output_dir="run").learn()
    assert_same_runs("whole", "run")


@pytest.mark.parametrize("error", [BrokenPipeError(), OSError(errno.ENOSPC, "No space left on device")])
def test_output_that_cannot_be_written_does_not_keep_a_run_from_saving(monkeypatch, interrupt_at, error):
    class Closing(io.StringIO):
        def write(self, text):
            if "steps/s" in text:
                raise error
            return len(text)

    monkeypatch.setattr(sys, "stdout", Closing())
    interrupt_at(100)
    with pytest.raises(KeyboardInterrupt):
        tiny("sac", quiet=False, output_dir="run").learn()
    assert saved_steps("run") == 100


def test_a_disk_without_locks_is_named_and_keeps_no_marker(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.warns(spinup.SpinupWarning, match="has no locks"):
        tiny("vpg", output_dir="run").learn([stop_at(50)])
        assert len(tiny("vpg", output_dir="run").learn()) == 4


def test_a_folder_that_the_system_refuses_gets_one_line(capsys):
    status, output = cli(capsys, *tiny_flags("vpg"), "--output_dir", "x" * 300)
    assert status == 1
    assert output.startswith("error: File name too long")


@pytest.mark.parametrize("command", ["resume", "test_policy"])
def test_a_folder_that_the_system_refuses_is_not_taken_for_an_empty_one(capsys, command):
    assert cli(capsys, command, "x" * 300)[1].startswith("error: File name too long")
