"""From the observations that a user gives a policy to the rows that it was trained on."""

from typing import Any

import numpy as np

from spinup.envs.masks import flat_mask
from spinup.envs.spec import Spec
from spinup.errors import UsageError, warn


class GivenObservations:
    """Checks them, and keeps the latest frames if the policy stacks them."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._previous: np.ndarray | None = None

    def forget(self) -> None:
        self._previous = None

    def rows(self, observation: Any, mask: Any) -> tuple[np.ndarray, bool]:
        """[N, width], and whether a batch was given."""
        spec = self._spec
        try:
            batch = spec.layout.batch_shape(observation)
            flat = spec.layout.flatten(observation, batch).reshape(-1, spec.layout.width)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"The observation does not fit the policy, which takes {spec.summary()}: {error}."
            ) from None
        if not np.isfinite(flat).all():
            raise UsageError("The observation has NaN or infinity, so no action is safe to take.")
        allowed = self._allowed(mask, batch)
        if spec.rows.is_plain:
            return flat, bool(batch)
        if self._previous is not None and len(self._previous) != len(flat):
            raise UsageError(
                f"The policy holds the frames of {len(self._previous)} episodes, and got {len(flat)} observations. "
                "Call reset() first."
            )
        rows = spec.rows.advance(self._previous, flat, allowed)
        self._previous = rows if spec.rows.frames > 1 else None
        return rows, bool(batch)

    def _allowed(self, mask: Any, batch: tuple[int, ...]) -> np.ndarray | bool:
        if mask is None:
            if self._spec.masks:
                warn("This policy was trained with action masks, and may choose a forbidden action. Pass mask=.")
            return True
        if not self._spec.masks:
            raise UsageError(
                "This policy was trained without action masks. Drop mask=, or train with --action_masks on."
            )
        try:
            return flat_mask(mask, self._spec.option_counts, batch)
        except (TypeError, ValueError) as error:
            raise UsageError(f"The mask cannot be used: {error}.") from None
