"""A CNN on a whole rollout, without gradients.

It goes a few images at a time, so that the activations stay in the CPU's cache. And since a method's report asks again
for what its update has just computed, the latest answer is kept for as long as the images and the weights are the same.
"""

import weakref
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spinup.fast.linear import is_untouched

_NUMBERS_IN_A_CHUNK = 2**20


class _Answer(NamedTuple):
    obs: weakref.ref[Tensor]
    edits: int  # PyTorch's count of the changes to `obs`
    weights: Tensor
    features: Tensor


_latest: weakref.WeakKeyDictionary[nn.Module, _Answer] = weakref.WeakKeyDictionary()


def features_of(cnn: nn.Module, as_images: Callable[[Tensor], Tensor], obs: Tensor, stock: tuple[type, ...]) -> Tensor:
    """`cnn(as_images(obs))`. Only a CNN that is made of `stock` layers, which have no modes, takes the short cuts."""
    if torch.is_grad_enabled() or torch.compiler.is_compiling() or not obs.is_cpu or obs.is_inference():
        return cnn(as_images(obs))
    size = max(_NUMBERS_IN_A_CHUNK // obs.shape[-1], 16)
    if obs[..., 0].numel() <= 2 * size or not all(type(m) in stock and is_untouched(m) for m in cnn.modules()):
        return cnn(as_images(obs))
    weights, kept = nn.utils.parameters_to_vector(cnn.parameters()), _latest.get(cnn)
    if not (kept and kept.obs() is obs and kept.edits == obs._version and torch.equal(kept.weights, weights)):
        features = torch.cat([cnn(as_images(chunk)) for chunk in obs.flatten(0, -2).split(size)])
        kept = _latest[cnn] = _Answer(weakref.ref(obs), obs._version, weights, features)
    return kept.features.clone()
