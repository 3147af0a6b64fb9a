"""Adam, written so that the gradient pass and the step can compile into one graph."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Adam:
    """Adam (Kingma and Ba, 2015). `step(loss)` stands for zero_grad, backward and step.

    Gradients are taken for this optimiser's parameters alone and never stored in `.grad`,
    so an actor's loss needs no freezing of the critic.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        max_grad_norm: float | None = None,
    ) -> None:
        self._params = [param for param in params if param.requires_grad]
        self._betas, self._eps, self._max_grad_norm = betas, eps, max_grad_norm
        device = self._params[0].device
        # Tensors, not floats: a compiled graph would be rebuilt for each new Python value.
        self._lr = torch.tensor(lr, dtype=torch.float32, device=device)
        self._count = torch.zeros((), device=device)
        self._means = [torch.zeros_like(param) for param in self._params]
        self._squares = [torch.zeros_like(param) for param in self._params]

    @property
    def lr(self) -> float:
        return float(self._lr)

    @lr.setter
    def lr(self, value: float) -> None:
        self._lr.fill_(value)

    def step(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        found = torch.autograd.grad(loss, self._params, allow_unused=True)
        grads = [torch.zeros_like(p) if g is None else g for p, g in zip(self._params, found, strict=True)]
        with torch.no_grad():
            if self._max_grad_norm is not None:
                norm = torch.stack([grad.square().sum() for grad in grads]).sum().sqrt()
                scale = (self._max_grad_norm / (norm + 1e-6)).clamp(max=1.0)
                grads = [grad * scale for grad in grads]
            self._count.add_(1)
            if torch.compiler.is_compiling():
                self._step_elementwise(grads)
            else:
                self._step_fused(grads)

    def _step_elementwise(self, grads: list[Tensor]) -> None:
        beta1, beta2 = self._betas
        # The compiler would inline the two powers into every element's loop; stack computes them once.
        count = self._count.double()
        factors = torch.stack([self._lr / (1 - beta1**count), (1 - beta2**count).rsqrt()]).float()
        for param, grad, mean, square in zip(self._params, grads, self._means, self._squares, strict=True):
            mean.mul_(beta1).add_(grad, alpha=1 - beta1)
            square.mul_(beta2).add_(grad * grad, alpha=1 - beta2)
            param.sub_(factors[0] * mean / (square.sqrt() * factors[1] + self._eps))

    def _step_fused(self, grads: list[Tensor]) -> None:
        # The kernel walks raw memory, so each gradient must be laid out like its parameter.
        grads = [
            grad if grad.stride() == param.stride() else torch.empty_like(param).copy_(grad)
            for param, grad in zip(self._params, grads, strict=True)
        ]
        torch._fused_adam_(
            self._params, grads, self._means, self._squares, [], [self._count] * len(grads),
            lr=self._lr, beta1=self._betas[0], beta2=self._betas[1], eps=self._eps,
            weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip

    def state_dict(self) -> dict[str, Any]:
        return {"lr": self._lr, "count": self._count, "means": self._means, "squares": self._squares}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        mine = [self._lr, self._count, *self._means, *self._squares]
        saved = [state["lr"], state["count"], *state["means"], *state["squares"]]
        for tensor, value in zip(mine, saved, strict=True):
            tensor.copy_(value)
