"""What a study reports. A trial's own score is the luckiest of many, so only those of the fresh seeds are given."""

import json
import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from spinup.analysis import plots
from spinup.analysis.results import Result
from spinup.config.preset_file import fits_a_preset
from spinup.experiments.suite import Cell
from spinup.experiments.sweep import Entry, write_figures
from spinup.runs.files import write_atomically
from spinup.tuning.search import curve_of, label_of, score_of
from spinup.tuning.spaces import settings_from
from spinup.tuning.study import Study
from spinup.tuning.trials import Trials


def report(study: Study, trials: Trials, entries: Sequence[Entry], out: Path) -> None:
    write_figures(entries, study.figures, out, study.path.stem)
    if importances := trials.importances():
        plots.save(_draw(importances), out / "importance.png")
    winner = _winner(study, entries)
    found = next((settings_from(trial.params) for trial in trials.all if label_of(trial) == winner), None)
    if found is None:
        (out / "best.toml").unlink(missing_ok=True)
        print("No trial beat the defaults on the fresh seeds.")
        return
    cell = study.cell(str(winner), found)
    kept = {name: value for name, value in found.items() if fits_a_preset(name) and ":" not in str(value)}
    write_atomically(out / "best.toml", _as_preset(cell, kept))
    print(f"The winner is {winner}. Repeat it with:\n  {_command(cell)}")
    print(f"Its settings are in {out / 'best.toml'}; give that file as --preset.")
    if left_out := sorted(found.keys() - kept.keys() - {"preset"}):
        print(f"A preset cannot hold {', '.join(left_out)}; give those as flags beside it.")


def _winner(study: Study, entries: Sequence[Entry]) -> str | None:
    """The highest mean, among those that failed on no seed."""
    scores: dict[str, list[float]] = {}
    for entry in entries:
        if entry.state() == "finished" and (curve := curve_of(Result.read(entry.result_path), study.file.value)):
            scores.setdefault(entry.job.method, []).append(score_of(curve, study))
    means = {label: statistics.fmean(each) for label, each in scores.items() if len(each) == len(study.file.seeds)}
    return max(means, key=means.__getitem__, default=None)


def _as_preset(cell: Cell, found: dict[str, Any]) -> str:
    base = str(cell.settings.get("preset", "auto"))
    values = {"extends": str(Path(base).resolve()) if base.endswith(".toml") else base} | dict(sorted(found.items()))
    # JSON's numbers, texts and lists are TOML too. A name is quoted if it is a group's, such as her:k.
    return "".join(
        f"{name if name.isidentifier() else json.dumps(name)} = "
        f"{json.dumps('None' if value is None else value, ensure_ascii=False)}\n"
        for name, value in values.items()
    )


def _command(cell: Cell) -> str:
    texts = {
        name: value if isinstance(value, str) else repr(value).replace(", ", ",")
        for name, value in cell.settings.items()
    }
    words = [word for name, text in texts.items() for word in (f"--{name}", text)]
    return "python -m spinup.run " + shlex.join([cell.algorithm, "--env", cell.env, *words])


def _draw(importances: dict[str, float]) -> Figure:
    figure = Figure((6, 1 + 0.35 * len(importances)), layout="constrained")
    axes = figure.subplots()
    axes.barh([name.replace("$", r"\$") for name in importances], list(importances.values()), color="#0072B2")
    axes.set(title="What set the best quarter of the trials apart", xlabel="Share of importance (PED-ANOVA)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure
