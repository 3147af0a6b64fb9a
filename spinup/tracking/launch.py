"""The training side. The tracker's client runs in a process of its own, so that it cannot stop or slow a run."""

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator

from spinup.errors import describe, warn
from spinup.runs.folder import RunFolder

SECONDS_TO_FINISH = 90


class _Sender:
    def __init__(self, tracker: str, folder: RunFolder) -> None:
        self._tracker, self._log, self._has_warned = tracker, folder.path / "tracking.log", False
        code = f"import sys; sys.path[:0] = {list(map(str, sys.path))!r}; import spinup.tracking.sender as s; s.main()"
        self._command = [sys.executable, "-c", code, tracker, str(folder.path)]
        self._start()

    def _start(self) -> None:
        with self._log.open("wb") as log:  # its own session, so that Ctrl-C reaches only the run
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )

    def check(self) -> None:
        if self._process.poll() and not self._has_warned:
            self._has_warned = True
            warn(f"--track {self._tracker} failed ({self._cause()}). Training goes on, and tries again at its end.")

    def finish(self, status: str) -> None:
        try:
            if self._process.poll() is not None:
                self._start()
            self._process.communicate(f"{status}\n".encode(), SECONDS_TO_FINISH)
            cause = self._cause() if self._process.returncode else None
        except OSError as error:
            cause = describe(error)
        except subprocess.TimeoutExpired:
            cause = f"no answer in {SECONDS_TO_FINISH} s"
        finally:
            self._process.kill()
            self._process.wait()
        if cause:
            warn(f"--track {self._tracker} failed ({cause}). The run is whole; the same command sends what is missing.")

    def _cause(self) -> str:
        lines = self._log.read_text(errors="replace").strip().splitlines()
        return f"{lines[-1][:300] if lines else 'no message'}; see {self._log}"


@contextlib.contextmanager
def tracking(tracker: str, folder: RunFolder, status: Callable[[], str]) -> Iterator[Callable[..., None]]:
    """Yields a callback for each row, which only reports a failure."""
    ending = "failed"
    try:
        sender = _Sender(tracker, folder)
    except OSError as error:
        warn(f"--track {tracker} could not start ({describe(error)}). Training goes on without it.")
        yield lambda algorithm, row: None
        return
    try:
        yield lambda algorithm, row: sender.check()
        ending = status()
    finally:
        sender.finish(ending)
