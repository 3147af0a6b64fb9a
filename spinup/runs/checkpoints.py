"""checkpoint/: the two newest states, and the replay in pieces that are each written once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from spinup.buffers.storage import ReplayBuffer
from spinup.errors import UsageError
from spinup.runs.archive import DamagedFile, read_archive, write_archive
from spinup.runs.files import PARTIAL, write_atomically, writing

_PIECE_BYTES = 64 * 2**20  # bounds the memory that saving needs


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._dropped = path / "replay-dropped"
        self._last: Path | None = None  # the state file that was loaded or saved last
        self._pieces: list[tuple[int, int]] = []  # the id ranges of the replay files that it needs

    def states(self) -> list[Path]:
        """Newest first."""
        files = self._path.glob("state-*.safetensors")
        return sorted((file for file in files if file.stem[6:].isdecimal()), key=_number, reverse=True)

    def _piece(self, first: int, end: int) -> Path:
        return self._path / f"replay-{first}-{end}.safetensors"

    def save(self, state: dict[str, Any], replay: ReplayBuffer | None) -> None:
        """The state file is written last, so it names only pieces that are whole."""
        pieces = self._save_replay(replay) if replay else []
        file = self._path / f"state-{_number(self._last) + 1 if self._last else 0:06d}.safetensors"
        write_archive(file, {"state": state, "replay": pieces})
        needed = {file, self._last, *(self._piece(*piece) for piece in pieces + self._pieces)}
        self._last, self._pieces = file, pieces
        with writing(self._path):
            for old in {
                *self.states(),
                *self._path.glob("replay-*.safetensors"),
                *self._path.glob(f"*{PARTIAL}"),
            } - needed:
                old.unlink()

    def _save_replay(self, replay: ReplayBuffer) -> list[tuple[int, int]]:
        pieces = [piece for piece in self._pieces if piece[1] > replay.oldest]
        rows = max(_PIECE_BYTES // replay.row_bytes // replay.lanes, 1) * replay.lanes
        for first in range(pieces[-1][1] if pieces else replay.oldest, replay.count, rows):
            end = min(first + rows, replay.count)
            write_archive(self._piece(first, end), replay.rows(first, end))
            pieces.append((first, end))
        return pieces

    def load(self, accept: Callable[[dict[str, Any]], None], report: Callable[[str], None]) -> dict[str, Any]:
        """The newest state that opens and that `accept` takes without finding damage."""
        problems = []
        for file in self.states():
            try:
                saved = read_archive(file)
                self._last, self._pieces = file, saved["replay"]
                accept(saved["state"])
            except DamagedFile as error:
                problems.append(str(error))
            else:
                if problems:
                    report(f"{problems[0]}; using the checkpoint before it.")
                return saved["state"]
        cause = "; ".join(dict.fromkeys(problems)) or f"{self._path} has no state file"
        raise UsageError(f"No checkpoint opens: {cause}. Restore it from a copy, or start again with --overwrite.")

    def load_replay(self, replay: ReplayBuffer) -> None:
        """Fill the buffer as it was at the state being loaded."""
        if self._dropped.exists():
            raise UsageError(
                f"The run in {self._path.parent} cannot go on: its replay was dropped when it finished. "
                "Start a new run from its networks with --init_from, and another --exp_name."
            )
        replay.clear(replay.capacity, replay.lanes, replay.spec)
        if self._pieces:
            replay.skip_to(self._pieces[0][0])
        for first, end in self._pieces:
            replay.add_rows(read_archive(self._piece(first, end)))

    def drop_replay(self) -> None:
        """Free the disk of a finished run's replay. It can then no longer be extended."""
        if pieces := list(self._path.glob("replay-*.safetensors")):
            write_atomically(self._dropped, "")
            for piece in pieces:
                piece.unlink()


def _number(state_file: Path) -> int:
    return int(state_file.stem.removeprefix("state-"))
