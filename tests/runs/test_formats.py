"""Run folders that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    cli,
    read_log,
    tiny,
)  # fmt: skip

import spinup
from spinup.fast.numpy_policy import NumpyPolicy

STORED = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["format-1/sac", "format-1/ppo", "format-2/td7", "format-2/ppo"])
def test_a_stored_folder_opens_and_continues(capsys, name, monkeypatch):
    """These are never written again: they stand for the folders that users have.

    NAME-continued.txt is the log that the release which wrote the folder goes on to. The exception is TD7's
    evaluation at step 150: that release tested its checkpoint with later observation statistics than its own.
    """
    if name.startswith("format-1"):
        monkeypatch.setattr(NumpyPolicy, "sample", lambda *arguments: None)  # that release drew from PyTorch
    shutil.copytree(STORED / name, "run")
    probe = json.loads(Path("run/probe.json").read_text())
    np.testing.assert_allclose(spinup.load_policy("run")(probe["observation"]), probe["action"], atol=1e-5)
    before = read_log("run")
    status, output = cli(capsys, "resume", "run", "--env", probe["env"])
    assert status == 0
    assert "Continuing from step 100" in output
    assert read_log("run")["TotalEnvInteracts"].tolist() == [50, 100, 150, 200]
    assert read_log("run")["AverageEpRet"][:2].tolist() == before["AverageEpRet"].tolist()
    expected = pd.read_csv(STORED / f"{name}-continued.txt", sep="\t")
    pd.testing.assert_frame_equal(read_log("run")[expected.columns], expected, rtol=2e-3, atol=1e-4, check_dtype=False)


@pytest.mark.parametrize("first", [{}, {"numpy": "1.0"}])
def test_a_continued_run_names_the_versions_that_changed_and_keeps_the_first(first, capsys):
    tiny("td3", steps=50, output_dir="run").learn()
    config = json.loads(Path("run/config.json").read_text())
    config["versions"] |= first
    Path("run/config.json").write_text(json.dumps(config))
    status, output = cli(capsys, "resume", "run", "--steps", 100)
    assert status == 0
    said = [line.partition(". It goes on")[0] for line in output.splitlines() if "began with" in line]
    assert said == [f"This run began with numpy 1.0 (now {np.__version__})"] * len(first)
    assert json.loads(Path("run/config.json").read_text())["versions"] == config["versions"]


def test_a_run_from_before_a_setting_existed_goes_on_without_it():
    tiny("td3", steps=100, output_dir="run").learn()
    config = json.loads(Path("run/config.json").read_text())
    assert config.pop("saturation_penalty") == 0.1
    Path("run/config.json").write_text(json.dumps(config))
    assert tiny("td3", output_dir="run").config.saturation_penalty == 0
