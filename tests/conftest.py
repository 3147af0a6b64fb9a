import gc
import getpass
import os
import signal
import tempfile
import types
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# The compiler's cache stays in the real temporary folder, and serves all tests.
os.environ.setdefault(
    "TORCHINDUCTOR_CACHE_DIR", os.path.join(tempfile.gettempdir(), f"torchinductor_{getpass.getuser()}")
)

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# Tracing for the compiler makes many objects, and at the default of 700 the collector walks them again and again.
gc.set_threshold(50_000)

ROOT = Path(__file__).parent.parent


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays, so nothing need walk it again


def pytest_unconfigure():
    gc.unfreeze()  # or extension modules report leaks at exit


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Runs write to ./data, and child processes find this checkout and the toy environments."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()  # the mazes leave their model files in the temporary folder
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]), prepend=os.pathsep)


@pytest.fixture
def interrupt_at(monkeypatch):
    """Let a toy environment signal this process once the newest run has taken some steps."""
    import toys

    def arm(steps, number=signal.SIGINT):
        monkeypatch.setattr(toys.Alarm, "due", (steps, number))

    return arm


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Holds child processes that train on Gated-v0 at its 120th step, until `gate.open()`."""
    from helpers import wait_until

    file = tmp_path / "gate"
    file.touch()
    monkeypatch.setenv("GATE", str(file))
    return types.SimpleNamespace(wait=lambda: wait_until(file.with_suffix(".reached").exists), open=file.unlink)
