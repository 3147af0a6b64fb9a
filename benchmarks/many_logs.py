"""Time `report` on 1,000 logs of 1,000 rows and 30 columns: 10 methods, 10 environments, 10 seeds.

python benchmarks/many_logs.py
"""

import io
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def random_log(rng: np.random.Generator) -> str:
    names = ["TotalEnvInteracts", "AverageTestEpRet", *(f"Column{index}" for index in range(28))]
    table, text = np.column_stack([np.arange(1, 1001) * 4000, rng.normal(size=(1000, 29)).cumsum(0)]), io.StringIO()
    np.savetxt(text, table, "%.8g", "\t", header="\t".join(names), comments="")
    return text.getvalue()


def main() -> None:
    rng = np.random.default_rng(0)
    logs = [random_log(rng) for _ in range(50)]
    with tempfile.TemporaryDirectory() as scratch:
        for method, env, seed in itertools.product(range(10), repeat=3):
            folder = Path(scratch, "logs", f"{method}_{env}_s{seed}")
            folder.mkdir(parents=True)
            (folder / "config.json").write_text(json.dumps({"exp_name": f"method {method}", "env": f"Task{env}-v0"}))
            (folder / "progress.txt").write_text(logs[rng.integers(len(logs))])
        start = time.perf_counter()
        command = [sys.executable, "-m", "spinup.run", "report", f"{scratch}/logs/", "--out", f"{scratch}/report.html"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"1,000 logs of 1,000 rows: {time.perf_counter() - start:.1f} s, start-up and the page included")


if __name__ == "__main__":
    main()
