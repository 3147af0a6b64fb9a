"""Where a run's files are, and who may write them."""

import contextlib
import errno
import importlib.metadata
import json
import platform
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spinup.errors import UsageError, warn
from spinup.naming import user_path
from spinup.runs.files import PARTIAL, read_json_object, remove_half_written, write_atomically, writing

FORMAT_VERSION = 2

# The keys of config.json that are not settings.
RECORD_KEYS = ("format_version", "algorithm", "fixed_at_start", "versions", "hardware")


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = user_path(path)
        self.config = self.path / "config.json"
        self.progress = self.path / "progress.txt"
        self.policy = self.path / "policy.safetensors"
        self.best_policy = self.path / "best_policy.safetensors"
        self.checkpoints = self.path / "checkpoint"
        self.journal = self.checkpoints / "log.jsonl"
        self.tensorboard = self.path / "tensorboard"
        self.tracking = self.path / "tracking.json"

    @classmethod
    def find(cls, path: Path | str) -> RunFolder:
        """The run at `path`, or the only one inside it."""
        folder = cls(path)
        if folder.path.is_file():
            return cls(folder.path.parent)
        if folder._has_config():
            return folder
        inside = sorted(config.parent for config in folder.path.glob("*/config.json"))
        if len(inside) == 1:
            return cls(inside[0])
        if inside:
            raise UsageError(f"{path} holds {len(inside)} runs. Name one, such as {inside[0]}.")
        raise UsageError(f"{path} is not a run folder: it has no config.json. Runs lie in data/NAME/NAME_sSEED.")

    def _has_config(self) -> bool:
        """Unlike `is_file`, it does not take a folder that the system refuses to show for an empty one."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError):
            return stat.S_ISREG(self.config.stat().st_mode)
        return False

    def read_config(self) -> dict[str, Any] | None:
        """config.json, or None if no run has started here."""
        if not self._has_config():
            if self.progress.is_file() or self.policy.is_file() or any(self.checkpoints.glob("state-*")):
                raise UsageError(
                    f"{self.path} holds a run's files but no config.json. Restore that file, "
                    "choose another --exp_name, or replace the run with --overwrite."
                )
            return None
        saved = read_json_object(self.config)
        if "format_version" not in saved:
            raise UsageError(
                f"{self.path} was not written by spinup's training loop, so it can only be plotted. "
                "To train, choose another --exp_name, or replace it with --overwrite."
            )
        check_format(saved["format_version"], self.path)
        if not (isinstance(saved.get("algorithm"), str) and isinstance(saved.get("fixed_at_start"), dict)):
            raise UsageError(f"{self.config} lacks its algorithm or fixed_at_start entry. Restore it from a copy.")
        return saved

    def write_config(self, record: dict[str, Any]) -> None:
        write_atomically(self.config, json.dumps(record, indent=4, sort_keys=True) + "\n")

    @contextlib.contextmanager
    def locked(self, patience: float = 0) -> Iterator[None]:
        """Be the only writer. The operating system holds the lock, so it ends with its process, on any host."""
        lock = FileLock(self.path / ".lock", fallback_to_soft=False)  # a marker file would outlive a killed run
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=patience)
            except Timeout:
                raise UsageError(
                    f"Another process is training in {self.path}. Wait for it, or choose another --exp_name or --seed."
                ) from None
            except OSError as error:
                if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
                warn(f"The disk of {self.path} has no locks. See to it that only one process trains there at a time.")
        try:
            with writing(self.path):
                remove_half_written(self.path)
            yield
        finally:
            lock.release()

    def clear(self) -> None:
        """Remove the files that a run writes, and nothing else."""
        own = [
            self.progress,
            self.journal,
            self.policy,
            self.best_policy,
            self.tracking,
            *self.tensorboard.glob("events.out.tfevents.*"),
        ]
        for pattern in ("state-*.safetensors", "replay-*.safetensors", "replay-dropped", f"*{PARTIAL}"):
            own += self.checkpoints.glob(pattern)
        with writing(self.path):
            for file in (*own, self.config):
                file.unlink(missing_ok=True)


def check_format(version: Any, where: Path) -> None:
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise UsageError(
            f"{where} has format_version {version!r}, and this spinup reads up to {FORMAT_VERSION}. Upgrade spinup."
        )


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("spinup", "torch", "numpy", "gymnasium", "gymnasium-robotics", "mujoco"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def cpu_model() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()
