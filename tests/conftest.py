import gc
import os
import signal
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# Tracing for the compiler makes many objects, and at the default of 700 the collector walks them again and again.
gc.set_threshold(50_000)

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Runs write to ./data, and child processes find this checkout and the toy environments."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))


@pytest.fixture
def interrupt_at(monkeypatch):
    """Send this process a signal at some step, in mid-episode, mid-epoch and between bursts."""
    from spinup.core.session import Session

    def arm(steps, number=signal.SIGINT):
        def after_step(session):
            original(session)
            if session._run.steps >= steps:
                monkeypatch.setattr(Session, "after_step", original)
                signal.raise_signal(number)

        monkeypatch.setattr(Session, "after_step", after_step)

    original = Session.after_step
    return arm
