"""Trust region policy optimisation (Schulman et al., 2015, arXiv:1502.05477).

    maximise  L = E[ pi(a|s) / pi_old(a|s) A(s, a) ]   subject to  E[ KL(pi_old || pi) ] <= delta

With g the gradient of L and F the Fisher matrix, the step is sqrt(2 delta / x'Fx) x, where F x = g.
It is shortened until the true KL is within the bound and L has not fallen.

Departures: advantages come from GAE and are standardised; the value function is fitted with Adam;
observations and values are normalised.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

from spinup import Batch, PolicyGradient, compiled, setting
from spinup.nets import eval_mode
from spinup.settings import Count, NonNegative, Positive, Repeats


def conjugate_gradients(product: Callable[[Tensor], Tensor], b: Tensor, iterations: int) -> Tensor:
    """Solve A x = b for a symmetric positive definite A that is known only through `product(v) = A v`."""
    x, residual, direction = torch.zeros_like(b), b, b
    size = residual @ residual
    for _ in range(iterations):
        if size <= 1e-12 * (b @ b):
            break
        pushed = product(direction)
        step = size / (direction @ pushed)
        x, residual = x + step * direction, residual - step * pushed
        size, previous_size = residual @ residual, size
        direction = residual + size / previous_size * direction
    return x


class TRPO(PolicyGradient):
    """Trust region policy optimisation."""

    class Config(PolicyGradient.Config):
        steps_per_epoch: Count = 1024
        train_v_iters: Repeats = 5
        delta: Positive = setting(0.01, "bound on the mean KL divergence of a step")
        damping_coeff: NonNegative = setting(0.1, "added to the Fisher matrix's diagonal")
        cg_iters: Repeats = setting(10, "iterations of conjugate gradients")
        backtrack_iters: int = setting(10, "step lengths to try; 0 takes the full natural gradient step", ge=0, le=1000)
        backtrack_coeff: float = setting(0.8, "length of each step tried, as a share of the one before", gt=0, lt=1)

    config: Config

    def update(self, batch: Batch) -> dict[str, Any]:
        obs, action, targets = batch.obs.flatten(0, 1), batch.action.flatten(0, 1), self.targets(batch)
        with eval_mode(self.policy):  # the line search needs a policy that answers the same each time
            report = self.policy_step(obs, action, targets.advantages)
        return report | self.fit_value(obs, targets)

    def policy_step(self, obs: Tensor, action: Tensor, advantages: Tensor) -> dict[str, Any]:
        with torch.no_grad():
            old = self.policy(obs)
            old_log_prob = old.log_prob(action)

        def objective_and_kl() -> tuple[Tensor, Tensor]:
            new: Distribution = self.policy(obs)
            ratio = (new.log_prob(action) - old_log_prob).exp()
            return (ratio * advantages).mean(), kl_divergence(old, new).mean()

        objective, kl = objective_and_kl()
        fisher_times = functools.partial(self.fisher_times, obs, old)
        direction = conjugate_gradients(fisher_times, self.flat_gradient(objective), self.config.cg_iters)
        full_step = direction * (2 * self.config.delta / (direction @ fisher_times(direction) + 1e-12)).sqrt()

        with torch.no_grad():
            start = torch.cat([param.flatten() for param in self.policy.parameters()])
            for tries in range(max(self.config.backtrack_iters, 1)):
                self.set_policy(start + self.config.backtrack_coeff**tries * full_step)
                new_objective, kl = objective_and_kl()
                if (kl <= self.config.delta and new_objective >= objective) or not self.config.backtrack_iters:
                    break
            else:
                self.set_policy(start)
                new_objective, kl = objective_and_kl()
        report = {"LossPi": -objective, "DeltaLossPi": objective - new_objective, "KL": kl, "BacktrackIters": tries}
        return report | {"Entropy": old.entropy().mean()}

    @compiled
    def fisher_times(self, obs: Tensor, old: Distribution, vector: Tensor) -> Tensor:
        """F is the Hessian of the KL at pi_old."""
        kl_gradient = self.flat_gradient(kl_divergence(old, self.policy(obs)).mean(), create_graph=True)
        return self.flat_gradient(kl_gradient @ vector) + self.config.damping_coeff * vector

    def flat_gradient(self, scalar: Tensor, create_graph: bool = False) -> Tensor:
        grads = torch.autograd.grad(scalar, [*self.policy.parameters()], retain_graph=True, create_graph=create_graph)
        return torch.cat([grad.flatten() for grad in grads])

    def set_policy(self, flat: Tensor) -> None:
        params = [*self.policy.parameters()]
        for param, values in zip(params, flat.split([param.numel() for param in params]), strict=True):
            param.copy_(values.view_as(param))
