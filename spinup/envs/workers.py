"""Environments stepped in other processes, for when the simulator is the slow part. Results are the same."""

import contextlib
import os
import pickle  # only between this process and its own children, never from a file
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from spinup.envs.checked import CheckedEnv, Outcome
from spinup.envs.goals import numeric_info
from spinup.envs.local import LocalEnvs
from spinup.envs.source import EnvSource
from spinup.envs.spec import Spec
from spinup.errors import TrainingError, UsageError, describe


class WorkerEnvs(LocalEnvs, contextlib.AbstractContextManager["WorkerEnvs"]):
    def __init__(
        self, source: EnvSource, spec: Spec, max_ep_len: int | None, indices: range, workers: int, seed: int
    ) -> None:
        if os.name != "posix":
            raise UsageError("--env_workers needs Linux or macOS; drop the flag.")
        self._shares = np.array_split(np.arange(len(indices)), workers)
        self._places = [(worker, place) for worker, share in enumerate(self._shares) for place in range(len(share))]
        self._pipes: list[Connection] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        registration = gym.registry.get((source.id or "").rpartition(":")[2])  # a script may have made it just now
        try:
            task = cloudpickle.dumps((source, registration, spec, max_ep_len))
        except Exception as error:
            raise UsageError(
                f"The factory cannot be sent to a worker ({describe(error)}). Drop --env_workers."
            ) from None
        try:
            for worker, share in enumerate(self._shares):
                self._start()
                self._send(worker, (task, [indices[lane] for lane in share], (seed + worker) % 2**32))
            for worker in range(workers):
                self._receive(worker)
        except BaseException:
            self.__exit__()
            raise

    def _start(self) -> None:
        ours, theirs = Pipe()
        search_path = list(map(str, sys.path))
        code = f"import sys; sys.path[:0] = {search_path!r}; import {__name__} as w; w.serve({theirs.fileno()})"
        with theirs:  # its own session, so that Ctrl-C reaches only the run, which then stops it in order
            self._processes.append(
                subprocess.Popen([sys.executable, "-c", code], pass_fds=[theirs.fileno()], start_new_session=True)
            )
        self._pipes.append(ours)

    def __exit__(self, *error: object) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()

    def _send(self, worker: int, message: Any) -> None:
        with contextlib.suppress(OSError):  # the answer that does not come will tell
            self._pipes[worker].send_bytes(pickle.dumps(message))

    def _receive(self, worker: int) -> Any:
        pipe, process = self._pipes[worker], self._processes[worker]
        try:
            while not pipe.poll(1):
                if process.poll() is not None:  # a child of its own may be holding the pipe open
                    raise EOFError
            answer = pipe.recv()
        except EOFError, OSError:
            raise TrainingError(
                f"Environment worker {worker} died with exit status {process.wait()}. "
                "Run with --env_workers 0 to see why, or run the same command again."
            ) from None
        if isinstance(answer, TrainingError):
            raise answer
        return answer

    def _ask(self, lane: int, method: str, argument: Any) -> Any:
        worker, place = self._places[lane]
        self._send(worker, (method, place, argument))
        return self._receive(worker)

    def reset(self, lane: int, seed: int) -> np.ndarray:
        return self._ask(lane, "reset", seed)

    def play(self, lane: int, actions: np.ndarray) -> Outcome:
        return self._ask(lane, "play", actions)

    def step(self, actions: np.ndarray) -> list[Outcome]:
        for worker, share in enumerate(self._shares):
            self._send(worker, ("step", actions[share]))
        return [outcome for worker in range(len(self._shares)) for outcome in self._receive(worker)]

    def step_some(self, lanes: Sequence[int], actions: Sequence[np.ndarray]) -> list[Outcome]:
        places = [self._places[lane] for lane in lanes]
        for (worker, place), action in zip(places, actions, strict=True):
            self._send(worker, ("play", place, [action]))
        return [self._receive(worker) for worker, _ in places]


def serve(descriptor: int) -> None:
    """A worker's whole life."""
    # A batch system signals all processes, and the run must finish its step. Unlike an ignored signal, a handler is
    # not passed on to a simulator that the environment starts.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    threading.Thread(target=_exit_when_orphaned, args=(os.getppid(),), daemon=True).start()
    with Connection(descriptor) as pipe, contextlib.ExitStack() as envs, contextlib.suppress(EOFError, OSError):
        task, indices, seed = pipe.recv()
        random.seed(seed)
        np.random.seed(seed)
        try:
            source, registration, spec, max_ep_len = cloudpickle.loads(task)
            if registration and ":" not in source.id and registration.id not in gym.registry:
                gym.registry[registration.id] = registration
            group = LocalEnvs([CheckedEnv(source.make(index), spec, max_ep_len) for index in indices])
            for lane in group.lanes:
                envs.callback(source.close, lane.env)
        except Exception as error:
            pipe.send(TrainingError(f"A worker cannot make the environment: {describe(error)}"))
            return
        pipe.send(None)
        while True:
            method, *arguments = pipe.recv()
            try:
                answer = _slim(getattr(group, method)(*arguments))
            except TrainingError as error:
                answer = error
            pipe.send_bytes(pickle.dumps(answer))


def _slim(answer: Any) -> Any:
    """An info may hold anything, but only its numbers are ever used."""
    if isinstance(answer, Outcome):
        return answer._replace(info={key: answer.info[key] for key in numeric_info(answer.info)})
    return list(map(_slim, answer)) if isinstance(answer, list) else answer


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
