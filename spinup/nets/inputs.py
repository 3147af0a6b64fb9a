"""Lets networks that were written for vectors serve on tasks with images or action masks."""

import copy
from typing import Any

from torch import Tensor, nn

from spinup.envs.spec import Spec
from spinup.nets.cnn import Encoder, MakeCNN
from spinup.nets.masked import MaskedPolicy, MaskedValues


def feature_spec(spec: Spec, encoder: Encoder) -> Spec:
    """The task as the networks behind `encoder` see it."""
    features, start = copy.copy(spec), spec.rows.vectors.stop
    features.obs_dim, features.images, features.masks = encoder.width, {}, False
    features.slices = {name: columns for name, columns in spec.slices.items() if name not in spec.images}
    if spec.goal_offset:
        features.slices["goal_offset"] = slice(start, start + spec.obs_dim - spec.rows.width)
    return features


class Encoded(nn.Module):
    def __init__(self, encoder: Encoder, net: Any) -> None:
        super().__init__()
        self.encoder, self.net = encoder, net

    def forward(self, obs: Tensor) -> Any:
        return self.net(self.encoder(obs))

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        return self.net.act(self.encoder(obs), explore)


class Inputs:
    """Make networks for `spec`, and pass each through the method for its kind. It then takes whole observations.

    Each gets CNNs of its own. On a task with neither images nor masks, the spec and the networks stay as they are.
    """

    def __init__(self, task: Spec, make_cnn: MakeCNN) -> None:
        self._task, self._make_cnn, self._is_plain = task, make_cnn, not (task.images or task.masks)
        self.spec = task if self._is_plain else feature_spec(task, Encoder(task, make_cnn))

    def encoded(self, net: Any) -> Any:
        """Any network of one observation."""
        return net if self._is_plain else Encoded(Encoder(self._task, self._make_cnn), net)

    def policy(self, policy: Any) -> Any:
        """obs -> a distribution"""
        return MaskedPolicy(self.encoded(policy), self._task) if self._task.masks else self.encoded(policy)

    def action_values(self, q: Any) -> Any:
        """obs -> [B, n_actions]"""
        return MaskedValues(self.encoded(q), self._task) if self._task.masks else self.encoded(q)

    def value(self, value: Any) -> Any:
        """A ValueFunction."""
        if not self._is_plain:
            value.net = self.encoded(value.net)
        return value
