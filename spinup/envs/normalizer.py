"""From a flat raw observation to the networks' input."""

from typing import Any

import numpy as np

from spinup.envs.spec import Spec


class Normalizer:
    """Appends the goal offset if the spec has one, then standardises with running statistics and clips."""

    def __init__(self, spec: Spec, normalize: bool = False, clip: float = 10.0, min_std: float = 1e-4) -> None:
        self.spec = spec
        self.normalize, self.clip, self._min_std = normalize, np.float32(clip), min_std
        self.goal_parts = (spec.slices["desired_goal"], spec.slices["achieved_goal"]) if spec.goal_offset else None
        self.load_state_dict({"count": 0, "mean": np.zeros(spec.obs_dim), "variance": np.ones(spec.obs_dim)})

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """[..., rows, width] -> a new float32 array, [..., rows, obs_dim]."""
        features = self._features(raw)
        if not self.normalize:
            return features.copy()
        shift, scale, low, high = self._operands
        scaled = features - shift
        scaled *= scale
        return np.maximum(np.minimum(scaled, high, out=scaled), low, out=scaled)

    def _features(self, raw: np.ndarray) -> np.ndarray:
        if self.goal_parts is None:
            return raw
        desired, achieved = self.goal_parts
        return np.concatenate([raw, raw[..., desired] - raw[..., achieved]], axis=-1)

    def fit(self, raw: np.ndarray) -> None:
        """Merge rows [M, width] into the statistics."""
        if not self.normalize:
            return
        rows = self._features(raw).astype(np.float64)
        count = self._count + len(rows)
        share, gap = len(rows) / count, rows.mean(0) - self._mean
        variance = (1 - share) * self._variance + share * rows.var(0) + share * (1 - share) * gap**2
        self.load_state_dict({"count": count, "mean": self._mean + share * gap, "variance": variance})

    def state_dict(self) -> dict[str, Any]:
        return {"count": self._count, "mean": self._mean, "variance": self._variance}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._count, self._mean, self._variance = state["count"], state["mean"], state["variance"]
        self.shift = self._mean.astype(np.float32)
        self.scale = (1 / np.maximum(np.sqrt(self._variance), self._min_std)).astype(np.float32)
        # As [1, obs_dim]: NumPy is twice as quick on one observation when it has nothing to broadcast.
        bound = np.full_like(self.shift, self.clip)
        self._operands = tuple(vector[None] for vector in (self.shift, self.scale, -bound, bound))
