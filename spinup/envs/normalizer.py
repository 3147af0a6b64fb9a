"""From a flat raw observation to the networks' input."""

import copy
from typing import Any

import numpy as np

from spinup.envs.spec import Spec


class Normalizer:
    """Appends the goal offset if the spec has one, then standardises with running statistics and clips.

    Pixels are only scaled, to run from 0 to 1, and an action mask stays as it is.
    """

    def __init__(self, spec: Spec, normalize: bool = False, clip: float = 10.0, min_std: float = 1e-4) -> None:
        self.spec = spec
        self.goal_parts = (spec.slices["desired_goal"], spec.slices["achieved_goal"]) if spec.goal_offset else None
        self.vector_columns = np.r_[spec.rows.vectors, spec.rows.width : spec.obs_dim].astype(int)
        width = len(self.vector_columns)
        self.normalize, self.clip, self._min_std = normalize and width > 0, np.float32(clip), min_std
        self.pixel_scales: np.ndarray | None = None  # for all columns, if any is not a vector's
        if width < spec.obs_dim:
            self.pixel_scales = np.ones(spec.obs_dim, np.float32)
            for name, image in spec.images.items():
                self.pixel_scales[spec.slices[name]] = 1 / image.brightest
        self._frozen: Normalizer | None = None
        self._set(0, np.zeros(width), np.ones(width))

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """[..., rows, width] -> a new float32 array, [..., rows, obs_dim]."""
        features = self._features(raw)
        if self.pixel_scales is None:
            return self._standardised(features) if self.normalize else features.copy()
        scaled = features * self.pixel_scales
        if self.normalize:
            scaled[..., self.vector_columns] = self._standardised(features[..., self.vector_columns])
        return scaled

    def _standardised(self, vectors: np.ndarray) -> np.ndarray:
        shift, scale, low, high = self._operands
        scaled = vectors - shift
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
        rows = self._features(raw).take(self.vector_columns, axis=1).astype(np.float64)
        count = self._count + len(rows)
        share, gap = len(rows) / count, rows.mean(0) - self._mean
        variance = (1 - share) * self._variance + share * rows.var(0) + share * (1 - share) * gap**2
        self._set(count, self._mean + share * gap, variance)

    @property
    def for_tests(self) -> Normalizer:
        """For acting without exploration."""
        return self._frozen or self

    def freeze_for_tests(self) -> None:
        """An old copy of a policy needs the statistics that it had then. Training's go on moving."""
        self.unfreeze()  # or each copy would hold the one before it
        self._frozen = copy.copy(self) if self.normalize else None

    def unfreeze(self) -> None:
        self._frozen = None

    def state_dict(self) -> dict[str, Any]:
        state = {"count": self._count, "mean": self._mean, "variance": self._variance}
        return state | ({"frozen": self._frozen.state_dict()} if self._frozen else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.unfreeze()
        if "frozen" in state:
            self.load_state_dict(state["frozen"])
            self.freeze_for_tests()
        self._set(state["count"], state["mean"], state["variance"])

    def _set(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        self._count, self._mean, self._variance = count, mean, variance
        self.shift = self._mean.astype(np.float32)
        self.scale = (1 / np.maximum(np.sqrt(self._variance), self._min_std)).astype(np.float32)
        # As [1, obs_dim]: NumPy is twice as quick on one observation when it has nothing to broadcast.
        bound = np.full_like(self.shift, self.clip)
        self._operands = tuple(vector[None] for vector in (self.shift, self.scale, -bound, bound))
