"""An algorithm's and its replay wrappers' attributes, as parts of a checkpoint."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from spinup.buffers.wrapper import Wrapper
from spinup.envs.normalizer import Normalizer
from spinup.errors import TrainingError, warn
from spinup.runs.restore import makeable_classes, restore
from spinup.runs.snapshot import Snapshot, attributes_of, same_trees, weights_in

_NOT_STATE = ("_spinup", "config")
_WRAPPER_FIXTURES = ("inner", "config", "context", "given", "reward_fn", "terminated_fn")


class AlgorithmState:
    """All that a freshly built algorithm keeps on `self`, and its normaliser."""

    def __init__(self, algorithm: Any, normalizer: Normalizer, device: torch.device) -> None:
        self._algorithm, self._normalizer, self._device = algorithm, normalizer, device
        built = Snapshot(algorithm, _NOT_STATE)
        self._makeable = makeable_classes(algorithm, built)
        self._built_with_nan = {name for name, tensor in weights_in(built.tree) if tensor.isnan().any()}
        self._warned: set[str] = set()

    def state_dict(self) -> dict[str, Any]:
        snapshot = Snapshot(self._algorithm, _NOT_STATE)
        objects = [type(value).__name__ for value in snapshot.objects if hasattr(value, "__dict__")]
        late = [f"a {name} made after build()" for name in objects if name not in (*self._makeable, "Tensor")]
        if fresh := [name for name in dict.fromkeys(snapshot.unsaved + late) if name not in self._warned]:
            self._warned.update(fresh)
            warn(
                f"Checkpoints cannot hold {', '.join(fresh[:10])}; a resumed run gets these as build() makes them. "
                "Keep state in tensors, numbers, lists or dicts, or give the object state_dict and load_state_dict."
            )
        return self._with_normalizer(snapshot.tree)

    def for_acting(self) -> dict[str, Any]:
        """The part of the state that a policy file holds."""
        needed = self._policy_attributes()
        skip = _NOT_STATE if needed is None else attributes_of(self._algorithm).keys() - {*needed, "shared_cnn"}
        return self._with_normalizer(Snapshot(self._algorithm, skip, for_acting=True).tree)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore(self._algorithm, state["algorithm"], self._device, _NOT_STATE)
        self._normalizer.load_state_dict(state["encoder"])

    @contextlib.contextmanager
    def unchanged(self) -> Iterator[None]:
        """Undo what acting in this block does to the algorithm, such as counting steps or moving its memory."""
        before = copy.deepcopy(Snapshot(self._algorithm, _NOT_STATE, for_acting=True).tree)
        try:
            yield
        finally:
            if not same_trees(before, Snapshot(self._algorithm, _NOT_STATE, for_acting=True).tree):
                restore(self._algorithm, before, self._device, _NOT_STATE)

    def _with_normalizer(self, tree: dict[str, Any]) -> dict[str, Any]:
        for name, tensor in weights_in(tree):
            if name not in self._built_with_nan and bool(tensor.isnan().any()):
                owner = type(self._algorithm).__name__
                raise TrainingError(f"The weights {owner}.{name} became NaN. Try a lower learning rate.")
        return {"algorithm": tree, "encoder": self._normalizer.state_dict()}

    def _policy_attributes(self) -> tuple[str, ...] | None:
        for cls in type(self._algorithm).__mro__:
            if "policy_attributes" in vars(cls):
                names = vars(cls)["policy_attributes"]
                if missing := [name for name in names or () if not hasattr(self._algorithm, name)]:
                    raise TrainingError(
                        f"{cls.__name__}.policy_attributes names {missing[0]!r}, which build() does not set."
                    )
                return names
            if "act" in vars(cls):  # a parent's list says nothing about this act
                return None
        return None


class WrapperStates:
    def __init__(self, wrappers: Sequence[Wrapper], device: torch.device, key: str = "wrappers") -> None:
        self._wrappers, self._device, self._key = wrappers, device, key

    def state_dict(self) -> dict[str, Any]:
        snapshots = {wrapper.name: Snapshot(wrapper, _WRAPPER_FIXTURES) for wrapper in self._wrappers}
        for name, snapshot in snapshots.items():
            if snapshot.unsaved:
                warn(f"Checkpoints cannot hold {', '.join(snapshot.unsaved[:10])} of the replay wrapper {name}.")
        return {self._key: {name: snapshot.tree for name, snapshot in snapshots.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for wrapper in self._wrappers:
            restore(wrapper, state[self._key][wrapper.name], self._device, _WRAPPER_FIXTURES)
