"""One CNN before all of an off-policy method's networks, as in DrQ-v2 (Yarats et al., 2022, arXiv:2107.09645).

The method sees features in place of images, and is written as for vectors. Only its critics' loss trains the CNN.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from spinup.buffers.batch import Batch
from spinup.buffers.buffer import Buffer
from spinup.buffers.relay import Relay
from spinup.envs.spec import Spec
from spinup.errors import UsageError
from spinup.fast.adam import Adam
from spinup.nets.cnn import Encoder
from spinup.nets.inputs import feature_spec
from spinup.nets.modes import eval_mode

_FEATURES = 50  # for each image


def build_behind_cnn(algorithm: Any, spec: Spec) -> Encoder:
    encoder = algorithm.shared_cnn = Encoder(spec, algorithm.make_cnn, _FEATURES)
    algorithm.build(feature_spec(spec, encoder))
    teacher = getattr(algorithm, algorithm.cnn_teacher, None)
    if not isinstance(teacher, Adam):
        raise UsageError(
            f"On images, {type(algorithm).__name__}.cnn_teacher must name the spinup.Adam whose loss is to train the "
            f"CNN, and build() made none called {algorithm.cnn_teacher}."
        )
    algorithm.cnn_optimizer = Adam(encoder.parameters(), teacher.lr)
    return encoder


def features_for_acting(encoder: Encoder, obs: Tensor) -> Tensor:
    with torch.no_grad(), eval_mode(encoder):
        return encoder(obs)


class FeatureBatches(Relay):
    """Encodes each batch, and after its update steps the CNN down the gradient that reached the features."""

    def __init__(self, inner: Buffer, algorithm: Any) -> None:
        super().__init__(inner)
        self._algorithm, self._features = algorithm, torch.zeros(0)

    def batches(self, count: int, progress: float) -> Iterator[Batch]:
        algorithm = self._algorithm
        for batch in self.inner.batches(count, progress):
            features = algorithm.shared_cnn(batch.obs)
            if self._features.shape != features.shape:  # one tensor throughout, so that a compiled update knows it
                self._features = torch.zeros_like(features, requires_grad=True)
                self._gradient = getattr(algorithm, algorithm.cnn_teacher).watch(self._features)
            with torch.no_grad():
                self._features.copy_(features)
                self._gradient.zero_()
                next_features = algorithm.shared_cnn(batch.next_obs)
            yield replace(batch, obs=self._features, next_obs=next_features)
            algorithm.cnn_optimizer.step((features * self._gradient).sum())
