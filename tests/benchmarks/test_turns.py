import os
import subprocess
import sys
from pathlib import Path

import pytest
import turns
from helpers import slow

pytestmark = [slow, pytest.mark.skipif(sys.platform != "linux", reason="pins processes to cores")]

ONE_PAUSES_AND_ONE_FAILS = """
import signal
from turns import Contender

def train(pause):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as a run does between two steps
    pause("paused")

def fail(pause):
    raise ImportError("no such library")

if __name__ == "__main__":
    paused = Contender(1, train)
    print(paused.take_turn().result)
    Contender(1, fail).take_turn()
"""


def test_a_benchmark_ends_with_the_error_of_a_contender_that_fails(tmp_path):
    script = tmp_path / "benchmark.py"
    script.write_text(ONE_PAUSES_AND_ONE_FAILS)
    environment = os.environ | {"PYTHONPATH": str(Path(turns.__file__).parent)}
    ended = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "paused\n")
    assert "no such library" in ended.stderr
