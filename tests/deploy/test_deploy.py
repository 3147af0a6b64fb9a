"""Export, video and TensorBoard."""

import ctypes.util
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import toys
from helpers import DQN, DoubleDQN, ReplayRecorder, cli, slow, start, tiny
from PIL import Image, ImageSequence

import spinup
from spinup.deploy.export import export_onnx
from spinup.deploy.policy import load_policy, make_env_for


@pytest.mark.parametrize(
    ("algorithm", "env", "settings", "inputs"),
    [
        ("sac", "Lopsided-v0", {"normalize_obs": True}, {"observation": 1000 + np.float32([[0.3, -0.2], [9, 9]])}),
        (
            "crossq",
            "Line-v0",
            {"goal_offset": True},
            {
                key: np.float32([[0.2] * size])
                for key, size in [("achieved_goal", 1), ("desired_goal", 1), ("observation", 2)]
            },
        ),
        (DoubleDQN, "Sign-v0", {}, {"observation": np.float32([[0.5, 0], [-0.5, 0]])}),
        ("ppo", "FrozenLake-v1", {}, {"observation": np.arange(16)}),
    ],
)
@slow
def test_onnx_takes_raw_observations_and_gives_environment_actions(capsys, algorithm, env, settings, inputs):
    onnxruntime = pytest.importorskip("onnxruntime")
    tiny(algorithm, env, output_dir="run", **settings).learn()
    named = DQN if algorithm is DoubleDQN else None
    status, output = cli(capsys, "export", "run", "--out", "policy.onnx", *(["--algo", named] if named else []))
    assert status == 0, output
    assert output.count("\n") == 1
    (found,) = onnxruntime.InferenceSession("policy.onnx").run(None, inputs)
    policy = spinup.load_policy("run", algorithm=named)
    np.testing.assert_allclose(found, policy(inputs if len(inputs) > 1 else inputs["observation"]), atol=1e-3)
    assert all(map(policy.action_space.contains, found))
    assert b".py" not in Path("policy.onnx").read_bytes()


@slow
def test_an_export_that_differs_from_the_policy_is_not_written():
    pytest.importorskip("onnxruntime")
    tiny(ReplayRecorder, output_dir="run").learn()  # it acts at random
    with pytest.raises(spinup.TrainingError, match=r"differs from the policy|cannot be exported"):
        export_onnx(load_policy("run", best=False, algorithm=ReplayRecorder), Path("policy.onnx"))
    assert not Path("policy.onnx").exists()


def test_a_policy_refuses_a_wrong_observation():
    tiny("sac", output_dir="run").learn()
    for observation, message in (np.zeros(3), "does not fit"), ([np.nan, 0], "NaN"):
        with pytest.raises(spinup.UsageError, match=message):
            spinup.load_policy("run/policy.safetensors")(observation)


class Drawn(toys.Match):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        return np.full((32, 32, 3), 30 * self.t, np.uint8)


gym.register("Drawn-v0", Drawn)


def test_video(capsys, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    tiny("sac", "Drawn-v0", output_dir="run").learn()
    assert cli(capsys, "test_policy", "run", "--video", "out/a.gif")[0] == 0
    with Image.open("out/a.gif") as gif:
        assert gif.n_frames == 8
        assert gif.info["duration"] == 100
    assert "must end in .gif or .mp4" in cli(capsys, "test_policy", "run", "--video", "a.avi")[1]
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    assert cli(capsys, "test_policy", "run", "--video", "a.mp4", "-n", 2)[0] == 0
    assert ffmpeg.count_frames_and_secs("a.mp4")[0] == 16


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs OSMesa (apt-get install libosmesa6)")
@slow
@pytest.mark.parametrize("backend", [None, "osmesa"])
def test_mujoco_records_without_a_screen(monkeypatch, backend):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    tiny("vpg", "Hopper-v4", steps=50, output_dir="run").learn()
    if backend:
        monkeypatch.setenv("MUJOCO_GL", backend)
    process = start("test_policy", "run", "-l", 12, "--video", "a.gif")
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode == 0
    with Image.open("a.gif") as gif:
        assert np.asarray(gif.convert("L")).std() > 10


@slow
def test_mujoco_with_no_renderer_names_the_package(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    tiny("vpg", "Hopper-v4", steps=50, output_dir="run").learn()
    process = start("test_policy", "run", "-l", 12, "--video", "a.gif")
    assert "libosmesa6" in process.communicate()[0]
    assert process.returncode == 2
    assert not Path("a.gif").exists()


def test_the_camera_follows_a_runner():
    tiny("vpg", "HalfCheetah-v4", steps=50, num_test_episodes=0, output_dir="run").learn()
    env = make_env_for(spinup.load_policy("run"), render_mode="rgb_array").unwrapped
    assert env.mujoco_renderer.camera_id == env.model.camera("track").id


def test_tensorboard():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    history = tiny("sac", tensorboard=True, output_dir="run").learn()
    scalars = events.EventAccumulator("run/tensorboard").Reload().Scalars("AverageTestEpRet")
    assert [event.step for event in scalars] == [50, 100, 150, 200]
    assert [event.value for event in scalars] == pytest.approx(history["AverageTestEpRet"].tolist())


def test_a_gif_lasts_as_long_as_its_episode(capsys, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(Drawn, "metadata", Drawn.metadata | {"render_fps": 15})
    tiny("sac", "Drawn-v0", steps=50, output_dir="run").learn()
    cli(capsys, "test_policy", "run", "--video", "a.gif")
    with Image.open("a.gif") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == pytest.approx(8000 / 15, abs=5)
