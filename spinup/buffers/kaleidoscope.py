"""Kaleidoscope experience replay, KER (Lin et al., 2020: invariant transform experience replay)."""

from typing import Any

import numpy as np

from spinup.buffers.batch import Samples
from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Wrapper
from spinup.envs.known_symmetries import declared_symmetry
from spinup.envs.spec import Spec
from spinup.envs.symmetry import Symmetry
from spinup.errors import TrainingError, UsageError, describe
from spinup.settings import setting


class Kaleidoscope(Wrapper):
    """Shows each sampled row in a frame drawn from the environment's symmetry.

    The paper stores 2n copies of each episode; a fresh frame at sampling gives that mix and stores nothing.
    """

    class Config(Wrapper.Config):
        planes: int | None = setting(
            None, "mirror planes; 1 is the exact mirror alone, and Fetch's default is 8", ge=1, le=1000
        )

    name = "ker"
    order = 10
    config: Config

    def __init__(self, inner: ReplayBuffer | Wrapper, *, symmetry: Symmetry | None = None, **settings: Any) -> None:
        super().__init__(inner, **settings)
        if symmetry is not None and not isinstance(symmetry, Symmetry):
            raise UsageError(f"symmetry= takes a spinup.Mirror or another spinup.Symmetry, not {symmetry!r}.")
        self._given_symmetry = symmetry

    def setup(self) -> None:
        if self.context.spec.masks:
            raise UsageError("ker cannot mirror action masks. Drop it from --replay, or use --action_masks off.")
        self._symmetry = self._given_symmetry or declared_symmetry(self.context.env)
        self._planes = self.config.planes or self._symmetry.planes
        if self._planes > 1 and self._symmetry.planes == 1:
            raise UsageError(f"--ker:planes {self._planes}: this symmetry is a single mirror; drop the flag.")

    def transform(self, samples: Samples) -> Samples:
        return change_frames(samples, self.context.spec, self._symmetry, self.rng, self._planes)


def change_frames(samples: Samples, spec: Spec, symmetry: Symmetry, rng: np.random.Generator, planes: int) -> Samples:
    """Show each row in a frame of its own. Extras stay as they are, since what they mean is unknown."""
    layout, actions, rows = spec.layout, spec.actions, len(samples.ids)

    def transformed(flat: np.ndarray) -> np.ndarray:
        return layout.flatten(symmetry.observation(layout.unflatten(flat), frames), (rows,))

    try:
        frames = symmetry.draw(rng, rows, planes)
        samples.obs, samples.next_obs = (
            transformed(each) if spec.rows.is_plain else spec.rows.join([*map(transformed, spec.rows.split(each))])
            for each in (samples.obs, samples.next_obs)
        )
        samples.action = actions.from_env(symmetry.action(actions.to_env(samples.action), frames))
    except Exception as error:
        raise TrainingError(
            f"The symmetry failed with {describe(error)}. It must turn a batch (rows first) into one of the same shape."
        ) from error
    return samples
