"""A goal environment's own reward and termination, applied safely to a batch of changed goals."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from spinup.envs.checked import success_of
from spinup.envs.source import Env, env_name
from spinup.envs.spec import Spec
from spinup.errors import TrainingError, UsageError, describe

GoalFunction = Callable[[Any, Any, Any], Any]
InfoRows = Callable[[], Iterable[dict[str, Any]]]


def env_attribute(env: Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def is_goal_env(env: Env, spec: Spec) -> bool:
    return spec.has_goals and env_attribute(env, "compute_reward") is not None


def goal_dims(env: Env, spec: Spec) -> int:
    """How many of a goal's first entries the agent can choose. On Fetch's table tasks, the height is given."""
    on_table = env_attribute(env, "has_object") and env_attribute(env, "target_in_the_air") is False
    return 2 if on_table else spec.slices["desired_goal"].stop - spec.slices["desired_goal"].start


def numeric_info(info: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The part of a step's info that replay can keep: numbers, and arrays of up to 64 of them."""
    arrays = {k: np.asarray(v) for k, v in info.items() if isinstance(v, int | float | np.generic | np.ndarray)}
    return {k: v for k, v in arrays.items() if isinstance(k, str) and v.dtype.kind in "biuf" and 0 < v.size <= 64}


class _ReadsInfo(BaseException):
    """Not an Exception, so that a goal function's own try block does not swallow it."""


class _NoInfo(dict[str, Any]):
    """Stands in for `info` until a function is seen to read it."""

    def _refuse(self, *args: Any) -> Any:
        raise _ReadsInfo

    __getitem__ = __contains__ = __iter__ = __len__ = get = items = keys = values = copy = _refuse


class _Rule:
    """Calls a function of (achieved, desired, info) on a batch if that is seen to work, else row by row."""

    def __init__(self, function: GoalFunction) -> None:
        self.function = function
        self._takes_batches: bool | None = None
        self._reads_info = False

    def __call__(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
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
        return np.array(list(map(self.function, achieved, desired, infos)), np.float32).reshape(len(achieved))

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


class GoalRules:
    """Rewards and terminations for other goals. Goals come and go in their flat form, [rows, width]."""

    def __init__(
        self, env: Env, spec: Spec, reward_fn: GoalFunction | None = None, terminated_fn: GoalFunction | None = None
    ) -> None:
        if not spec.has_goals:
            raise UsageError(
                f"{env_name(env)} has no goals to change: its observation must be a Dict with achieved_goal and "
                "desired_goal of one shape. Drop her and ger from --replay."
            )
        reward_fn = reward_fn or env_attribute(env, "compute_reward")
        terminated_fn = terminated_fn or env_attribute(env, "compute_terminated")
        if reward_fn is None:
            raise UsageError(
                f"{env_name(env)} has no compute_reward(achieved_goal, desired_goal, info). "
                "Add one, or pass Hindsight(..., reward_fn=...)."
            )
        self._achieved, self._desired = spec.layout.parts["achieved_goal"], spec.layout.parts["desired_goal"]
        self._reward = _Rule(reward_fn)
        self._terminated = _Rule(terminated_fn) if terminated_fn else None
        self.success_goes_on = False  # whether a success has been seen that did not end its episode

    def rewards(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        return self._apply(self._reward, "reward", achieved, desired, infos)

    def terminations(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        if self._terminated is None:
            return np.zeros(len(achieved), bool)
        return self._apply(self._terminated, "terminated", achieved, desired, infos) != 0

    def _apply(self, rule: _Rule, name: str, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        try:
            return rule(self._achieved.decode(achieved), self._desired.decode(desired), infos)
        except NotImplementedError:
            if rule is self._terminated:  # GoalEnv's abstract method, left as it is
                return np.zeros(len(achieved), np.float32)
            raise TrainingError(
                "compute_reward is not implemented. Write it, or pass reward_fn= to Hindsight."
            ) from None
        except Exception as error:
            raise TrainingError(
                f"compute_{name} raised {describe(error)}. It gets one step's goals, and the numbers and small "
                f"arrays of its info. Mend it, or pass {name}_fn= to Hindsight."
            ) from error

    def _real_goals(self, obs: np.ndarray, next_obs: np.ndarray, info: Mapping[str, Any]) -> Any:
        # A goal can change on this very step, and environments differ in which of the two they judge by.
        achieved = np.stack([next_obs[self._achieved.columns]] * 2)
        desired = np.stack([obs[self._desired.columns], next_obs[self._desired.columns]])

        def infos() -> Iterator[dict[str, Any]]:
            kept = {key: value[()] for key, value in numeric_info(info).items()}
            return itertools.repeat(kept)

        return achieved, desired, infos

    def check_step(
        self, obs: np.ndarray, next_obs: np.ndarray, reward: float, terminated: bool, info: Mapping[str, Any]
    ) -> None:
        """Recompute one real step with its real goal, and raise if that is not what the environment gave."""
        real = self._real_goals(obs, next_obs, info)
        rewards = self.rewards(*real)
        if not np.isclose(rewards, reward, rtol=1e-3, atol=1e-4).any():
            raise TrainingError(
                f"The environment gave the reward {reward:g}, but compute_reward gives {rewards[1]:g} for the same "
                "goal, so relabelled rewards would be wrong. A wrapper may change the reward, or it may depend on "
                "more than the goals and info. Pass Hindsight(..., reward_fn=...), or use --replay uniform."
            )
        if not terminated and self.terminations(*real).all():
            raise TrainingError(
                "compute_terminated is true for a step after which the environment went on, so relabelled "
                "terminations would be wrong. Mend it, or pass Hindsight(..., terminated_fn=...)."
            )

    def is_crash(self, obs: np.ndarray, next_obs: np.ndarray, terminated: bool, info: dict[str, Any]) -> bool:
        """Whether a step terminated for a reason that another goal would not undo. Call it on every real step."""
        if not terminated:
            self.success_goes_on = self.success_goes_on or bool(success_of(info))
            return False
        if self.terminations(*self._real_goals(obs, next_obs, info)).any():
            return False
        if success_of(info) and not self.success_goes_on:
            raise TrainingError(
                "The environment ends episodes on success, but compute_terminated is missing or does not say so, "
                "so relabelled terminations would be wrong. Mend it, or pass Hindsight(..., terminated_fn=...)."
            )
        return True
