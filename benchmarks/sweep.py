"""`python benchmarks/sweep.py SUITE [flags]`: the sweep command, for the suites that ship here.

A name from benchmarks/suites keeps its results in benchmarks/results and draws into graphs/.
The smoke suite, and a path to a suite of your own, write under ./data instead.
"""

import sys
from pathlib import Path

from spinup.cli.main import main

HERE = Path(__file__).resolve().parent


def expand(word: str) -> list[str]:
    suite = HERE / "suites" / f"{word}.toml"
    if not suite.is_file():
        return [word]
    places = ["--results_dir", str(HERE / "results" / word), "--out", str(HERE.parent / "graphs" / word)]
    return [str(suite), *([] if word == "smoke" else places), "--allow_code"]


if __name__ == "__main__":
    first, *rest = sys.argv[1:] or ["--help"]
    sys.exit(main(["sweep", *expand(first), *rest]))
