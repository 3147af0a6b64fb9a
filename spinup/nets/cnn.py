"""Convolutional networks, and the encoder that puts them before a method's own networks."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from spinup.envs.images import ImageShape
from spinup.envs.spec import Spec
from spinup.errors import UsageError, describe
from spinup.fast.many_images import features_of

MakeCNN = Callable[[tuple[int, int, int]], nn.Module]  # from (channels, height, width)

# By the shortest side that each needs: the filters, kernel and stride of its layers.
_DESIGNS = {
    "nature": (64, [(32, 8, 4), (64, 4, 2), (64, 3, 1)]),  # Mnih et al., 2015
    "small": (16, [(16, 4, 2), (32, 3, 2)]),
    "tiny": (1, [(16, 3, 1)]),  # Young and Tian, 2019
}
_LARGEST_MAP = 8  # cells a side; a larger image gets more layers, so that its features stay few


class CNN(nn.Sequential):
    """[B, channels, height, width] -> [B, features]. `design` is nature, small, tiny, or auto: by the image's size."""

    def __init__(self, shape: tuple[int, int, int], design: str = "auto") -> None:
        super().__init__()
        channels, *sides = shape
        fitting = next(name for name, (shortest, _) in _DESIGNS.items() if min(sides) >= shortest)
        layers = list(_DESIGNS[fitting if design == "auto" else design][1])
        while layers or (design == "auto" and min(sides) > 2 * _LARGEST_MAP):
            filters, kernel, stride = layers.pop(0) if layers else (channels, 3, 2)
            height, width = (min(kernel, side) for side in sides)
            self.extend([nn.Conv2d(channels, filters, (height, width), stride), nn.ReLU(inplace=True)])
            channels, sides = filters, [max(side - kernel, 0) // stride + 1 for side in sides]
        self.append(nn.Flatten())


class Encoder(nn.Module):
    """[..., obs_dim] -> [..., width]: the vector parts as they are, and then a CNN's features for each image.

    It drops an action mask. With `bottleneck`, each image gives that many features, normalised as in DrQ.
    """

    def __init__(self, spec: Spec, make_cnn: MakeCNN = CNN, bottleneck: int | None = None) -> None:
        super().__init__()
        offset = slice(spec.rows.width, spec.obs_dim)
        self._vectors = [(part.start, part.stop) for part in (spec.rows.vectors, offset) if part.stop > part.start]
        self._images = [(spec.slices[name].start, spec.slices[name].stop, image) for name, image in spec.images.items()]
        self.cnns, self.width = nn.ModuleList(), sum(stop - start for start, stop in self._vectors)
        for image in spec.images.values():
            shape = image.frames * image.channels, image.height, image.width
            cnn = make_cnn(shape)
            features = _count_features(cnn, shape)
            if bottleneck:
                cnn = nn.Sequential(cnn, nn.Linear(features, bottleneck), nn.LayerNorm(bottleneck), nn.Tanh())
            self.cnns.append(cnn)
            self.width += bottleneck or features

    def forward(self, obs: Tensor) -> Tensor:
        pieces = [obs[..., start:stop] for start, stop in self._vectors]
        for cnn, (start, stop, image) in zip(self.cnns, self._images, strict=True):
            as_images = functools.partial(_as_images, start=start, stop=stop, image=image)
            features = features_of(cnn, as_images, obs, stock=(CNN, nn.Conv2d, nn.ReLU, nn.Flatten))
            pieces.append(features.reshape(*obs.shape[:-1], math.prod(features.shape[1:])))
        return pieces[0] if len(pieces) == 1 else torch.cat(pieces, -1)


def _as_images(obs: Tensor, start: int, stop: int, image: ImageShape) -> Tensor:
    """[B, channels, height, width], with the channels last in memory, which a CPU's convolutions are quickest at."""
    planes = obs[..., start:stop].reshape(-1, *image.axes).permute(0, 2, 3, 1, 4)
    return planes.flatten(3).contiguous().permute(0, 3, 1, 2)


def _count_features(cnn: nn.Module, shape: tuple[int, int, int]) -> int:
    modes = {layer: layer.training for layer in cnn.modules()}
    try:
        with torch.no_grad():
            return cnn.eval()(torch.zeros(1, *shape)).numel()
    except RuntimeError as error:
        raise UsageError(f"The CNN does not take images of {list(shape)} ({describe(error)}).") from error
    finally:
        for layer, mode in modes.items():
            layer.training = mode
