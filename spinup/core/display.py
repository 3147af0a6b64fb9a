"""What a run shows: a live bar on a terminal, and a plain line for each epoch elsewhere."""

import contextlib
import datetime
import os
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from spinup.runs.log import Row

_SHOWN = {
    "AverageEpRet": "return {:.1f}",
    "AverageTestEpRet": "test return {:.1f}",
    "TestSuccessRate": "success {:.0%}",
}


class _Console(Console):
    """Output that cannot be written, to a closed pipe or a full disk, must not cost the run."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        with contextlib.suppress(OSError, ValueError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


class Display:
    def __init__(self, quiet: bool) -> None:
        self._console = _Console(quiet=quiet, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar: Progress | None = None
        self._scores: dict[str, float] = {}
        self._marks: list[tuple[float, int]] = []  # recent (time, steps), for the rate
        self._total = 0

    def say(self, text: str) -> None:
        encoding = self._console.encoding
        try:
            self._console.print(text.encode(encoding, "backslashreplace").decode(encoding))
        except OSError:
            self._console.on_broken_pipe()

    @contextlib.contextmanager
    def showing(self, steps: int, total: int) -> Iterator[None]:
        self._total, self._marks = total, [(time.monotonic(), steps)]
        if not self._console.is_terminal or self._console.quiet:
            yield
            return
        columns = BarColumn(bar_width=14), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=self._console, refresh_per_second=2, transient=True) as self._bar:
            self._task = self._bar.add_task("starting", total=total, completed=steps)
            try:
                yield
            finally:
                self._bar = None

    def advance(self, steps: int, now: float, latest_return: float | None) -> None:
        if now - self._marks[-1][0] >= 0.5:
            self._marks = [*self._marks[-40:], (now, steps)]
            if self._bar:
                if latest_return is not None:
                    self._scores["AverageEpRet"] = latest_return
                rate = (steps - self._marks[0][1]) / (now - self._marks[0][0])
                self._bar.update(self._task, completed=steps, description=self._status(steps, rate, self._scores))

    def epoch(self, row: Row) -> None:
        self._scores |= {key: row[key] for key in _SHOWN if key in row}
        if not self._bar or "AverageTestEpRet" in row:
            self.say(self._status(int(row["TotalEnvInteracts"]), row["StepsPerSecond"], row))

    def _status(self, steps: int, rate: float, scores: Row) -> str:
        left = datetime.timedelta(seconds=round(max(self._total - steps, 0) / max(rate, 0.01)))
        shown = [text.format(scores[key]) for key, text in _SHOWN.items() if key in scores]
        return " | ".join([f"{steps:,}/{self._total:,}", f"{rate:,.0f} steps/s", f"{left} left", *shown])
