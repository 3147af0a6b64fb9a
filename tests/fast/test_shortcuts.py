"""The shortcuts give what the plain way gives."""

import functools

import numpy as np
import pytest
import torch

from spinup.fast.constant import is_constant
from spinup.fast.gather import take_columns
from spinup.fast.next_values import next_values_from


@pytest.mark.parametrize("columns", [slice(2, 5), slice(6, 7), slice(None), slice(0, 6, 2), slice(3, 3)])
@pytest.mark.parametrize("rows", [[4, 0, 4], [[1, 2], [3, 0]], []])
def test_taking_columns_is_plain_indexing(rows, columns):
    values, rows = np.arange(35, dtype=np.float32).reshape(5, 7), np.array(rows, int)
    np.testing.assert_array_equal(take_columns(values, rows, columns), values[rows, columns], strict=True)


class Task:
    is_over = False

    def never(self, achieved, desired, info):
        """A docstring changes nothing."""
        return False

    def by_state(self, achieved, desired, info):
        return self.is_over

    def by_goal(self, achieved, desired, info):
        return achieved is desired


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (Task().never, True),
        (lambda: 0, True),
        (Task().by_state, False),
        (Task().by_goal, False),
        (functools.partial(max, 0), False),
    ],
)
def test_only_a_function_that_returns_a_literal_is_constant(function, expected):
    assert is_constant(function) is expected


def test_next_values_are_computed_only_where_an_episode_or_the_rollout_ends():
    frames = torch.arange(30.0).view(5, 2, 3)
    obs, next_obs, asked = frames[:-1], frames[1:].clone(), []
    next_obs[1, 0, 2] = 100  # an episode's last observation, unlike the next one's first in a single pixel

    def value(rows):
        asked.append(len(rows))
        return rows.sum(-1)

    found = next_values_from(obs.sum(-1), obs, next_obs, value)
    assert torch.equal(found, next_obs.sum(-1))
    assert asked == [3]
