"""Recording Minari datasets, and learning from them."""

import json
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
import toys
from gymnasium.spaces import Box
from helpers import EXAMPLES, OFF_POLICY, ReplayRecorder, check_resumes_exactly, cli, slow, tiny

import spinup
from spinup.imports import load_callable

minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def own_minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def towards_the_goal(obs):
    return (obs["desired_goal"] - obs["achieved_goal"]) / 0.3


def steady(obs):
    return [0.25, -0.5]


class Noisy(toys.SpotGoal):
    """Its pictures are large enough for Minari to compress, and would not survive that."""

    observation_space = gym.spaces.Dict(
        toys.Line.observation_space.spaces | {"camera": Box(0, 255, (32, 32, 3), np.uint8)}
    )

    def observe(self):
        return super().observe() | {"camera": self.np_random.integers(256, size=(32, 32, 3), dtype=np.uint8)}


class Seeing(ReplayRecorder):
    observation_kinds = ("vector", "image")

    def demonstrated(self, field):
        return self.seen(field)[np.concatenate([batch.extras["is_demo"] for batch in self.batches])]


def test_minari_reads_back_exactly_what_was_played():
    played = spinup.record(Noisy, towards_the_goal, "toy/line-v0", 3, seed=5)
    dataset, env = minari.load_dataset("toy/line-v0"), Noisy()
    assert (dataset.total_episodes, dataset.total_steps) == (3, sum(episode.length for episode in played))
    for number, episode in enumerate(dataset):
        observations = [env.reset(seed=5 + number)[0]]
        for t, action in enumerate(episode.actions):
            obs, reward, terminated, _, info = env.step(action)
            observations.append(obs)
            assert (episode.rewards[t], episode.terminations[t]) == (reward, terminated)
            assert episode.infos["is_success"][t + 1] == info["is_success"]
        for key, values in episode.observations.items():
            assert np.array_equal(values, [obs[key] for obs in observations])


def test_demos_reads_what_minari_writes():
    from minari.data_collector.episode_buffer import EpisodeBuffer

    env = Noisy()
    observations = [env.reset(seed=0)[0], *(env.step([0.5])[0] for _ in range(2))]
    episode = EpisodeBuffer(
        observations={key: [obs[key] for obs in observations] for key in observations[0]},
        actions=[np.float32([0.5])] * 2,
        rewards=[7.0, 8.0],
        terminations=[False, True],
        truncations=[False, False],
    )
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("theirs-v0", [episode], env=env, jpeg_encoding=False)
    algorithm = tiny(Seeing, Noisy, demos="theirs-v0", replay="uniform", steps=40, gamma=0.5)
    algorithm.learn()
    rewards, camera = algorithm.demonstrated("reward"), algorithm.spec.slices["camera"]
    assert set(zip(rewards.tolist(), algorithm.demonstrated("discount").tolist(), strict=True)) == {(7, 0.5), (8, 0)}
    for field, t in ("obs", 1), ("next_obs", 2):
        pixels = algorithm.demonstrated(field)[rewards == 8][0, camera]
        assert np.array_equal((255 * pixels).round(), observations[t]["camera"].ravel())


def test_the_command_records_a_saved_policy_with_its_masks(capsys):
    tiny("dqn", "Gate-v0", output_dir="run").learn()
    status, output = cli(capsys, "record", "run", "--out", "gates", "-n", 2)
    assert status == 0 and "Wrote 14 steps" in output
    assert minari.MinariDataset("gates/data")[0].infos["action_mask"].shape == (8, 3)
    assert len(tiny("dqn", "Gate-v0", demos="gates").learn()) == 4
    before = Path("gates/data/main_data.hdf5").read_bytes()
    status, output = cli(capsys, "record", "run", "--out", "gates")
    assert status == 2 and "never overwritten" in output
    assert Path("gates/data/main_data.hdf5").read_bytes() == before


def test_an_interrupted_recording_keeps_its_whole_episodes():
    def impatient(obs, calls=iter(range(100))):  # noqa: B008
        if next(calls) == 17:
            raise KeyboardInterrupt
        return [0, 0]

    with pytest.raises(KeyboardInterrupt):
        spinup.record("Match-v0", impatient, "demos", 5)
    assert minari.MinariDataset("demos/data").total_steps == 14


@pytest.mark.parametrize("action", [None, [0, 0, 0], [np.nan, 0], "left"])
def test_what_is_no_action_is_refused_and_leaves_the_name_free(action):
    with pytest.raises(spinup.UsageError, match="which is no action of Box"):
        spinup.record("Match-v0", lambda obs: action, "demos", 1)
    assert len(spinup.record("Match-v0", lambda obs: torch.zeros(2, requires_grad=True), "demos", 1)) == 1


def test_each_batch_has_its_share_in_unit_actions_however_full_replay_gets():
    spinup.record("Lopsided-v0", lambda obs: [0.75, 0.0], "demos", 1)
    algorithm = tiny(Seeing, "Lopsided-v0", demos="demos", demo_share=0.25, replay_size=10)
    algorithm.learn()
    assert all(batch.extras["is_demo"].tolist() == [False] * 12 + [True] * 4 for batch in algorithm.batches)
    assert algorithm.demonstrated("action").unique(dim=0).tolist() == [[0.5, -0.5]]
    assert len(algorithm.demonstrated("obs")[-100:].unique(dim=0)) == 7


def test_hindsight_and_mirrors_multiply_the_demonstrations():
    class Mirrored(toys.Line):
        symmetry = spinup.Mirror(observation=lambda obs: {key: -x for key, x in obs.items()}, action=lambda a: -a)

    def make():
        return Mirrored(ends_on_success=False, wall=-99)

    spinup.record(make, lambda obs: [0.5], "demos", 1)
    algorithm = tiny(Seeing, make, demos="demos", replay="her+ker")
    algorithm.learn()
    after = algorithm.demonstrated("next_obs")
    assert algorithm.demonstrated("action").unique().tolist() == [-0.5, 0.5]
    assert len(after[:, 1].abs().unique()) > 5
    assert ((after[:, 0] - after[:, 1]).abs() <= 0.1).tolist() == (algorithm.demonstrated("reward") == 0).tolist()


@pytest.mark.parametrize("name", OFF_POLICY)
def test_every_off_policy_method_takes_them(name):
    spinup.record("Line-v0", towards_the_goal, "demos", 5)
    assert tiny(name, "Line-v0", demos="demos", steps=60).learn()["TotalUpdates"].iloc[-1] == 50


def test_a_run_with_demonstrations_resumes_exactly(interrupt_at):
    spinup.record("Line-v0", towards_the_goal, "demos", 5)
    check_resumes_exactly(interrupt_at, "sac", "Line-v0", demos="demos", replay="her+ere+nstep+per")


def test_a_resumed_run_follows_a_moved_dataset_and_notices_a_changed_one():
    spinup.record("Match-v0", steady, "demos", 2)
    tiny("sac", demos="demos", steps=50, output_dir="run").learn()
    shutil.move("demos", "moved")
    tiny("sac", demos="moved", steps=100, output_dir="run").learn()
    spinup.record("Match-v0", steady, "demos", 2, seed=1)
    with pytest.raises(spinup.UsageError, match="not those that the run in run began with"):
        tiny("sac", demos="demos", output_dir="run")


def edit_metadata(change):
    path = Path("demos/data/metadata.json")
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def edit_episode(name, value):
    import h5py

    with h5py.File("demos/data/main_data.hdf5", "a") as file:
        file[f"episode_1/{name}"][2] = value


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: shutil.rmtree("demos"), "there is no Minari dataset"),
        (lambda: Path("demos/data/main_data.hdf5").write_bytes(b"cut"), "cannot be used"),
        (lambda: Path("demos/data/metadata.json").write_text("{"), "cannot be used"),
        (lambda: edit_metadata(lambda m: {k: v for k, v in m.items() if k != "action_space"}), "give its spaces"),
        (lambda: edit_metadata(lambda m: m | {"total_steps": 3}), "holds 14 steps, not the 3"),
        (lambda: edit_episode("actions", 57.0), "episode 1 has 7 actions from -0.5 to 57"),
        (lambda: edit_episode("observations", np.nan), "episode 1 has NaN"),
    ],
)
def test_a_damaged_dataset_is_refused_before_any_work(damage, message):
    spinup.record("Match-v0", steady, "demos", 2)
    damage()
    with pytest.raises(spinup.UsageError, match=f"--demos demos.*{message}"):
        tiny("sac", demos="demos")


@pytest.mark.parametrize(
    ("env", "message"), [("Lopsided-v0", r"other units.*range over \[-1, 1\]"), ("Line-v0", "but the environment has")]
)
def test_a_dataset_of_another_task_is_refused_by_name(env, message):
    spinup.record("Match-v0", steady, "demos", 1)
    with pytest.raises(spinup.UsageError, match=f"--demos demos .*{message}"):
        tiny("sac", env, demos="demos")


@slow
def test_the_examples_controller_picks_and_places():
    controller = load_callable(f"{EXAMPLES}/scripted_demos.py:controller")
    assert all(episode.success for episode in spinup.record("FetchPickAndPlace-v4", controller, "demos", 4))
