"""DrQ's random shifts (Kostrikov et al., 2021, arXiv:2004.13649): an invariant transform of images."""

import numpy as np

from spinup.buffers.batch import Samples
from spinup.buffers.wrapper import Wrapper
from spinup.envs.images import ImageShape
from spinup.errors import UsageError
from spinup.settings import setting


class RandomShift(Wrapper):
    """Moves each sampled image by a few pixels, repeating its edge. The frames of a stack move together."""

    class Config(Wrapper.Config):
        pixels: int | None = setting(
            None, "the most in each direction; by default a twentieth of the side, 4 at 84x84", ge=1, le=1000
        )

    name = "shift"
    order = 30
    config: Config

    def setup(self) -> None:
        if not self.context.spec.images:
            raise UsageError("shift needs image observations. Drop it from --replay.")

    def transform(self, samples: Samples) -> Samples:
        spec = self.context.spec
        for name, image in spec.images.items():
            for rows in samples.obs, samples.next_obs:
                self._shift(rows[:, spec.slices[name]], image)
        return samples

    def _shift(self, pixels: np.ndarray, image: ImageShape) -> None:
        most = self.config.pixels or max(round(min(image.height, image.width) / 20), 1)
        images = pixels.reshape(len(pixels), *image.axes)
        padded = np.pad(images, [(0, 0), (0, 0), (most, most), (most, most), (0, 0)], mode="edge")
        for row, (top, left) in enumerate(self.rng.integers(2 * most + 1, size=(len(pixels), 2)).tolist()):
            images[row] = padded[row, :, top : top + image.height, left : left + image.width]
