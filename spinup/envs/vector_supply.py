"""The environments of a run that trains on a Gymnasium vector environment."""

import contextlib
from typing import Any

from gymnasium.vector import VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from spinup.envs.lane_view import LaneView, plain_twin
from spinup.envs.source import STATEFUL, Env, VectorEnv
from spinup.envs.spec import Spec
from spinup.envs.supply import EnvSupply
from spinup.envs.training import TrainingEnvs
from spinup.envs.vector import GymVectorEnvs
from spinup.errors import UsageError, warn
from spinup.seeding import side_stream


class VectorSupply(EnvSupply):
    """The reference is a plain twin of a lane, if one can be made."""

    def __init__(self, plain: EnvSupply, vector: VectorEnv) -> None:
        vars(self).update(vars(plain), _reference=None)
        self._vector: VectorEnv | None = vector

    def _open_vector(self) -> VectorEnv:
        self._vector = self._vector or self.source.make_any()
        return self._vector

    def reference(self) -> Env:
        if self._reference is None:
            with side_stream(0):
                self._reference = plain_twin(self._open_vector()) or LaneView(self._open_vector())
        return self._reference

    def close(self) -> None:
        (twin, self._reference), (vector, self._vector) = (self._reference, None), (self._vector, None)
        if twin is not None:
            twin.close()
        if vector is not None:
            self.source.close(vector)

    def settings_implied(self, given: dict[str, Any]) -> dict[str, Any]:
        count = self._open_vector().num_envs
        if given.get("num_envs", count) != count:
            raise UsageError(f"The vector environment has {count} lanes, not --num_envs {given['num_envs']}. Drop it.")
        if self.test_source is not self.source or not isinstance(self.reference(), LaneView):
            return {"num_envs": count}
        if given.get("num_test_episodes"):
            raise UsageError("Test episodes need one plain environment beside this vector environment: add test_env.")
        return {"num_envs": count, "num_test_episodes": 0}

    def configure(self, config: Any) -> None:
        for name in "env_workers", "max_ep_len", "real_robot":
            if getattr(config, name):
                raise UsageError(
                    f"--{name} cannot reach inside a vector environment. Set it up as you make that, "
                    "or pass an id or a factory of one environment, with --num_envs."
                )
        wrapper = self._open_vector()
        while isinstance(wrapper, VectorWrapper):
            if isinstance(wrapper, NormalizeObservation | NormalizeReward):
                warn(f"{type(wrapper).__name__} {STATEFUL}")
            wrapper = wrapper.env
        if self.source.configure(config):
            self.close()

    def training_envs(self, config: Any, spec: Spec, stack: contextlib.ExitStack) -> TrainingEnvs:
        return GymVectorEnvs(self._open_vector(), spec, self._seeds)
