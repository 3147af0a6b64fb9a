"""Reading a Minari dataset as steps."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from spinup.envs.masks import flat_mask
from spinup.envs.spec import Spec
from spinup.envs.training import Step
from spinup.errors import UsageError, describe
from spinup.extras import require
from spinup.naming import user_path

_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")


def dataset_folder(name: str) -> Path:
    """An id such as robot/pick-v0 lies in Minari's own folder, unless there is one of that name here."""
    from minari.storage.datasets_root_dir import get_dataset_path

    path = user_path(name)
    return (get_dataset_path(name) if is_dataset_id(name) and not path.exists() else path).absolute()


def is_dataset_id(name: str) -> bool:
    return bool(_ID.fullmatch(name))


class Dataset:
    """Refuses one that does not fit the task."""

    def __init__(self, name: str, spec: Spec) -> None:
        require("demos", "--demos")
        from minari import MinariDataset
        from minari.dataset.minari_storage import MinariStorage

        self._name, self._spec, folder = name, spec, dataset_folder(name)
        data = folder / "data" if (folder / "data").is_dir() else folder
        if not (data / "metadata.json").is_file():
            fetch = f"get it with `minari download {name}`" if is_dataset_id(name) else "name a dataset's folder or id"
            raise UsageError(
                f"--demos {name}: there is no Minari dataset at {folder}. Make one with record, or {fetch}."
            )
        with self._reading():
            # Without its spaces, Minari would make the environment that the dataset names, and so import code.
            if not {"observation_space", "action_space"} <= MinariStorage.read_raw_metadata(data).keys():
                raise ValueError("its metadata.json does not give its spaces")
            self._minari = MinariDataset(data)
            theirs, self.size = (
                Spec(self._minari.observation_space, self._minari.action_space),
                self._minari.total_steps,
            )
        if theirs.summary() != spec.summary():
            raise UsageError(f"--demos {name} has {theirs.summary()}, but the environment has {spec.summary()}.")
        if difference := spec.other_meaning(theirs):
            raise UsageError(f"--demos {name} is in other units than the environment: there {difference}.")
        if not self.size:
            raise UsageError(f"--demos {name} has no steps. Record some episodes first.")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error).rstrip(".") if type(error) is ValueError else describe(error)
            raise UsageError(f"--demos {self._name} cannot be used: {cause}. Mend it, or record it again.") from error

    def fingerprint(self) -> str:
        """Of all that learning sees. It reads, and so checks, every episode."""
        digest, count = hashlib.sha256(), 0
        for count, step in enumerate(self.steps(), start=1):  # noqa: B007 (the count is used below)
            for values in step.obs, step.action, step.reward, step.next_obs, step.terminated, step.index:
                digest.update(values.tobytes())
        if count != self.size:
            raise UsageError(
                f"--demos {self._name} holds {count:,} steps, not the {self.size:,} that it says. Record it again."
            )
        return digest.hexdigest()[:16]

    def steps(self) -> Iterator[Step]:
        """As if from one environment."""
        with self._reading():
            for episode in self._minari.iterate_episodes():
                yield from self._steps_of(episode)

    def _steps_of(self, episode: Any) -> Iterator[Step]:
        spec, length = self._spec, len(episode.rewards)
        frames = spec.layout.flatten(episode.observations, (length + 1,))[:, None]
        actions, rewards = self._unit_actions(episode), np.asarray(episode.rewards, float).reshape(length, 1)
        if not (np.isfinite(frames).all() and np.isfinite(rewards).all()):
            raise ValueError(f"episode {episode.id} has NaN or infinity")
        terminated, infos = np.asarray(episode.terminations, bool).reshape(length, 1), _infos_of(episode, length)
        row = spec.rows.advance(None, frames[0], self._mask(infos[0], is_last=False))
        for t in range(length):
            is_last = t == length - 1
            before, row = row, spec.rows.advance(row, frames[t + 1], self._mask(infos[t + 1], is_last))
            ends = terminated[t], np.array([is_last])
            yield Step(before, actions[t : t + 1], rewards[t], row, *ends, np.array([t], np.int32), {}, [infos[t + 1]])

    def _unit_actions(self, episode: Any) -> np.ndarray:
        given, space = np.asarray(episode.actions), self._spec.action_space
        unit = self._spec.actions.from_env(given)
        if isinstance(space, spaces.Box):
            slack = 0.01 * (space.high - space.low)
            is_inside = bool(((given >= space.low - slack) & (given <= space.high + slack)).all())
        else:
            is_inside = self._spec.actions.check(unit) is None
        if not is_inside or len(unit) != len(episode.rewards):
            raise ValueError(
                f"episode {episode.id} has {len(given)} actions from {given.min():.4g} to {given.max():.4g}, "
                f"and needs {len(episode.rewards)} inside {space}"
            )
        return unit

    def _mask(self, info: dict[str, Any], is_last: bool) -> np.ndarray | bool:
        if not self._spec.masks:
            return True
        try:
            return flat_mask(info.get("action_mask"), self._spec.option_counts)
        except ValueError as error:
            if is_last:
                return True
            raise ValueError(f"each step needs an action_mask in its info, or --action_masks off; {error}") from None


def _infos_of(episode: Any, length: int) -> list[dict[str, Any]]:
    """The reset's, and then each step's. Keys that the reset lacks have one value fewer."""
    infos: list[dict[str, Any]] = [{} for _ in range(length + 1)]
    for key, values in (episode.infos or {}).items():
        if np.shape(values)[:1] in ((length,), (length + 1,)):
            for info, value in zip(infos[length + 1 - len(values) :], values, strict=True):
                info[key] = value
    return infos
