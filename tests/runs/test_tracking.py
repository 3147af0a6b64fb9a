"""`--track`, with the real clients on a local store."""

import json
from pathlib import Path

import psutil
import pytest
from helpers import are_gone, read_log, slow, start, tiny, tiny_flags, wait_until

import spinup
from spinup import extras

pytestmark = slow


@pytest.fixture(autouse=True)
def local_and_silent(tmp_path, monkeypatch):
    settings = {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db", "MLFLOW_DISABLE_TELEMETRY": "true"}
    settings |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "DO_NOT_TRACK": "true"}
    settings |= {f"WANDB_{kind}_DIR": str(tmp_path / kind) for kind in ("CACHE", "CONFIG", "DATA")}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


def entry(tracker):
    return json.loads(Path("run/tracking.json").read_text())[tracker]


def test_a_killed_and_resumed_run_is_one_curve_in_mlflow(gate):
    mlflow = pytest.importorskip("mlflow")
    flags = tiny_flags("sac", "toys:Gated-v0", track="mlflow", output_dir="run")
    with start(*flags) as process:
        gate.wait()  # two rows are past the only checkpoint
        wait_until(lambda: Path("run/tracking.json").exists() and entry("mlflow")["sent"].get("Epoch") == 100)
        senders = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: are_gone(senders))
    client, run_id = mlflow.MlflowClient(), entry("mlflow")["id"]
    assert client.get_run(run_id).info.status == "KILLED"
    gate.open()
    tiny("sac", "toys:Gated-v0", track="mlflow", output_dir="run").learn()
    [run] = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert (run.info.run_id, run.info.status, run.data.params["batch_size"]) == (run_id, "FINISHED", "16")
    curve = sorted((point.step, point.value) for point in client.get_metric_history(run_id, "AverageTestEpRet"))
    assert [step for step, _ in curve] == [50, 100, 150, 200]
    assert [value for _, value in curve] == pytest.approx(read_log("run")["AverageTestEpRet"].tolist())
    assert [artifact.path for artifact in client.list_artifacts(run_id)] == ["policy.safetensors"]


def test_wandb_gets_each_row_once_under_one_id():
    pytest.importorskip("wandb")
    for steps in 100, 200:
        tiny("sac", track="wandb", steps=steps, output_dir="run").learn(
            [lambda _, row: row.update(Mine=row["Epoch"] + 0.123456789)]
        )
    files = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))
    assert {file.name for file in files} == {f"run-{entry('wandb')['id']}.wandb"}
    records = b"".join(file.read_bytes() for file in files)
    assert b"batch_size" in records and b"policy.safetensors" in records
    assert [f"{epoch}.123456789".encode() in files[-1].read_bytes() for epoch in range(4)] == [False, False, True, True]
    assert all(f"{epoch}.123456789".encode() in records for epoch in range(4))


def test_a_tracker_that_fails_stops_nothing_and_catches_up_later(monkeypatch):
    mlflow = pytest.importorskip("mlflow")
    with monkeypatch.context() as broken, pytest.warns(spinup.SpinupWarning, match="--track mlflow failed"):
        broken.setenv("MLFLOW_TRACKING_URI", "nonsense://store")
        assert tiny("sac", track="mlflow", output_dir="run").learn().attrs["status"] == "finished"
    tiny("sac", track="mlflow", output_dir="run").learn()
    assert len(mlflow.MlflowClient().get_metric_history(entry("mlflow")["id"], "Epoch")) == 4


def test_a_missing_client_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(extras._EXTRAS, "wandb", (("not_installed",), "wandb"))
    with pytest.raises(spinup.UsageError, match="--track wandb needs the wandb extra: pip install wandb"):
        tiny("sac", track="wandb")
