"""`torch.no_grad()` for a block that runs at every step, where that costs as much as a small layer."""

import torch

_set_grad_enabled = getattr(torch._C, "_set_grad_enabled", torch.set_grad_enabled)


class no_gradients:
    __slots__ = ("_before",)

    def __enter__(self) -> None:
        self._before = torch.is_grad_enabled()
        _set_grad_enabled(False)

    def __exit__(self, *error: object) -> None:
        _set_grad_enabled(self._before)
