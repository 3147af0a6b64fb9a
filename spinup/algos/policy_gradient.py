"""What VPG, TRPO and PPO share: the networks, the advantages, and the regression of the value function."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from spinup import Adam, Batch, OnPolicy, Spec, compiled, gae, setting
from spinup.config.history import as_spinup_reads
from spinup.core.learning_rates import share_left
from spinup.fast.for_each import for_each
from spinup.fast.next_values import next_values_from
from spinup.fast.numpy_policy import NumpyPolicy
from spinup.nets import MLP, CategoricalPolicy, GaussianPolicy, Inputs, ValueFunction, eval_mode, policy_for
from spinup.nets.inputs import Encoded
from spinup.nets.policies import StochasticPolicy
from spinup.seeding import derive_seed
from spinup.settings import Count, Fraction, LearningRate, Repeats


class Targets(NamedTuple):
    """Each is [T * N]."""

    advantages: Tensor  # standardised
    returns: Tensor
    values: Tensor


class PolicyGradient(OnPolicy):
    """The base of the on-policy methods."""

    class Config(OnPolicy.Config):
        normalize_obs: bool = True
        lam: Fraction = setting(0.95, "GAE's lambda")
        value_lam: Fraction | None = setting(None, "lambda of the value target, by default lam; 1 is the reward-to-go")
        vf_lr: LearningRate = setting(1e-3, "learning rate of the value function")
        train_v_iters: Repeats = setting(10, "passes of the value function over a rollout")
        minibatch_size: Count | None = setting(128, "transitions in a gradient step; none takes the whole rollout")
        scale_values: bool = setting(True, "learn values in units of the returns' running size")
        lr_decay: bool = setting(True, "decay learning rates linearly, to zero at the end; --lr_schedule overrides it")
        orthogonal_init: bool = setting(True, "orthogonal weights, and a policy whose first actions are near zero")
        log_std: float = setting(-0.5, "the policy's first log standard deviation", ge=-20, le=5)

        @property
        def rate_schedule(self) -> str:
            return as_spinup_reads(self).lr_schedule or ("linear" if self.lr_decay else "constant")

        @property
        def is_spent_at_end(self) -> bool:
            return self.rate_schedule != "constant"

    action_kinds = (*OnPolicy.action_kinds, "multi_discrete")
    observation_kinds = ("vector", "image")
    takes_masks = True
    policy_attributes: ClassVar[tuple[str, ...]] = ("policy",)
    config: Config
    _numpy_policy: NumpyPolicy | None = None  # a quicker way to sample from the stock policies

    def build(self, spec: Spec) -> None:
        inputs = Inputs(spec, self.make_cnn)
        policy, value = self.networks(inputs.spec)
        self.policy, self.value = inputs.policy(policy), inputs.value(value)
        self.value_optimizer = Adam(self.value.parameters(), self.config.vf_lr)
        # A loaded policy draws from PyTorch's generator instead, which its user can seed.
        stock = () if self._spinup.clock.is_stopped else (GaussianPolicy, CategoricalPolicy, MLP)
        self._numpy_policy = NumpyPolicy(derive_seed(self.config.seed, "noise"), stock)

    def networks(self, spec: Spec) -> tuple[StochasticPolicy, ValueFunction]:
        """The policy, obs -> a distribution with one log_prob for each row, and the value function, obs -> [B].

        The policy also has `act(obs, explore)`, which gives a sample or the mode.
        """
        hidden, activation = self.config.hidden_sizes, self.config.activation
        policy = policy_for(spec, hidden, activation, self.config.log_std)
        value_net = MLP([spec.obs_dim, *hidden, 1], activation)
        if self.config.orthogonal_init:
            policy.net.initialise("orthogonal", output_gain=0.01)
            value_net.initialise("orthogonal")
        return policy, ValueFunction(value_net)

    def act(self, obs: Tensor, explore: bool) -> Tensor:
        if explore and self._numpy_policy and (action := self._numpy_policy.sample(self.policy, obs)) is not None:
            return action
        with eval_mode(self.policy):
            return self.policy.act(obs, explore)

    @compiled
    def _rollout_values(self, obs: Tensor) -> Tensor:
        return self.value(obs.flatten(0, 1)).view(obs.shape[:2])

    def _values_before_and_after(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if isinstance(getattr(self.value, "net", None), Encoded):  # a second pass of a CNN is worth avoiding
            values = self.value(batch.obs.flatten(0, 1)).view_as(batch.reward)
            return values, next_values_from(values, batch.obs, batch.next_obs, self.value)
        return self._rollout_values(batch.obs), self._rollout_values(batch.next_obs)

    @torch.no_grad()
    def targets(self, batch: Batch) -> Targets:
        with eval_mode(self.value):
            values, next_values = self._values_before_and_after(batch)
        advantages = gae(batch, values, next_values, self.config.lam)
        value_lam = self.config.value_lam
        returns = values + (advantages if value_lam is None else gae(batch, values, next_values, value_lam))
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        return Targets(advantages.flatten(), returns.flatten(), values.flatten())

    def minibatches(self, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
        """One shuffled pass. Rows that do not fill a minibatch sit this pass out, so all steps have one shape."""
        rows = len(tensors[0])
        size = min(self.config.minibatch_size or rows, rows)
        order = torch.randperm(rows, device=tensors[0].device)[: rows - rows % size]
        return list(zip(*(tensor[order].split(size) for tensor in tensors), strict=True))

    def fit_value(self, obs: Tensor, targets: Targets) -> dict[str, Tensor]:
        """All passes of the value function, on fixed returns."""
        self.rescale_value(targets)
        for _ in range(self.config.train_v_iters):
            self.value_pass(obs, targets)
        return self.value_report(obs, targets)

    def rescale_value(self, targets: Targets) -> None:
        if self.config.scale_values:
            self.value.rescale(targets.returns)

    def value_pass(self, obs: Tensor, targets: Targets) -> None:
        for_each(self.value_step, self.minibatches(obs, targets.returns))

    @compiled
    def value_step(self, obs: Tensor, returns: Tensor) -> None:
        self.value_optimizer.step(((self.value(obs) - returns) / self.value.scale).square().mean())

    @torch.no_grad()
    def value_report(self, obs: Tensor, targets: Targets) -> dict[str, Tensor]:
        with eval_mode(self.value):
            before, after = ((values - targets.returns).square().mean() for values in (targets.values, self.value(obs)))
        return {"VVals": targets.values, "LossV": before, "DeltaLossV": after - before}

    def decayed(self, lr: float) -> float:
        return lr * share_left(self.config.rate_schedule, self.progress)

    def end_burst(self) -> None:
        self.value_optimizer.lr = self.decayed(self.config.vf_lr)
