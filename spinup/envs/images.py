"""Which parts of an observation are images, and how their axes lie."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces


class ImageShape(NamedTuple):
    """An image's columns unfold to [frames, channels, height, width], or with the channels last."""

    frames: int
    channels: int
    height: int
    width: int
    channels_last: bool
    brightest: int  # the pixel value that the networks see as 1

    @property
    def axes(self) -> tuple[int, int, int, int]:
        """[planes, height, width, values for each pixel], whichever way the channels lie."""
        if self.channels_last:
            return self.frames, self.height, self.width, self.channels
        return self.frames * self.channels, self.height, self.width, 1


def image_shape(space: Space[Any]) -> ImageShape | None:
    """A uint8 Box with three axes is an image, and so is a grey one with two. Further axes count as frames."""
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8 or len(space.shape) < 2 or not space.high.size:
        return None
    brightest = max(int(space.high.max()), 1)
    if len(space.shape) == 2:
        return ImageShape(1, 1, space.shape[0], space.shape[1], False, brightest) if brightest == 255 else None
    *frames, first, middle, last = space.shape
    if last <= first or first == middle:  # the channels are the shorter end, or those behind a square
        return ImageShape(math.prod(frames), last, first, middle, True, brightest)
    return ImageShape(math.prod(frames), first, middle, last, False, brightest)


def looks_like_image(box: spaces.Box) -> bool:
    """Whether a Box of another type is so large and square that an MLP would be the wrong network."""
    is_large = sum(side >= 16 for side in box.shape) >= 2
    return box.dtype != np.uint8 and is_large and (len(box.shape) >= 3 or min(box.shape) >= 32)
