"""Processes that take turns on the same pinned cores, so that a noisy machine slows all alike. Linux only."""

import atexit
import multiprocessing
import os
import resource
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

Pause = Callable[..., None]


class Turn(NamedTuple):
    seconds: float
    peak_megabytes: float
    result: Any


class Contender:
    """Runs `work(*args, pause)` in a new process. Each `pause(result)` ends a turn; the first includes the imports."""

    def __init__(self, cores: int, work: Callable[..., None], *args: Any, **environment: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, cores, environment, work, args), daemon=True)
        self._process.start()
        atexit.register(self._process.kill)  # a paused run would put off SIGTERM until its next step, for ever
        theirs.close()
        self.turns: list[Turn] = []

    def take_turn(self) -> Turn:
        self._pipe.send(True)
        self.turns.append(self._pipe.recv())
        return self.turns[-1]

    def stop(self) -> None:
        self._pipe.send(False)
        self._process.join()


def _serve(pipe: Connection, cores: int, environment: dict[str, str], work: Callable[..., None], args: Any) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ.update(OMP_NUM_THREADS=str(cores), OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu", **environment)
    warnings.simplefilter("ignore")

    def wait() -> float:
        if not pipe.recv():
            raise SystemExit
        return time.perf_counter()

    def pause(result: Any = None) -> None:
        nonlocal began
        pipe.send(Turn(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, result))
        began = wait()

    began = wait()
    work(*args, pause)
