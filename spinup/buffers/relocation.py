"""The whole scene in another place: more frames for invariant transform experience replay."""

from spinup.buffers.batch import Samples
from spinup.buffers.kaleidoscope import change_frames
from spinup.buffers.wrapper import Wrapper
from spinup.envs.fetch_relocation import fetch_relocation
from spinup.settings import Count, setting


class Relocation(Wrapper):
    """Shifts each sampled row across Fetch's table, and turns half of the rows by 180 degrees.

    The arm follows a target in space, so it pushes and grasps almost alike wherever it is.
    """

    class Config(Wrapper.Config):
        shift: float | None = setting(None, "the most along x and y, in metres; 0.15, or 0.08 on Slide", ge=0, le=1)
        turn: bool | None = setting(None, "whether to use half turns; by default yes, except on Slide")
        until: Count | None = setting(None, "leave the rows where they are once this many steps have been stored")

    name = "relocate"
    order = 20  # after ker, whose planes stand where the robot really is
    config: Config

    def setup(self) -> None:
        self._frames = fetch_relocation(self.context.env, self.config.shift, self.config.turn)

    def transform(self, samples: Samples) -> Samples:
        if self.config.until is not None and self.context.storage.count >= self.config.until:
            return samples
        return change_frames(samples, self.context.spec, self._frames, self.rng, planes=1)
