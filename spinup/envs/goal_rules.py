"""A goal environment's reward and termination for other goals, and the checks of both against its real steps."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from spinup.envs.checked import success_of
from spinup.envs.goal_functions import Batched, GoalFunction, InfoRows, moves_the_goal, rescaling_wrapper
from spinup.envs.goals import numeric_info
from spinup.envs.source import Env, env_attribute, env_name
from spinup.envs.spec import Spec
from spinup.errors import TrainingError, UsageError, describe, note, warn

_DEAF_STEPS = 100  # over which the reward must ignore its goal before that is pointed out


class GoalRules:
    """Goals come and go in their flat form, [rows, width].

    Many environments end an episode on success, and have no compute_terminated. Such an ending is then learned from
    the real steps: another goal ends an episode if it is reached as closely as a real goal that did.
    """

    def __init__(
        self, env: Env, spec: Spec, reward_fn: GoalFunction | None = None, terminated_fn: GoalFunction | None = None
    ) -> None:
        if not spec.has_goals:
            is_nested = any(name.startswith("achieved_goal.") for name in spec.slices)
            raise UsageError(
                f"The goals of {env_name(env)} are nested, and hindsight needs each as one array. Join them in a "
                "wrapper that has its own compute_reward, or drop her and ger from --replay."
                if is_nested
                else f"{env_name(env)} has no goals to change: its observation must be a Dict with achieved_goal and "
                "desired_goal of one shape. Drop her and ger from --replay."
            )
        if reward_fn is None:
            if (reward_fn := env_attribute(env, "compute_reward")) is None:
                raise UsageError(
                    f"{env_name(env)} has no compute_reward(achieved_goal, desired_goal, info). "
                    "Add one, or pass Hindsight(..., reward_fn=...)."
                )
            if wrapper := rescaling_wrapper(env, reward_fn):
                raise UsageError(
                    f"{wrapper} changes the goals, so compute_reward would judge them in the wrong units. Leave the "
                    "goals alone (--normalize_obs scales them for the networks), or pass Hindsight(..., reward_fn=...)."
                )
        self._achieved, self._desired = spec.layout.parts["achieved_goal"], spec.layout.parts["desired_goal"]
        self._slices = spec.slices
        self._are_real_numbers = np.issubdtype(self._desired.space.dtype, np.floating)
        self._env, self._reward = env, Batched(reward_fn)
        self._is_vetted = terminated_fn is not None
        terminated_fn = terminated_fn or env_attribute(env, "compute_terminated")
        self._terminated = Batched(terminated_fn) if terminated_fn else None
        self._success_goes_on = False  # whether a success has been seen that did not end its episode
        self._ending_shortfall: float | None = None  # the largest of a success that did, unexplained
        self._deaf_steps: int | None = 0  # None once the reward is seen to depend on its goal

    def rewards(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        return self._apply(self._reward, "reward", achieved, desired, infos)

    def terminations(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        ended = self._declared_terminations(achieved, desired, infos)
        if self._ending_shortfall is None or self._success_goes_on:
            return ended
        return ended | (self._shortfalls(achieved, desired, infos) <= self._ending_shortfall + 1e-6)

    def _declared_terminations(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        if self._terminated and not self._is_vetted:
            self._is_vetted = True
            if moves_the_goal(self._env, self._terminated.function, self._achieved.decode(achieved)[0]):
                note("compute_terminated draws a new goal, so it is not called for other goals.")
                self._terminated = None
        if self._terminated is None:
            return np.zeros(len(achieved), bool)
        return self._apply(self._terminated, "terminated", achieved, desired, infos) != 0

    def _shortfalls(self, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows) -> np.ndarray:
        """How much less each goal pays than one that is met exactly. Costs that ignore the goal cancel."""
        return self.rewards(achieved, achieved, infos) - self.rewards(achieved, desired, infos)

    def _apply(
        self, rule: Batched, name: str, achieved: np.ndarray, desired: np.ndarray, infos: InfoRows
    ) -> np.ndarray:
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

    def _real_goals(self, obs: np.ndarray, next_obs: np.ndarray, info: Mapping[str, Any], nudged: bool = False) -> Any:
        # A goal can change on this very step, and environments differ in which of the two they judge by.
        achieved = next_obs[self._slices["achieved_goal"]]
        desired = np.stack([next_obs[self._slices["desired_goal"]], obs[self._slices["desired_goal"]]])
        if nudged and self._are_real_numbers:  # rounding to float32 can carry a goal across its threshold
            desired = np.concatenate([achieved + factor * (desired - achieved) for factor in (1, 0.999, 1.001)])

        def infos() -> Any:
            return itertools.repeat({key: value[()] for key, value in numeric_info(info).items()})

        return np.stack([achieved] * len(desired)), desired, infos

    def check_step(
        self, obs: np.ndarray, next_obs: np.ndarray, reward: float, terminated: bool, info: Mapping[str, Any]
    ) -> float:
        """Recompute one real step with its real goal, and raise if that is not what the environment gave.

        Returns what a crash cost beyond compute_reward, as a negative number, or 0.
        """
        real = self._real_goals(obs, next_obs, info)
        rewards, penalty = self.rewards(*real), 0.0
        if not _explains(rewards, reward) and not _explains(
            self.rewards(*self._real_goals(obs, next_obs, info, True)), reward
        ):
            if not (terminated and reward < rewards[0]):
                raise TrainingError(
                    f"The environment gave the reward {reward:g}, but compute_reward gives {rewards[0]:g} for the same "
                    "goal, so relabelled rewards would be wrong. A wrapper may change the reward, or it may depend on "
                    "more than the goals and info. Pass Hindsight(..., reward_fn=...), or use --replay uniform."
                )
            penalty = reward - float(rewards[0])
        if not terminated and all(
            self._declared_terminations(*self._real_goals(obs, next_obs, info, nudged)).all()
            for nudged in (False, True)
        ):
            raise TrainingError(
                "compute_terminated is true for a step after which the environment went on, so relabelled "
                "terminations would be wrong. Mend it, or pass Hindsight(..., terminated_fn=...)."
            )
        if not terminated and self._ending_shortfall is not None and not self._success_goes_on:
            self._success_goes_on = bool((self._shortfalls(*real) < 0.99 * self._ending_shortfall + 1e-6).all())
        if self._deaf_steps is not None:
            self._check_that_the_goal_counts(real)
        return penalty

    def _check_that_the_goal_counts(self, real: Any) -> None:
        achieved, _, infos = real
        far = (achieved, achieved + 1000, infos) if self._are_real_numbers else real
        if self._shortfalls(*real).any() or self._shortfalls(*far).any():
            self._deaf_steps = None
        elif self._deaf_steps is not None and not np.array_equal(*far[:2]):
            self._deaf_steps += 1
            if self._deaf_steps == _DEAF_STEPS:
                warn(
                    f"On {_DEAF_STEPS} steps compute_reward gave the same for a goal that was met as for one that was "
                    "not, so relabelled rewards are probably wrong. It must judge by its first two arguments, and "
                    "not by positions or success from info or self. Mend it, or pass Hindsight(..., reward_fn=...)."
                )

    def is_crash(self, obs: np.ndarray, next_obs: np.ndarray, terminated: bool, info: dict[str, Any]) -> bool:
        """Whether a step terminated for a reason that another goal would not undo. Call it on every real step."""
        success = success_of(info)
        if not terminated:
            self._success_goes_on = self._success_goes_on or bool(success)
            return False
        if self._declared_terminations(*self._real_goals(obs, next_obs, info, nudged=True)).any():
            return False
        shortfall = max(float(self._shortfalls(*self._real_goals(obs, next_obs, info, nudged=True)).min()), 0.0)
        if self._success_goes_on or not (shortfall <= 1e-6 if success is None else success):
            return True
        if self._ending_shortfall is None:
            note("Episodes end on success, so a relabelled goal that is reached ends its episode too.")
        self._ending_shortfall = max(self._ending_shortfall or 0.0, shortfall)
        return False

    def state_dict(self) -> dict[str, Any]:
        return {"success_goes_on": self._success_goes_on, "ending_shortfall": self._ending_shortfall}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._success_goes_on, self._ending_shortfall = state["success_goes_on"], state.get("ending_shortfall")


def _explains(recomputed: np.ndarray, reward: float) -> bool:
    return bool(np.isclose(recomputed, reward, rtol=1e-3, atol=1e-4).any())
