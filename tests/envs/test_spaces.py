"""Observation and action spaces."""

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium import spaces
from helpers import RolloutRecorder, tiny

import spinup


def test_nested_observations_are_flattened_in_key_order():
    space = spaces.Dict(
        z=spaces.Tuple([spaces.Discrete(2, start=5), spaces.MultiBinary(2)]),
        a=toys.box(2),
        m=spaces.MultiDiscrete([2, 3]),
    )

    def make():
        return gym.wrappers.TransformObservation(
            toys.Match(), lambda obs: {"z": (6, np.array([1, 0])), "m": [1, 2], "a": obs}, space
        )

    algorithm = tiny(RolloutRecorder, make, output_dir="run")
    algorithm.learn()
    assert algorithm.spec.slices == {"a": slice(0, 2), "m": slice(2, 7), "z.0": slice(7, 9), "z.1": slice(9, 11)}
    assert algorithm.batches[0].obs[0, 0, 2:].tolist() == [0, 1, 0, 0, 1, 0, 1, 1, 0]
    policy = spinup.load_policy("run", algorithm=RolloutRecorder)
    assert policy.observation_space == space
    assert policy(space.sample()).shape == (2,)
    assert policy(gym.vector.utils.batch_space(space, 3).sample()).shape == (3, 2)


def test_a_discrete_observation():
    tiny("ppo", "FrozenLake-v1", output_dir="run").learn()
    assert spinup.load_policy("run")(3) in range(4)
    assert spinup.load_policy("run")([3, 4]).shape == (2,)


@pytest.mark.parametrize(
    ("space", "value", "message"),
    [
        ("observation_space", spaces.Box(0, 255, (84, 84, 3)), "must be uint8, not float32"),
        ("observation_space", spaces.Dict(camera=spaces.Box(0, 1, (3, 32, 32))), "Image observations .part 'camera'"),
        ("observation_space", spaces.Text(5), "is Text"),
        ("action_space", spaces.Tuple([spaces.Discrete(2)] * 2), "No method here handles"),
        ("action_space", toys.box(2, np.inf), "without bounds.*vpg, trpo, ppo"),
    ],
)
def test_spaces_that_do_not_fit_are_refused(space, value, message):
    with pytest.raises(spinup.UsageError, match=message):
        tiny("sac", type("Odd", (toys.Match,), {space: value}))


def test_a_large_board_of_small_numbers_is_a_vector():
    spec = spinup.Spec(spaces.Box(0, 4, (32, 32), np.uint8), toys.box(1))
    assert (spec.obs_dim, spec.images) == (1024, {})
