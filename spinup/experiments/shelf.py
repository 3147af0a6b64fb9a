"""Where a suite's runs lie, and where those go that it runs again. A sweep deletes no run."""

import hashlib
import itertools
import json
import os
from pathlib import Path

from spinup.analysis.finding import SET_ASIDE
from spinup.naming import slug
from spinup.runs.files import read_json_object, write_atomically, writing


def home_of(suite: Path, data_dir: Path, claim: bool) -> Path:
    """DATA_DIR/NAME, unless another suite file that still exists has that folder. `claim` marks it as this one's."""
    home = data_dir / slug(suite.stem)
    mine = (
        os.path.relpath(suite.resolve(), data_dir.resolve())
        if suite.resolve().drive == data_dir.resolve().drive
        else str(suite.resolve())
    )
    own = home.with_name(f"{home.name}_{hashlib.sha256(os.fsencode(mine)).hexdigest()[:8]}")
    owner = str(read_json_object(home / "suite.json").get("file")) if (home / "suite.json").exists() else mine
    if own.exists() or (owner != mine and (data_dir.resolve() / owner).exists()):
        home = own
    if claim and not ((home / "suite.json").exists() and owner == mine):
        write_atomically(home / "suite.json", json.dumps({"file": mine}))
    return home


def set_aside(files: list[Path]) -> Path:
    """Move these neighbours into a new numbered folder beside them, which plots and reports pass over."""
    shelves = (files[0].parent / SET_ASIDE / str(number) for number in itertools.count(1))
    shelf = next(shelf for shelf in shelves if not any((shelf / file.name).exists() for file in files))
    with writing(shelf):
        shelf.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, files):
            file.rename(shelf / file.name)
    return shelf
