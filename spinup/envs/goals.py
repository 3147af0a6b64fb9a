"""What a goal environment offers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinup.envs.source import Env, env_attribute
from spinup.envs.spec import Spec


def is_goal_env(env: Env, spec: Spec) -> bool:
    return spec.has_goals and env_attribute(env, "compute_reward") is not None


def goal_dims(env: Env, spec: Spec) -> int:
    """How many of a goal's first entries the agent can choose. On Fetch's table tasks, the height is given."""
    on_table = env_attribute(env, "has_object") and env_attribute(env, "target_in_the_air") is False
    return 2 if on_table else spec.slices["desired_goal"].stop - spec.slices["desired_goal"].start


def numeric_info(info: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The part of a step's info that replay can keep: numbers, and arrays of up to 64 of them."""
    arrays = {k: np.asarray(v) for k, v in info.items() if isinstance(v, int | float | np.generic | np.ndarray)}
    return {k: v for k, v in arrays.items() if isinstance(k, str) and v.dtype.kind in "biuf" and 0 < v.size <= 64}
