"""Writing episodes as a Minari dataset."""

import contextlib
import copy
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from spinup.buffers.dataset import dataset_folder, is_dataset_id
from spinup.deploy.episodes import Episode, play
from spinup.envs.goals import numeric_info
from spinup.envs.masks import mask_reader
from spinup.envs.source import Env, EnvLike, EnvSource
from spinup.errors import UsageError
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
    if not (isinstance(episodes, int) and episodes > 0):
        raise UsageError(f"episodes={episodes!r}: should be a whole number from 1 up.")
    with contextlib.ExitStack() as stack:
        made = source.make()
        stack.callback(source.close, made)
        with writing(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder.parent, prefix=".recording-")))
        storage = _new_storage(draft / "data", made, str(dataset) if is_dataset_id(str(dataset)) else folder.name)
        tape, played = _Tape(made), []
        try:
            for episode in play(tape, policy, episodes, max_ep_len, seed):
                storage.update_episodes([tape.episode()])
                played.append(episode)
        finally:
            if played:
                with writing(folder):
                    folder.mkdir(exist_ok=True)
                    (draft / "data").rename(folder / "data")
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
    except (TypeError, ValueError):  # it holds objects that JSON cannot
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
        space = self.action_space
        if isinstance(space, gym.spaces.Box):  # as training does, so that the dataset shows what was really done
            action = np.clip(action, space.low, space.high).astype(space.dtype)
        kept = np.array(action)
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._steps.append((kept, float(reward), bool(terminated), bool(truncated)))
        self._keep(obs, info)
        return obs, reward, terminated, truncated, info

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
