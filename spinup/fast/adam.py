"""Adam, written so that the gradient pass and the step can compile into one graph."""

import functools
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from spinup.errors import TrainingError, UsageError, note

_say_once = functools.cache(note)


class _Group(dict[str, Any]):
    """The one parameter group, as schedulers see it. What they write goes on to `hyper`, where the step reads it.

    The learning rate is a tensor there, since a compiled graph would be rebuilt for each new Python value.
    """

    hyper: SimpleNamespace

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        if key == "lr":
            self.hyper.lr.fill_(value)
        elif key in ("betas", "eps", "weight_decay"):
            setattr(self.hyper, key, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Group, (dict(self),), vars(self)  # a copy gets its items before it has `hyper`

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value


class _Watcher:
    """Takes part in a step as an optimiser does, and only keeps the gradient."""

    def __init__(self, tensor: Tensor) -> None:
        self._params, self.gradient = [tensor], torch.zeros_like(tensor)

    def _apply(self, grads: list[Tensor]) -> None:
        self.gradient.add_(grads[0])


class Adam(torch.optim.Optimizer):
    """Adam (Kingma and Ba, 2015). `step(loss)` stands for zero_grad, backward and step.

    Gradients are taken for this optimiser's parameters alone and never stored in `.grad`, so an actor's loss needs
    no freezing of the critic. The arguments mean what they do in `torch.optim.Adam`, whose schedulers it takes.
    """

    _opt_called = True  # with the mark on `step` below, this keeps a scheduler from wrapping it

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        max_grad_norm: float | None = None,
        *,
        weight_decay: float = 0.0,
        decoupled_weight_decay: bool = False,
    ) -> None:
        # Optimizer.__init__ is left out: it imports the compiler, which takes seconds, and wraps `step` in a profiler.
        self._params = [param for param in params if param.requires_grad]
        if not self._params:
            raise UsageError("spinup.Adam got no parameter that requires a gradient.")
        self._max_grad_norm, self._is_decoupled = max_grad_norm, decoupled_weight_decay
        self.defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        self._group = _Group(self.defaults, params=self._params)
        self._lr = torch.tensor(lr, dtype=torch.float32, device=self._params[0].device)
        self._hyper = self._group.hyper = SimpleNamespace(**self.defaults | {"lr": self._lr})
        self.param_groups = [self._group]
        self._count = torch.zeros_like(self._lr)
        self._watchers: list[Any] = []
        self._means = [torch.zeros_like(param) for param in self._params]
        self._squares = [torch.zeros_like(param) for param in self._params]

    @property
    def lr(self) -> float:
        return float(self._lr)

    @lr.setter
    def lr(self, value: float) -> None:
        self._group["lr"] = value

    def step(self, loss: Tensor | None = None, *, also: Sequence[Adam] = ()) -> None:  # type: ignore[override]
        """Take one step down the gradient of `loss`, and let the optimisers in `also` do so from the same pass.

        Without a loss, it uses the gradients that `backward()` left.
        """
        optimizers = [self, *also, *self._watchers]
        params = [param for optimizer in optimizers for param in optimizer._params]
        found = [param.grad for param in params] if loss is None else _gradients(loss, params)
        grads = [torch.zeros_like(p) if g is None else g for p, g in zip(params, found, strict=True)]
        with torch.no_grad():
            for optimizer in optimizers:
                optimizer._apply(grads[: len(optimizer._params)])
                grads = grads[len(optimizer._params) :]

    step._wrapped_by_lr_sched = True  # type: ignore[attr-defined]

    def watch(self, tensor: Tensor) -> Tensor:
        """From now on each step adds its loss's gradient for `tensor` to the tensor returned. It watches one."""
        self._watchers = [_Watcher(tensor)]
        return self._watchers[0].gradient

    def zero_grad(self, set_to_none: bool = True) -> None:
        for param in self._params:
            param.grad = None

    def _apply(self, grads: list[Tensor]) -> None:
        if self._max_grad_norm is not None:
            norm = torch.stack([grad.square().sum() for grad in grads]).sum().sqrt()
            scale = (self._max_grad_norm / (norm + 1e-6)).clamp(max=1.0)
            grads = [grad * scale for grad in grads]
        if (decay := self._hyper.weight_decay) and self._is_decoupled:
            for param in self._params:
                param.mul_(1 - self._lr * decay)
        elif decay:
            grads = [grad + decay * param for grad, param in zip(grads, self._params, strict=True)]
        self._count.add_(1)
        if torch.compiler.is_compiling():
            self._step_elementwise(grads)
            return
        try:
            self._step_fused(grads)
        except AttributeError, TypeError:  # the private kernel is gone, or takes other arguments
            _say_once(f"torch {torch.__version__} lacks the fused Adam step, so a slower one is used.")
            self._step_elementwise(grads)

    def _step_elementwise(self, grads: list[Tensor]) -> None:
        (beta1, beta2), eps = self._hyper.betas, self._hyper.eps
        # The compiler would inline the two powers into every element's loop; stack computes them once.
        count = self._count.double()
        factors = torch.stack([self._lr / (1 - beta1**count), (1 - beta2**count).rsqrt()]).float()
        for param, grad, mean, square in zip(self._params, grads, self._means, self._squares, strict=True):
            mean.mul_(beta1).add_(grad, alpha=1 - beta1)
            square.mul_(beta2).add_(grad * grad, alpha=1 - beta2)
            param.sub_(factors[0] * mean / (square.sqrt() * factors[1] + eps))

    def _step_fused(self, grads: list[Tensor]) -> None:
        # The kernel walks raw memory, so each gradient must be laid out like its parameter.
        grads = [
            grad if grad.stride() == param.stride() else torch.empty_like(param).copy_(grad)
            for param, grad in zip(self._params, grads, strict=True)
        ]
        beta1, beta2 = self._hyper.betas
        torch._fused_adam_(
            self._params, grads, self._means, self._squares, [], [self._count] * len(grads),
            lr=self._lr, beta1=beta1, beta2=beta2, eps=self._hyper.eps,
            weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip

    def state_dict(self) -> dict[str, Any]:
        group = {key: value for key, value in self._group.items() if key != "params"}
        return {"lr": self._lr, "count": self._count, "means": self._means, "squares": self._squares, "group": group}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._group.update(state.get("group") or {"lr": float(state["lr"])})
        mine = [self._count, *self._means, *self._squares]
        for tensor, value in zip(mine, [state["count"], *state["means"], *state["squares"]], strict=True):
            tensor.copy_(value)

    def __getstate__(self) -> dict[str, Any]:  # Optimizer's would keep only its own attributes in a copy
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def _gradients(loss: Tensor, params: list[Tensor]) -> Sequence[Tensor | None]:
    try:
        return torch.autograd.grad(loss, params, allow_unused=True)
    except RuntimeError as error:
        if "a second time" not in str(error):
            raise
        raise TrainingError(
            "An optimiser has already stepped on this loss. For one loss and two optimisers, write "
            "first.step(loss, also=[second])."
        ) from error
