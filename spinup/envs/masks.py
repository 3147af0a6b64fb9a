"""Action masks: which of the discrete actions are allowed in the current state."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spinup.envs.source import Env, env_attribute


def mask_reader(env: Env) -> Callable[[dict[str, Any]], Any]:
    """From a reset's or a step's info to the mask as the environment gives it, or None."""
    method = env_attribute(env, "action_masks")
    return lambda info: method() if callable(method) and "action_mask" not in info else info.get("action_mask")


def offers_masks(env: Env, may_reset: bool) -> bool:
    if callable(env_attribute(env, "action_masks")):
        return True
    with contextlib.suppress(Exception, SystemExit):  # training meets the same fault, and explains it
        return may_reset and "action_mask" in env.reset(seed=0)[1]
    return False


def flat_mask(mask: Any, counts: Sequence[int], batch: tuple[int, ...] = ()) -> np.ndarray:
    """[*batch, sum(counts)] booleans. Raises ValueError if the mask does not fit, or leaves nothing to choose."""
    if mask is None:
        raise ValueError("there is none")
    if isinstance(mask, tuple) and np.ndim(mask[0]):  # Gymnasium's form: an array for each choice
        mask = np.concatenate(mask, axis=-1)
    allowed = np.asarray(mask)
    if allowed.size != np.prod((*batch, sum(counts))):
        raise ValueError(f"it has the shape {allowed.shape}, and needs one entry for each of {sum(counts)} options")
    if not ((allowed == 0) | (allowed == 1)).all():
        raise ValueError("it should hold 1 for an allowed action, and 0 for the others")
    allowed = allowed.reshape(*batch, sum(counts)).astype(bool)
    if not np.logical_or.reduceat(allowed, np.cumsum([0, *counts[:-1]]), axis=-1).all():
        raise ValueError("it allows no action")
    return allowed


def random_allowed(rng: np.random.Generator, mask: np.ndarray, counts: Sequence[int]) -> np.ndarray:
    """[rows, sum(counts)] -> [rows, choices], each uniform over what is allowed."""
    scores = np.where(mask, rng.random(mask.shape), -1)
    return np.stack([group.argmax(-1) for group in np.split(scores, np.cumsum(counts[:-1], dtype=int), axis=-1)], -1)
