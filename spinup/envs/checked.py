"""One environment behind checks: unit actions in, flat float32 rows out."""

import math
import traceback
from typing import Any, NamedTuple

import numpy as np

from spinup.envs.masks import flat_mask, mask_reader
from spinup.envs.registry import OLD_API
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.errors import EnvFailed, describe
from spinup.fast.finite import all_finite


class Outcome(NamedTuple):
    obs: np.ndarray
    reward: float
    terminated: bool
    ended: bool  # terminated, or cut short by a time limit
    info: dict[str, Any]


class CheckedEnv:
    """Steps one environment, and raises `EnvFailed` on anything that would poison learning."""

    def __init__(self, env: Env, spec: Spec, max_ep_len: int | None = None) -> None:
        self.env = env
        self._spec, self._to_env, self._mask_of = spec, spec.actions.to_env, mask_reader(env) if spec.masks else None
        self._row: np.ndarray | None = None  # the latest, for its frames
        self._max_length = max_ep_len or math.inf
        self._length = 0

    def reset(self, seed: int) -> np.ndarray:
        self._length, self._row = 0, None
        try:
            result = self.env.reset(seed=seed)
        except (Exception, SystemExit) as error:
            old = isinstance(error, TypeError) and ("'seed'" in str(error) or "'options'" in str(error))
            raise env_raised("reset", error, OLD_API if old else "") from error
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise EnvFailed(f"The environment's reset() did not return (obs, info). {OLD_API}")
        return self._next_row(result[0], result[1], "reset")

    def step(self, action: np.ndarray) -> Outcome:
        try:
            result = self.env.step(self._to_env(action))
        except (Exception, SystemExit) as error:
            raise env_raised("step", error, OLD_API if "expected 5, got 4" in str(error) else "") from error
        if not isinstance(result, tuple | list) or len(result) != 5 or not isinstance(result[4], dict):
            raise EnvFailed(f"The environment's step() did not return five values ending in a dict. {OLD_API}")
        obs, reward, terminated, truncated, info = result
        self._length += 1
        try:
            reward = float(reward) if isinstance(reward, float) else float(np.asarray(reward).item())
            terminated, truncated = bool(terminated), bool(truncated)
        except TypeError, ValueError:
            raise EnvFailed(
                "The environment's step() must return one number as the reward and one bool for each flag, "
                f"but returned {result[1]!r}, {result[2]!r} and {result[3]!r}."
            ) from None
        ended = terminated or truncated or self._length >= self._max_length
        row = self._next_row(obs, info, "step", terminated, ended)
        return Outcome(row, checked_reward(reward), terminated, ended, info)

    def _next_row(
        self, observation: Any, info: dict[str, Any], method: str, terminated: bool = False, ended: bool = False
    ) -> np.ndarray:
        frame, mask = checked_frame(self._spec, observation, method), True
        if self._spec.rows.is_plain:
            return frame
        if self._mask_of and not terminated:  # nothing is chosen, or valued, after a termination
            try:
                given = self._mask_of(info)
            except Exception as error:
                raise env_raised("action_masks", error) from error
            mask = checked_mask(self._spec, given, method, ended)
        self._row = self._spec.rows.advance(self._row, frame, mask)
        return self._row


def checked_frame(spec: Spec, observation: Any, method: str, batch: tuple[int, ...] = ()) -> np.ndarray:
    try:
        flat = spec.layout.flatten(observation, batch)
    except (TypeError, ValueError) as error:
        raise EnvFailed(
            f"The environment's {method}() returned an observation that does not fit observation_space: {error}."
        ) from None
    if not all_finite(flat):
        raise EnvFailed(
            f"The environment's {method}() returned an observation with NaN or infinity, "
            f"at flat index {np.argwhere(~np.isfinite(flat))[0, -1]}. Observations must be finite."
        )
    return flat


def checked_reward(reward: float) -> float:
    if not abs(reward) < 3e38:  # the float32 range; false for NaN too
        raise EnvFailed(f"The environment's step() returned the reward {reward}. Rewards must be finite.")
    return reward


def checked_mask(spec: Spec, mask: Any, method: str, ended: bool = False) -> Any:
    """At an episode's end an environment need not give a usable mask. All actions then count as allowed."""
    try:
        return flat_mask(mask, spec.option_counts)
    except (TypeError, ValueError) as error:
        if ended:
            return True
        raise EnvFailed(
            f"The action mask after the environment's {method}() cannot be used: {error}. "
            "Mend it, or train with --action_masks off."
        ) from None


def success_of(info: dict[str, Any]) -> bool | None:
    """Whether a step's info reports success; None if it does not say."""
    value = info.get("is_success", info.get("success"))
    if value is None:
        return None
    if isinstance(value, int | float | np.generic):
        return bool(value == value and value)  # NaN is no success
    return bool(np.all(value) and np.all(np.equal(value, value)))


def env_raised(method: str, error: BaseException, advice: str = "") -> EnvFailed:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{frame.filename}, line {frame.lineno}"
    return EnvFailed(f"The environment's {method}() raised {describe(error)} ({where}). {advice}".strip())
