"""What the off-policy methods share: their networks, the Bellman target's bounds, and when targets move."""

import functools
from typing import Literal, Self

from pydantic import model_validator
from torch import Tensor, nn

from spinup import Batch, OffPolicy, Spec, setting
from spinup.nets import MLP, Critics, Target
from spinup.settings import BatchSize, CountOrZero, Episodes, NonNegative, Widths


class ActorCritic(OffPolicy):
    """The base of the off-policy methods for continuous actions."""

    class Config(OffPolicy.Config):
        normalize_obs: bool = True
        batch_size: BatchSize = 128
        start_steps: CountOrZero = 5000
        num_test_episodes: Episodes = 5  # ten would take over a tenth of a run
        critic_sizes: Widths | None = setting(None, "the critics' hidden widths; by default hidden_sizes")
        layer_norm: bool = setting(False, "LayerNorm after the critics' hidden layers")
        action_l2: NonNegative = setting(0.0, "weight of the mean squared action in the actor's loss")
        polyak_per: Literal["update", "burst"] = setting("update", "how often target networks move")
        reward_bounds: tuple[float, float] | None = setting(
            None, "the lowest and highest reward, as [-1,0]; targets are clipped to the values these allow"
        )

        @model_validator(mode="after")
        def _bounds_are_usable(self) -> Self:
            if self.reward_bounds and (self.reward_bounds[0] > self.reward_bounds[1] or self.gamma == 1):
                raise ValueError("--reward_bounds takes [lowest,highest], and needs --gamma below 1.")
            return self

    action_kinds = ("bounded",)
    observation_kinds = ("vector", "image")
    cnn_teacher = "critic_optimizer"
    config: Config

    def make_critics(self, spec: Spec, count: int, outputs: int = 1) -> Critics:
        """`count` Q-networks, as --critic_sizes, --activation and --layer_norm describe them."""
        config, mlp = self.config, functools.partial(MLP, norm=nn.LayerNorm if self.config.layer_norm else None)
        hidden = config.critic_sizes or config.hidden_sizes
        return Critics(spec.obs_dim, spec.act_dim, hidden, config.activation, count, outputs, mlp)

    def bellman_target(self, batch: Batch, next_value: Tensor) -> Tensor:
        """y = r + discount * next_value, for `next_value` [..., B]."""
        target = batch.reward + batch.discount * next_value
        if self.config.reward_bounds is None:
            return target
        (low, high), horizon = self.config.reward_bounds, 1 / (1 - self.config.gamma)
        return target.clamp(min(low, 0) * horizon, max(high, 0) * horizon)

    def action_penalty(self, action: Tensor) -> Tensor | float:
        return self.config.action_l2 * action.square().mean() if self.config.action_l2 else 0.0

    def target_pairs(self) -> list[tuple[Target, nn.Module]]:
        """Each target network, with the network that it follows."""
        return []

    def move_targets(self, moment: Literal["update", "burst"]) -> None:
        if moment == self.config.polyak_per:
            for target, online in self.target_pairs():
                target.follow(online, self.config.polyak)

    def end_burst(self) -> None:
        self.move_targets("burst")
