"""An algorithm with its encoder: raw observations in, checked actions out. This is what a policy file holds."""

import contextlib
import copy
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from spinup.core.config import RunConfig
from spinup.core.noise import StepNoise
from spinup.core.resolve import algorithm_id, as_data
from spinup.envs.spec import Spec, space_to_data
from spinup.errors import TrainingError, warn
from spinup.finite import all_finite
from spinup.nets.acting import is_acting
from spinup.nets.encoder import Encoder
from spinup.runs.archive import write_archive
from spinup.runs.folder import FORMAT_VERSION
from spinup.runs.restore import makeable_classes, restore
from spinup.runs.snapshot import Snapshot, attributes_of, same_trees, weights_in

if TYPE_CHECKING:
    from spinup.core.algorithm import Algorithm

_NOT_STATE = ("_spinup", "config")


class Agent:
    def __init__(self, algorithm: "Algorithm", config: RunConfig, spec: Spec, device: torch.device) -> None:
        self.algorithm, self.config, self.spec, self.device = algorithm, config, spec, device
        self.encoder = Encoder(spec, config.normalize_obs, config.obs_clip, config.obs_min_std)
        self._name = type(algorithm).__name__
        self._on_cpu = device.type == "cpu"
        self._warned: set[str] = set()
        act_owner = next(cls for cls in type(algorithm).__mro__ if "act" in vars(cls))
        self._shortcut = vars(act_owner).get("_explore_in_numpy") if self._on_cpu else None
        self._noise = StepNoise(config.seed, config.num_envs, spec.act_dim)
        with contextlib.nullcontext() if self._on_cpu else device:  # new tensors go to the device by themselves
            algorithm.build(spec)
        built = Snapshot(algorithm, _NOT_STATE)
        self._makeable = makeable_classes(algorithm, built)
        self._built_with_nan = {name for name, tensor in weights_in(built.tree) if tensor.isnan().any()}

    def explore(self, raw_obs: np.ndarray, steps: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """`act` for a training step, by the algorithm's NumPy shortcut if it has one."""
        if self._shortcut and not self.spec.discrete and "act" not in vars(self.algorithm):
            action = self._shortcut(self.algorithm, self.encoder(raw_obs), self._noise.at(steps))
            if action is not None:
                return self._checked(action, len(raw_obs)), {}
        return self.act(raw_obs, explore=True)

    def act(self, raw_obs: np.ndarray, explore: bool) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Flat observations [N, width] -> actions in the algorithm's units, and extras."""
        obs = torch.from_numpy(self.encoder(raw_obs))
        had_grad, token = torch.is_grad_enabled(), is_acting.set(True)
        torch._C._set_grad_enabled(False)  # no_grad() costs as much as a small layer
        try:
            result = self.algorithm.act(obs if self._on_cpu else obs.to(self.device), explore)
        finally:
            torch._C._set_grad_enabled(had_grad)
            is_acting.reset(token)
        if not isinstance(result, tuple):
            return self._checked(_to_numpy(result), len(raw_obs)), {}
        action, tensors = result
        extras = {key: _to_numpy(value) for key, value in tensors.items()}
        for key, value in extras.items():
            if value.shape[:1] != (len(obs),):
                raise TrainingError(
                    f"{self._name}.act() must return its extra {key!r} with one row for each observation."
                )
        return self._checked(_to_numpy(action), len(obs)), extras

    def _checked(self, action: np.ndarray, rows: int) -> np.ndarray:
        shape = (rows,) if self.spec.discrete else (rows, self.spec.act_dim)
        if action.shape != shape:
            raise TrainingError(
                f"{self._name}.act() returned the shape {list(action.shape)}; it must be {list(shape)}."
            )
        if self.spec.discrete:
            if not all(index in range(self.spec.n_actions) for index in action.tolist()):
                raise TrainingError(
                    f"{self._name}.act() returned {action}; indices go from 0 to {self.spec.n_actions - 1}."
                )
            return action.astype(np.int64, copy=False)
        if not all_finite(action):
            raise TrainingError(
                f"{self._name}.act() returned NaN or infinity. Try a lower learning rate or --normalize_obs."
            )
        return action.astype(np.float32, copy=False)

    def mask(self, lanes: np.ndarray) -> torch.Tensor:
        return torch.tensor(lanes, device=self.device)

    def snapshot(self) -> dict[str, Any]:
        """All that the algorithm keeps on `self`."""
        snapshot = Snapshot(self.algorithm, _NOT_STATE)
        objects = [type(value).__name__ for value in snapshot.objects if hasattr(value, "__dict__")]
        late = [f"a {name} made after build()" for name in objects if name not in (*self._makeable, "Tensor")]
        if fresh := [name for name in dict.fromkeys(snapshot.unsaved + late) if name not in self._warned]:
            self._warned.update(fresh)
            warn(
                f"Checkpoints cannot hold {', '.join(fresh[:10])}; a resumed run gets these as build() makes them. "
                "Keep state in tensors, numbers, lists or dicts, or give the object state_dict and load_state_dict."
            )
        return {"algorithm": snapshot.tree, "encoder": self.encoder.state_dict()}

    @contextlib.contextmanager
    def unchanged(self) -> Iterator[None]:
        """Undo what acting in this block does to the algorithm, such as counting steps or moving batch statistics."""
        before = copy.deepcopy(Snapshot(self.algorithm, _NOT_STATE, for_acting=True).tree)
        yield
        if not same_trees(before, Snapshot(self.algorithm, _NOT_STATE, for_acting=True).tree):
            restore(self.algorithm, before, self.device, _NOT_STATE)

    def load(self, state: dict[str, Any]) -> None:
        restore(self.algorithm, state["algorithm"], self.device, _NOT_STATE)
        self.encoder.load_state_dict(state["encoder"])

    def save_policy(self, path: Path, progress: float) -> None:
        needed = self._policy_attributes()
        skip = _NOT_STATE if needed is None else attributes_of(self.algorithm).keys() - set(needed)
        tree = Snapshot(self.algorithm, skip, for_acting=True).tree
        self.check_finite(tree)
        about = {
            "format_version": FORMAT_VERSION,
            "algorithm": algorithm_id(type(self.algorithm)),
            "config": as_data(self.config),
            "progress": progress,
            "observation_space": space_to_data(self.spec.observation_space),
            "action_space": space_to_data(self.spec.action_space),
        }
        write_archive(path, {"about": about, "algorithm": tree, "encoder": self.encoder.state_dict()})

    def _policy_attributes(self) -> tuple[str, ...] | None:
        for cls in type(self.algorithm).__mro__:
            if "policy_attributes" in vars(cls):
                names = vars(cls)["policy_attributes"]
                if missing := [name for name in names or () if not hasattr(self.algorithm, name)]:
                    raise TrainingError(
                        f"{cls.__name__}.policy_attributes names {missing[0]!r}, which build() does not set."
                    )
                return names
            if "act" in vars(cls):  # a parent's list says nothing about this act
                return None
        return None

    def check_finite(self, tree: dict[str, Any]) -> None:
        for name, tensor in weights_in(tree):
            if name not in self._built_with_nan and bool(tensor.isnan().any()):
                raise TrainingError(f"The weights {self._name}.{name} became NaN. Try a lower learning rate.")


def _to_numpy(value: Any) -> np.ndarray:
    """A copy, since the algorithm may reuse its tensor."""
    if not isinstance(value, torch.Tensor):
        return np.array(value)
    return value.numpy(force=value.requires_grad or not value.is_cpu).copy()
