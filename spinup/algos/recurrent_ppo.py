"""PPO with memory, for tasks whose observation does not show all of the state.

    h_t = GRU(s_t, h_{t-1}),   h = 0 at an episode's start;   pi(a|s_t, h_t) and V(s_t, h_t), each with its own GRU

A rollout is cut into sequences. Each starts from the memory that acting had there, and gradients flow along it.

Departures from PPO: advantages look no further than their sequence's end, and are computed once for a rollout.
"""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from spinup import Adam, Batch, Spec, UsageError, setting
from spinup.algos.ppo import PPO
from spinup.nets import Encoder, eval_mode
from spinup.nets.inputs import feature_spec
from spinup.nets.masked import MaskedPolicy
from spinup.settings import Count, LearningRate, Width


class Recurrent(nn.Module):
    """A GRU before `head`. A row is (observation, the stored memories, whether to restart from those)."""

    def __init__(self, encoder: Encoder, head: nn.Module, size: int, first_column: int) -> None:
        super().__init__()
        self.encoder, self.cell, self.head = encoder, nn.GRUCell(encoder.width, size), head
        self._start, self._stop = first_column, first_column + size  # of its own stored memory
        self.length = 1  # of the sequences

    def forward(self, rows: Tensor) -> Any:
        """[length * sequences, ...]: the first step of all sequences, then the second, and so on."""
        rows = rows.unflatten(0, (self.length, -1))
        features, stored, restarts = self.encoder(rows), rows[..., self._start : self._stop], rows[..., -1:] > 0
        memories = [stored[0]]
        for inputs, restart, earlier in zip(features, restarts, stored, strict=True):
            memories.append(self.cell(inputs, torch.where(restart, earlier, memories[-1])))
        return self.head(torch.cat([features, torch.stack(memories[1:])], -1).flatten(0, 1))


class RecurrentPPO(PPO):
    """PPO with memory."""

    class Config(PPO.Config):
        steps_per_epoch: Count = 1024
        minibatch_size: Count | None = 256
        pi_lr: LearningRate = 1e-3
        vf_lr: LearningRate = 1e-3
        recompute_advantages: bool = False  # the next observations' memories would be those of older weights
        compile: Literal["auto", "on", "off"] = "off"  # an unrolled sequence takes minutes
        memory_size: Width = setting(64, "width of each GRU")
        sequence_length: int = setting(32, "steps that a gradient flows back through", ge=1, le=10_000)

    policy_attributes = ("policy", "value", "memory")
    config: Config

    def build(self, spec: Spec) -> None:
        config, encoders = self.config, [Encoder(spec, self.make_cnn) for _ in range(2)]
        with_memory = feature_spec(spec, encoders[0])
        with_memory.obs_dim += config.memory_size
        head, self.value = self.networks(with_memory)
        policy = Recurrent(encoders[0], head, config.memory_size, spec.obs_dim)
        self.value.net = Recurrent(encoders[1], self.value.net, config.memory_size, spec.obs_dim + config.memory_size)
        self.policy: Any = MaskedPolicy(policy, spec) if spec.masks else policy
        self.policy_optimizer = Adam(self.policy.parameters(), config.pi_lr, max_grad_norm=config.max_grad_norm)
        self.value_optimizer = Adam(self.value.parameters(), config.vf_lr, max_grad_norm=config.max_grad_norm)

    @property
    def recurrent(self) -> list[Recurrent]:
        return [net for net in (*self.policy.modules(), self.value.net) if isinstance(net, Recurrent)]

    def reset_memory(self, count: int) -> None:
        self.memory = torch.zeros(count, 2 * self.config.memory_size)

    def end_episode(self, mask: Tensor) -> None:
        self.memory = self.memory * ~mask[:, None]

    def act(self, obs: Tensor, explore: bool) -> Any:
        if obs.shape[0] != self.memory.shape[0]:
            if self.memory.any():
                raise UsageError(f"The policy remembers {len(self.memory)} episodes. Call reset({len(obs)}) first.")
            self.memory = self.memory.new_zeros(len(obs), self.memory.shape[1])
        before = self.memory
        with eval_mode(self.policy, self.value):
            pairs = zip(self.recurrent, before.chunk(2, -1), strict=True)
            self.memory = torch.cat([net.cell(net.encoder(obs), memory) for net, memory in pairs], -1)
            choices = self.policy(torch.cat([obs, before, torch.ones_like(obs[:, :1])], -1))
        return choices.sample() if explore else choices.mode, {"before": before, "after": self.memory}

    def update(self, batch: Batch) -> dict[str, Any]:
        length = min(self.config.sequence_length, len(batch.obs))
        for net in self.recurrent:
            net.length = length
        report = super().update(as_sequences(batch, length))
        for net in self.recurrent:
            net.length = 1
        return report

    def minibatches(self, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
        """Of whole sequences."""
        length = self.recurrent[0].length
        count = len(tensors[0]) // length
        size = min(max((self.config.minibatch_size or count * length) // length, 1), count)
        groups = torch.randperm(count, device=tensors[0].device)[: count - count % size].split(size)
        return [tuple(x.unflatten(0, (length, count))[:, group].flatten(0, 1) for x in tensors) for group in groups]


def as_sequences(batch: Batch, length: int) -> Batch:
    """[T, N] -> [length, sequences], with the rows that `Recurrent` takes. The last sequence may overlap another."""
    assert batch.episode_end is not None
    steps, ends = len(batch.obs), batch.episode_end
    starts = torch.arange(0, steps, length, device=ends.device).clamp(max=steps - length)
    order = torch.arange(length, device=ends.device)[:, None] + starts
    restarts = ends.roll(1, 0)[..., None].float()
    obs = torch.cat([batch.obs, batch.extras["before"], restarts], -1)
    next_obs = torch.cat([batch.next_obs, batch.extras["after"], torch.ones_like(restarts)], -1)
    fields = obs, batch.action, batch.reward, batch.discount, next_obs, batch.weight, ends
    obs, action, reward, discount, next_obs, weight, ends = (field[order].flatten(1, 2) for field in fields)
    return Batch(obs, action, reward, discount, next_obs, weight, episode_end=ends)
