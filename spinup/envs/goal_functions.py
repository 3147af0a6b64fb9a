"""Calling an environment's function of (achieved_goal, desired_goal, info) safely, on many goals at once."""

import itertools
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from spinup.envs.source import Env
from spinup.fast.constant import is_constant

GoalFunction = Callable[[Any, Any, Any], Any]
InfoRows = Callable[[], Iterable[dict[str, Any]]]


class _ReadsInfo(BaseException):
    """Not an Exception, so that a goal function's own try block does not swallow it."""


class _NoInfo(dict[str, Any]):
    """Stands in for `info` until a function is seen to read it."""

    def _refuse(self, *args: Any) -> Any:
        raise _ReadsInfo

    __getitem__ = __contains__ = __iter__ = __len__ = get = items = keys = values = copy = _refuse


class Batched:
    """Calls a function of (achieved, desired, info) on a batch if that is seen to work, else row by row."""

    def __init__(self, function: GoalFunction) -> None:
        self.function = function
        self._takes_batches: bool | None = None
        self._reads_info, self._is_constant = False, is_constant(function)

    def __call__(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        if self._is_constant:
            return np.full(len(achieved), self.function(achieved, desired, {}), np.float32)
        if not self._reads_info:
            try:
                if self._takes_batches is None and len(achieved) >= 8:
                    self._takes_batches = self._probe(achieved[:32], desired[:32])
                if self._takes_batches:
                    return np.asarray(self.function(achieved, desired, _NoInfo()), np.float32)
                return self._by_row(achieved, desired, itertools.repeat(_NoInfo()))
            except _ReadsInfo:
                self._reads_info = True
        return self._by_row(achieved, desired, infos())

    def _by_row(self, achieved: np.ndarray, desired: np.ndarray, infos: Iterable[Any]) -> np.ndarray:
        answers = map(self.function, achieved, desired, infos, strict=False)  # infos may be endless
        return np.array(list(answers), np.float32).reshape(len(achieved))

    def _probe(self, achieved: np.ndarray, desired: np.ndarray) -> bool:
        # Real, reached and other rows' goals, so that both successes and failures are compared.
        desired = np.concatenate([desired, achieved, achieved[::-1]])
        achieved = np.concatenate([achieved] * 3)
        expected = self._by_row(achieved, desired, itertools.repeat(_NoInfo()))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                batched = np.asarray(self.function(achieved, desired, _NoInfo()), np.float32)
        except Exception:
            return False
        return batched.shape == expected.shape and np.allclose(batched, expected, rtol=1e-5, atol=1e-6)


def moves_the_goal(env: Env, function: GoalFunction, goal: np.ndarray) -> bool:
    """Whether calling `function` on a goal that is reached makes the environment draw another. That is undone."""
    inner = env.unwrapped
    before, random_state = dict(vars(inner)), inner.np_random.bit_generator.state
    try:
        function(goal, goal.copy(), {})
    except Exception:  # the real calls report it
        return False
    changed = {name: value for name, value in before.items() if "goal" in name and vars(inner)[name] is not value}
    has_drawn, inner.np_random.bit_generator.state = inner.np_random.bit_generator.state != random_state, random_state
    vars(inner).update(changed)
    return has_drawn


def rescaling_wrapper(env: Env, reward: GoalFunction) -> str | None:
    """The name of a wrapper that shows the goals in other units than those that `compute_reward` judges them in."""
    while isinstance(env, gym.Wrapper) and not hasattr(type(env), "compute_reward"):
        keeps_statistics = isinstance(env, gym.wrappers.NormalizeObservation)  # a trial would change those
        if isinstance(env, gym.ObservationWrapper) and not keeps_statistics and _changes_rewards(env, reward):
            return type(env).__name__
        env = env.env
    return None


def _changes_rewards(wrapper: gym.ObservationWrapper[Any, Any, Any], reward: GoalFunction) -> bool:
    try:
        for distance in np.geomspace(1e-3, 1e2, 120):
            inner: Any = gym.vector.utils.create_empty_array(wrapper.env.observation_space, 1)
            inner = next(
                gym.vector.utils.iterate(gym.vector.utils.batch_space(wrapper.env.observation_space, 1), inner)
            )
            inner["desired_goal"].flat[0] = distance
            expected = reward(inner["achieved_goal"].copy(), inner["desired_goal"].copy(), {})
            outer = wrapper.observation(inner)
            if not np.allclose(reward(outer["achieved_goal"], outer["desired_goal"], {}), expected, 1e-3, 1e-4):
                return True
    except Exception:  # made-up observations need not suit them; the checks on real steps remain
        return False
    return False
