"""A user's action distribution, with the entropy, KL divergence and mode that the algorithms ask for."""

import contextlib
from typing import Any

from torch import Tensor
from torch.distributions import Distribution, kl_divergence, register_kl


def is_complete(distribution: Any) -> bool:
    with contextlib.suppress(AttributeError, NotImplementedError):
        distribution.entropy(), distribution.mode, kl_divergence(distribution, distribution)
        return True
    return False


class Estimated(Distribution):
    """Needs only `sample` and `log_prob`, as Spinning Up does. The rest is estimated from one sample for each row."""

    arg_constraints: dict[str, Any] = {}

    def __init__(self, inner: Any) -> None:
        super().__init__(validate_args=False)
        self._inner, self._probe = inner, None

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return self._inner.sample()

    def log_prob(self, value: Tensor) -> Tensor:
        return self._inner.log_prob(value).reshape(len(value), -1).sum(-1)

    @property
    def probe(self) -> Tensor:
        """The same sample each time, so that TRPO's products and line search see one function."""
        self._probe = self._inner.sample() if self._probe is None else self._probe
        assert self._probe is not None
        return self._probe

    @property
    def mode(self) -> Tensor:
        for name in ("mode", "mean"):
            with contextlib.suppress(AttributeError, NotImplementedError):
                if isinstance(value := getattr(self._inner, name), Tensor):
                    return value
        return self.sample()

    def entropy(self) -> Tensor:
        # The factor is 1, and gives the estimate the gradient of the entropy.
        log_prob = self.log_prob(self.probe)
        return -log_prob * (log_prob - log_prob.detach()).exp()


@register_kl(Estimated, Estimated)
def _estimated_kl(old: Estimated, new: Estimated) -> Tensor:
    """r - 1 - log r is unbiased and never negative, and its Hessian estimates the Fisher matrix."""
    log_ratio = new.log_prob(old.probe) - old.log_prob(old.probe)
    return log_ratio.expm1() - log_ratio
