"""What a run asks of its process: threads, repeatable sums, the allocator, and a clean answer to signals."""

import contextlib
import ctypes
import platform
import signal
import threading
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def repeatable_convolutions() -> Iterator[None]:
    """Some of cuDNN's gradients add up in a changing order, so that no two runs would be the same."""
    before, torch.backends.cudnn.deterministic = torch.backends.cudnn.deterministic, True
    try:
        yield
    finally:
        torch.backends.cudnn.deterministic = before


def keep_freed_memory(even_huge: bool = False) -> None:
    """glibc hands large blocks back to the kernel at once, so every update would fault its activations in again.

    A rollout of images is `even_huge`: its blocks are past the largest threshold that glibc takes.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, most_mmaps = -1, -3, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1 if even_huge else 256 * 2**20)
        libc.mallopt(most_mmaps, 0 if even_huge else 65_536)
        libc.mallopt(mmap_threshold, 32 * 2**20)


class StopSignals(contextlib.AbstractContextManager["StopSignals"]):
    """Notes Ctrl-C or SIGTERM, so that the loop can stop between steps. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> StopSignals:
        self.received = None
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def _note(self, number: int, frame: Any) -> None:
        if number == signal.SIGINT and self.received:
            raise KeyboardInterrupt
        self.received = self.received or number
