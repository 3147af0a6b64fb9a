"""Writing episodes as a Minari dataset."""

import contextlib
import copy
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from spinup.buffers.dataset import dataset_folder, is_dataset_id
from spinup.core.process import StopSignals
from spinup.deploy.episodes import Episode, play
from spinup.envs.goals import numeric_info
from spinup.envs.masks import mask_reader
from spinup.envs.source import Env, EnvLike, EnvSource
from spinup.errors import UsageError, shown
from spinup.extras import require
from spinup.runs.files import writing


def record(
    env: EnvLike,
    policy: Callable[..., Any],
    dataset: str | Path,
    episodes: int,
    *,
    seed: int = 0,
    max_ep_len: int | None = None,
) -> list[Episode]:
    """Play `policy`, a function from an observation to an action, and write its episodes as a Minari dataset.

    `dataset` is a new id, such as robot/pick-v0, or a new folder. Ctrl-C keeps the episodes that have ended.
    Returns each episode's `total`, `length` and `success`.
    """
    folder, source = new_dataset_folder(str(dataset)), EnvSource(env)
    for name, value, lowest in ("episodes", episodes, 1), ("seed", seed, 0):
        if not (isinstance(value, int) and value >= lowest):
            raise UsageError(f"{name}={value!r}: should be a whole number from {lowest} up.")
    if not callable(policy):
        raise UsageError(f"The policy should be a function from an observation to an action, not {shown(policy)}.")
    with contextlib.ExitStack() as stack:
        made = source.make()
        stack.callback(source.close, made)
        tape, played = _Tape(made), list[Episode]()
        with writing(folder):
            (folder / "data").mkdir(parents=True)  # claims the name
        stack.callback(lambda: None if played else shutil.rmtree(folder / "data"))
        storage = _new_storage(folder / "data", made, str(dataset) if is_dataset_id(str(dataset)) else folder.name)
        for episode in play(tape, policy, episodes, max_ep_len, seed):
            with StopSignals() as signals:  # Ctrl-C waits until the episode is whole on disk
                storage.update_episodes([tape.episode()])
                played.append(episode)
            if signals.received:
                raise KeyboardInterrupt
    return played


def new_dataset_folder(name: str) -> Path:
    require("demos", "record")
    folder = dataset_folder(name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is there already, and a dataset is never overwritten. Choose another name.")
    return folder


def _new_storage(path: Path, env: Env, name: str) -> Any:
    import minari
    from minari.dataset.minari_storage import MinariStorage

    try:
        spec = env.spec if env.spec and env.spec.to_json() else None
    except TypeError, ValueError:  # it holds objects that JSON cannot
        spec = None
    storage = MinariStorage.new(path, env.observation_space, env.action_space, spec, jpeg_encoding=False)
    storage.update_metadata({"dataset_id": name, "minari_version": minari.__version__})
    return storage


class _Tape(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps copies of the latest episode, since an environment may reuse its arrays."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._seed, self._observations, self._infos, self._steps = seed, list[Any](), list[Any](), list[Any]()
        self._keep(obs, info)
        return obs, info

    def step(self, action: Any) -> Any:
        kept = self._checked(action)
        action = kept.item() if isinstance(self.action_space, gym.spaces.Discrete) else kept.copy()
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._steps.append((kept, float(reward), bool(terminated), bool(truncated)))
        self._keep(obs, info)
        return obs, reward, terminated, truncated, info

    def _checked(self, action: Any) -> np.ndarray:
        """Clipped as in training, so that the dataset shows what was really done."""
        space: Any = self.action_space
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            numbers = np.array(action.tolist() if hasattr(action, "tolist") else action, float).reshape(space.shape)
            is_box = isinstance(space, gym.spaces.Box)
            if np.isfinite(numbers).all() and (is_box or (numbers == numbers.round()).all()):
                typed = np.array(numbers.clip(space.low, space.high) if is_box else numbers, space.dtype)
                if space.contains(typed):
                    return typed
        raise UsageError(f"The policy returned {shown(action)}, which is no action of {space}.")

    def _keep(self, obs: Any, info: dict[str, Any]) -> None:
        self._observations.append(copy.deepcopy(obs))
        mask = mask_reader(self.env)(info)
        masks = {} if mask is None else {"action_mask": np.hstack(mask) if isinstance(mask, tuple) else np.array(mask)}
        self._infos.append({key: value.copy() for key, value in numeric_info(info).items() if "/" not in key} | masks)

    def episode(self) -> Any:
        from minari.data_collector.episode_buffer import EpisodeBuffer

        space = self.observation_space
        empty: Any = create_empty_array(space, len(self._observations))
        observations: Any = concatenate(space, self._observations, empty)
        actions, rewards, terminations, truncations = (np.array(values) for values in zip(*self._steps, strict=True))
        truncations[-1] |= not terminations[-1]  # cut by max_ep_len
        first, *later = self._infos
        infos = {
            key: np.array([first.get(key, np.zeros_like(value)), *(info[key] for info in later)])
            for key, value in later[0].items()
            if all(key in info and info[key].shape == value.shape for info in (later[0] | first, *later))
        }
        return EpisodeBuffer(None, self._seed, None, observations, actions, rewards, terminations, truncations, infos)
