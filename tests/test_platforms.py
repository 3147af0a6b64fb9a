"""Containers, Windows and GPUs, as far as a stand-in can show them."""

import io
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from helpers import tiny

import spinup
from spinup import machine
from spinup.cli.main import main
from spinup.config import checks, schema
from spinup.core.metrics import Metrics
from spinup.runs import files
from spinup.runs.restore import restore
from spinup.runs.snapshot import Snapshot

WINDOWS = SimpleNamespace(platform="win32")


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "5000", "job/step/memory.max": "max", "job/cpu.max": "50000 100000"}),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {"memory/job/memory.limit_in_bytes": "5000", "cpu/cpu.cfs_quota_us": "9", "cpu/cpu.cfs_period_us": "9"},
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_control_groups_limits_count(monkeypatch, membership, limits):
    for name, text in (limits | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_CGROUPS", Path())
    monkeypatch.setattr(machine, "_MEMBERSHIP", Path("membership"))
    assert machine.usable_memory() == 5000
    assert machine.usable_cores() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_ulimit_counts(monkeypatch):
    limit = psutil.Process().memory_info().vms + 2**30
    monkeypatch.setattr(psutil.Process, "rlimit", lambda self, kind: (limit, limit))
    with pytest.raises(spinup.UsageError, match=r"this process may use 1\.[01] GB"):
        tiny("sac", replay_size=10**8)


def test_windows_refuses_some_names_and_long_paths(monkeypatch):
    monkeypatch.setattr(schema, "sys", WINDOWS)
    monkeypatch.setattr(checks, "sys", WINDOWS)
    with pytest.raises(spinup.UsageError, match="Windows refuses"):
        tiny("sac", exp_name="a:b")
    with pytest.warns(spinup.SpinupWarning, match="260 characters"):
        tiny("sac", exp_name="a" * 120)


def test_windows_replaces_a_file_once_its_reader_has_let_go(monkeypatch):
    def replace(source, target):
        if refusals:
            raise refusals.pop()
        return original(source, target)

    refusals, original = [PermissionError()] * 3, Path.replace
    monkeypatch.setattr(files, "sys", WINDOWS)
    monkeypatch.setattr(Path, "replace", replace)
    files.write_atomically(Path("log"), "new")
    assert Path("log").read_text() == "new"


@pytest.mark.parametrize("from_python", [False, True])
def test_a_console_without_greek_letters(monkeypatch, from_python):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    if from_python:
        tiny("vpg", steps=50, quiet=False, exp_name="\u03b1").learn()
    else:
        main(["sweep", "--report_only", str(write_greek_suite())])
    console.flush()
    assert b"\\u03b1" in console.buffer.getvalue()


def write_greek_suite():
    Path("s.toml").write_text('envs = ["CartPole-v1"]\nmethods = [{algorithm = "sac", label = "\u03b1"}]', "utf-8")
    return Path("s.toml")


def test_tensors_that_belong_on_the_cpu_stay_there_when_a_run_on_another_device_resumes():
    def built():
        weight = torch.zeros(2, requires_grad=True)
        return SimpleNamespace(weight=weight, optimizer=torch.optim.Adam([weight]))

    trained, resumed = built(), built()
    trained.weight.sum().backward()
    trained.optimizer.step()
    trained.late = torch.ones(1)
    restore(resumed, Snapshot(trained).tree, torch.device("meta"))
    assert resumed.optimizer.state[resumed.weight]["step"].item() == 1
    assert resumed.late.is_meta


def test_a_bursts_values_leave_the_device_in_one_copy(monkeypatch):
    copies, numpy = [], torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "numpy", lambda self, force=False: copies.append(1) or numpy(self, force=force))
    metrics = Metrics()
    for value in range(50):
        metrics.add_update({"Loss": torch.tensor(float(value))})
    metrics.end_burst()
    assert metrics.take() == {"Loss": 24.5}
    assert len(copies) == 1
