"""Replay's pixels: each frame is stored once, and every stack comes back as it went in."""

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import spinup
from spinup.buffers import RandomShift, Replay, ReplayBuffer
from spinup.runs.checkpoints import Checkpoints

SPACE = spaces.Dict(
    left=spaces.Box(0, 255, (2, 2, 1), np.uint8), right=spaces.Box(0, 255, (1, 2, 3), np.uint8), speed=toys.box(1)
)


def play(storage, spec, lanes, endings):
    """Adds a step for each row of `endings`, and returns the rows as they were given."""
    rng, given, index = np.random.default_rng(0), [], np.zeros(lanes, np.int32)

    def frames():
        return rng.integers(256, size=(lanes, spec.layout.width)).astype(np.float32)

    obs = spec.rows.advance(None, frames())
    for ended in endings:
        next_obs = spec.rows.advance(obs, frames())
        storage.add({"obs": obs, "next_obs": next_obs, "index": index})
        given += zip(obs, next_obs, strict=True)
        obs, index = np.where(ended[:, None], spec.rows.advance(None, frames()), next_obs), (index + 1) * ~ended
    return np.array(given)


@given(st.integers(1, 4), st.integers(1, 3), st.integers(3, 20), st.lists(st.integers(0, 7), min_size=1, max_size=30))
def test_stacks_come_back_whole_from_the_ring_and_from_a_checkpoint(tmp_path_factory, frames, lanes, capacity, draws):
    spec, storage, loaded = spinup.Spec(SPACE, toys.box(1), frame_stack=frames), ReplayBuffer(), ReplayBuffer()
    for each in storage, loaded:
        each.clear(capacity, lanes, spec)
    given = play(storage, spec, lanes, np.array(draws)[:, None] == np.arange(lanes))
    files = Checkpoints(tmp_path_factory.mktemp("checkpoint"))
    files.save({}, storage)
    files.load_replay(loaded)
    ids = np.arange(storage.oldest, storage.count)
    for each in storage, loaded:
        assert np.array_equal(np.stack([each.read("obs", ids), each.read("next_obs", ids)], 1), given[ids])
        assert np.array_equal(each.read("obs", ids, spec.slices["right"]), given[ids, 0, spec.slices["right"]])


def test_a_stacked_atari_step_takes_one_frame_of_bytes():
    spec, storage = spinup.Spec(spaces.Box(0, 255, (84, 84), np.uint8), toys.box(1), frame_stack=4), ReplayBuffer()
    storage.clear(10, 1, spec)
    play(storage, spec, 1, np.zeros((3, 1), bool))
    assert storage.row_bytes == 84 * 84 + 4  # and its index


def image_env(shape):
    return type("Camera", (toys.Match,), {"observation_space": spaces.Box(0, 255, shape, np.uint8)})()


def test_transitions_that_do_not_follow_one_another_keep_their_own_images():
    replay = Replay("uniform", image_env((2, 2, 1)), capacity=10)
    for value in 1, 3, 4, 9:
        replay.add_transition(np.full((2, 2, 1), value), [0, 0], 0, np.full((2, 2, 1), value + 1), False, False)
    samples = replay.sample(100)
    assert set(samples.obs[:, 0]) == {1, 3, 4, 9}
    assert (samples.next_obs == samples.obs + 1).all()


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_shift_moves_all_channels_together_and_repeats_the_edge(channels_last):
    picture = np.arange(1, 10).reshape(3, 3)
    image = np.stack([picture, picture + 100], -1 if channels_last else 0).astype(np.uint8)
    replay = Replay(RandomShift(ReplayBuffer(), pixels=1), image_env(image.shape), capacity=1)
    replay.add_transition(image, [0, 0], 0, image, False, False)
    samples = replay.sample(300)
    first, second = np.moveaxis(samples.obs.reshape(300, *image.shape), -1 if channels_last else 1, 0)
    assert (second == first + 100).all()
    assert {int(each[1, 1]) for each in first} == set(range(1, 10))  # all nine moves
    assert [[1, 1, 2], [1, 1, 2], [4, 4, 5]] in first.tolist()
    assert (samples.obs != samples.next_obs).any()
    assert np.array_equal(replay.storage.read("obs", np.array([0]))[0], image.ravel())


def test_shift_needs_images():
    with pytest.raises(spinup.UsageError, match="shift needs image observations"):
        Replay("shift", gym.make("Match-v0"))
