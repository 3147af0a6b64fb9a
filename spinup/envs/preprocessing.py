"""The usual preparation of two families of games."""

from typing import Any, Literal

import gymnasium as gym
import numpy as np

from spinup.errors import UsageError
from spinup.extras import require

Preprocessing = Literal["none", "atari", "grid"]


def arguments_for(kind: Preprocessing) -> dict[str, Any]:
    """What the environment must be made with. AtariPreprocessing skips frames itself, to see the last two."""
    return {"frameskip": 1, "obs_type": "grayscale"} if kind == "atari" else {}


def preprocess(env: gym.Env[Any, Any], kind: Preprocessing) -> gym.Env[Any, Any]:
    if kind == "atari":
        require("atari", "--preprocess atari")
        if not hasattr(env.unwrapped, "ale"):
            raise UsageError("--preprocess atari is for Atari games, such as ALE/Pong-v5. Drop it.")
        try:
            return gym.wrappers.AtariPreprocessing(env, noop_max=30, frame_skip=4, screen_size=84)
        except ValueError as error:
            raise UsageError(f"--preprocess atari: {error} Use frameskip=1, or --preprocess none.") from None
    if kind == "grid":
        if not (isinstance(env.observation_space, gym.spaces.Box) and len(env.observation_space.shape) == 3):
            raise UsageError("--preprocess grid is for a Box of booleans with three axes. Drop it.")
        space = gym.spaces.Box(0, 1, env.observation_space.shape, np.uint8)
        return gym.wrappers.TransformObservation(env, lambda grid: np.asarray(grid, bool).astype(np.uint8), space)
    return env
