"""One plain environment for a vector environment: to read spaces and goal functions from, and to test on."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from spinup.envs.source import Env, VectorEnv


def plain_twin(vector: VectorEnv) -> Env | None:
    """A new environment like one of the lanes, if there is a way to make one."""
    if isinstance(vector, SyncVectorEnv | AsyncVectorEnv):
        env = vector.env_fns[0]()
        is_in_use = any(env.unwrapped is lane.unwrapped for lane in getattr(vector, "envs", ()))
        return None if is_in_use else env
    spec = vector.spec if vector is vector.unwrapped else None  # a twin would lack the vector's wrappers
    if spec is None or not spec.entry_point:
        return None
    of_the_vector = ("num_envs", "vectorization_mode", "vector_kwargs", "wrappers")
    env = gym.make(spec.id, **{key: value for key, value in spec.kwargs.items() if key not in of_the_vector})
    is_alike = (env.observation_space, env.action_space) == (
        vector.single_observation_space,
        vector.single_action_space,
    )
    return env if is_alike else None


class LaneView(gym.Env[Any, Any]):
    """Stands in where there is no twin. It has a lane's spaces and attributes, and cannot be stepped."""

    def __init__(self, vector: VectorEnv) -> None:
        self._vector, self.spec = vector, vector.spec
        self.observation_space, self.action_space = vector.single_observation_space, vector.single_action_space

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        inner = self._vector.unwrapped
        return inner.envs[0].get_wrapper_attr(name) if isinstance(inner, SyncVectorEnv) else getattr(inner, name)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """All lanes', so that the keys of the info can be seen."""
        return self._vector.reset(seed=seed, options=options)
