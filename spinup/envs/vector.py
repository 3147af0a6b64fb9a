"""A Gymnasium vector environment as the loop's training environments, in any auto-reset mode."""

import contextlib
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from spinup.envs.checked import checked_frame, checked_mask, checked_reward, env_raised
from spinup.envs.source import VectorEnv
from spinup.envs.spec import Spec
from spinup.envs.training import Step
from spinup.errors import EnvFailed, TrainingError


class GymVectorEnvs:
    """Episodes are seeded only when all lanes start, so a resumed run begins new ones.

    In the mode NEXT_STEP a lane spends a step on its reset. Gymnasium's own classes are reset at once instead.
    Others cannot be, so there that step shows the lane's last first transition again, as an episode of its own.
    """

    def __init__(self, env: VectorEnv, spec: Spec, seeds: Callable[..., int]) -> None:
        self._env, self._spec, self._seeds, self._starts = env, spec, seeds, 0
        # Older versions of Gymnasium share one metadata dict among all environments of a class.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self._resets_in_step = mode == AutoresetMode.SAME_STEP
        self._resets_on_request = mode == AutoresetMode.DISABLED or isinstance(env, SyncVectorEnv | AsyncVectorEnv)
        self._obs: np.ndarray | None = None
        self._index, self._ended = np.zeros(env.num_envs, np.int32), np.zeros(env.num_envs, bool)
        self._first_steps: dict[int, Step] = {}  # by lane

    def observe(self) -> np.ndarray:
        if self._obs is None:
            self._starts += 1
            obs, info = self._call("reset", seed=self._seeds("vector", self._starts))
            self._obs = np.zeros((self._env.num_envs, self._spec.rows.width), np.float32)
            self._index, self._ended = np.zeros_like(self._index), np.ones_like(self._ended)
            self._begin_episodes(obs, info, "reset")
        elif self._ended.any() and self._resets_on_request:
            obs, info = self._call("reset", options={"reset_mask": self._ended.copy()})
            self._begin_episodes(obs, info, "reset")
        return self._obs

    def step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step:
        try:
            return self._step(action, extras)
        except TrainingError as error:
            error.in_step = True
            raise

    def _step(self, action: np.ndarray, extras: dict[str, np.ndarray]) -> Step:
        assert self._obs is not None
        obs, reward, terminated, truncated, info = self._call("step", self._spec.actions.to_env(action))
        terminated, resetting = np.array(terminated, bool), self._ended
        ended = (terminated | np.array(truncated, bool)) & ~resetting
        frames, infos = self._frames(obs, "step"), _by_lane(info, len(ended))
        for lane in np.flatnonzero(ended).tolist() if self._resets_in_step else ():
            if "final_obs" not in infos[lane]:
                raise EnvFailed('In the mode SAME_STEP, step() must give an ended episode\'s info["final_obs"].')
            frames[lane] = checked_frame(self._spec, infos[lane]["final_obs"], "step")
            infos[lane] = infos[lane].get("final_info", {})
        next_obs = self._spec.rows.advance(self._obs, frames, self._next_masks(infos, terminated, ended))
        rewards = np.array([checked_reward(value) for value in np.asarray(reward, float).reshape(len(ended)).tolist()])
        step = Step(self._obs, action, rewards, next_obs, terminated, ended, self._index, extras, infos)
        self._obs, self._index = next_obs, np.where(ended | resetting, 0, self._index + 1).astype(np.int32)
        if self._resets_in_step:
            self._ended = ended
            self._begin_episodes(obs, info, "step")
        elif self._resets_on_request:
            self._ended = ended
        else:
            self._begin_episodes(obs, info, "step")
            self._ended, step = ended, self._with_repeats(step, resetting)
        return step

    def _begin_episodes(self, obs: Any, info: dict[str, Any], method: str) -> None:
        """In the lanes that had ended, `obs` is a new episode's first."""
        if self._ended.any():
            assert self._obs is not None
            first = self._spec.rows.advance(None, self._frames(obs, method), self._first_masks(info, method))
            self._obs = np.where(self._ended[:, None], first, self._obs)
            self._ended = np.zeros_like(self._ended)

    def _with_repeats(self, step: Step, resetting: np.ndarray) -> Step:
        """A first transition is chosen without regard to its outcome, so showing it twice biases no target."""
        self._first_steps.update(dict.fromkeys(np.flatnonzero((step.index == 0) & ~resetting).tolist(), step))
        if not resetting.any():
            return step
        arrays = {f.name: value.copy() for f in fields(step) if isinstance(value := getattr(step, f.name), np.ndarray)}
        extras, infos = {key: value.copy() for key, value in step.extras.items()}, list(step.infos)
        for lane in np.flatnonzero(resetting).tolist():
            first = self._first_steps[lane]
            for name, values in arrays.items():
                values[lane] = getattr(first, name)[lane]
            for key in extras.keys() & first.extras.keys():
                extras[key][lane] = first.extras[key][lane]
            infos[lane], arrays["episode_end"][lane] = first.infos[lane], True
        return replace(step, **arrays, extras=extras, infos=infos, repeated=resetting)

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(self._env, method)(*args, **kwargs)
        except (Exception, SystemExit) as error:
            raise env_raised(method, error) from error

    def _frames(self, obs: Any, method: str) -> np.ndarray:
        return checked_frame(self._spec, obs, method, (self._env.num_envs,))

    def _next_masks(self, infos: list[dict[str, Any]], terminated: np.ndarray, ended: np.ndarray) -> np.ndarray | bool:
        # In the mode SAME_STEP, action_masks() would already speak of the next episode.
        return self._masks(infos, ~(ended if self._resets_in_step else terminated), ended, "step")

    def _first_masks(self, info: dict[str, Any], method: str) -> np.ndarray | bool:
        return self._masks(_by_lane(info, len(self._ended)), self._ended, ~self._ended, method)

    def _masks(
        self, infos: list[dict[str, Any]], to_ask: np.ndarray, idle: np.ndarray, method: str
    ) -> np.ndarray | bool:
        """[N, options]. Lanes `to_ask` may get theirs from action_masks(). `idle` ones need none."""
        if not self._spec.masks:
            return True
        given, inner = [info.get("action_mask") for info in infos], self._env.unwrapped
        if to_ask.any() and all(mask is None for mask in given):
            with contextlib.suppress(AttributeError):  # the check below names the cause
                asked = inner.action_masks() if hasattr(inner, "action_masks") else inner.call("action_masks")  # type: ignore[attr-defined]
                given = [mask if is_asked else None for mask, is_asked in zip(asked, to_ask, strict=True)]
        masks = np.ones((len(infos), sum(self._spec.option_counts)), bool)
        for lane, mask in enumerate(given):
            masks[lane] = checked_mask(self._spec, mask, method, idle[lane])
        return masks

    def abandon_episodes(self) -> np.ndarray:
        self._obs = None
        return self._index > 0

    def state_dict(self) -> dict[str, Any]:
        return {"starts": self._starts, "open": self._index > 0}

    def load_state_dict(self, state: dict[str, Any]) -> np.ndarray:
        self._starts, self._obs = state.get("starts", 0), None
        return state.get("open", np.ones_like(self._ended))


def _by_lane(info: dict[str, Any], lanes: int) -> list[dict[str, Any]]:
    """A vector environment's info has an array for each key, and under "_key" which lanes have a value."""
    infos: list[dict[str, Any]] = [{} for _ in range(lanes)]
    for key, values in info.items():
        if isinstance(values, dict):
            values = _by_lane(values, lanes)
        length = len(values) if isinstance(values, list) else np.shape(values)[:1] and len(values)
        if length == lanes and not str(key).startswith("_"):
            for lane in np.flatnonzero(info.get(f"_{key}", np.ones(lanes))):
                infos[lane][key] = values[lane]
    return infos
