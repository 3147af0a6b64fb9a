"""From a suite to jobs, and from their results to figures."""

import contextlib
import hashlib
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spinup.algos import find_algorithm
from spinup.analysis import plots
from spinup.analysis.curves import read_curves
from spinup.analysis.pages import as_markdown, write_report
from spinup.analysis.report import Failure, make_report
from spinup.analysis.results import RESULT_SUFFIX, Result
from spinup.buffers.plan import canonical_word
from spinup.config.aliases import our_settings
from spinup.config.history import earlier_values
from spinup.config.identity import algorithm_id, short_name
from spinup.config.plan import plan_run
from spinup.config.roles import WATCHING
from spinup.config.schema import uses_replay
from spinup.errors import BadSetting, SpinupError, UsageError, describe, warn
from spinup.experiments.job import Job
from spinup.experiments.suite import Cell, Figures
from spinup.naming import env_label, slug
from spinup.runs.files import write_atomically
from spinup.settings import Settings, as_data

_MEASURING = ("num_test_episodes", "test_every")  # they leave learning alone, but change the curve


@dataclass
class Entry:
    """A run of the suite."""

    job: Job
    seed: int
    result_path: Path
    error: str = ""

    def state(self) -> str:
        if self.error:
            return "failed"
        if not self.result_path.exists():
            return "started" if Path(self.job.folder, "config.json").exists() else "new"
        with contextlib.suppress(UsageError):
            result = Result.read(self.result_path)
            if self.job.is_same_run(result.identity()):
                return "finished"
        return "changed"


def plan(cells: Sequence[Cell], seeds: Sequence[int], runs: Path, results: Path, keep_replay: bool) -> list[Entry]:
    """Seed by seed, so that the whole grid has a first result early. A wrong setting is refused here."""
    names = [_folder_name(cell, cells) for cell in cells]
    resolved = [_resolve(cell) for cell in cells]
    entries = []
    for seed in seeds:
        for cell, name, (settings, identity, if_absent, error) in zip(cells, names, resolved, strict=True):
            job = Job(
                algorithm=cell.algorithm,
                env=cell.env,
                settings=settings | {"seed": seed, "exp_name": name},
                folder=str(runs / name / f"{name}_s{seed}"),
                steps=identity["settings"]["steps"] if identity else 0,
                method=cell.label,
                identity=identity and identity | {"settings": identity["settings"] | {"seed": seed}},
                keep_replay=keep_replay,
                class_defaults=if_absent,
            )
            entries.append(Entry(job, seed, results / f"{name}_s{seed}{RESULT_SUFFIX}", error))
    return entries


def _values_if_absent(config: Settings) -> dict[str, Any]:
    """What each of these settings counts as, for a run from before it existed."""
    cls = type(config)
    groups = {name: as_data(group.model_construct()) for name, group in config if isinstance(group, Settings)}
    return as_data(cls.model_construct()) | groups | earlier_values(cls)


def _folder_name(cell: Cell, cells: Sequence[Cell]) -> str:
    def plain(each: Cell) -> str:
        return f"{slug(each.label)[:80]}_{slug(env_label(each.env))[:80]}"

    name = plain(cell)
    is_plain = name.replace("-", "") == "".join(
        c for c in f"{cell.label}_{env_label(cell.env)}".lower() if c not in "+- "
    )
    if is_plain and not any(other is not cell and other.env == cell.env and plain(other) == name for other in cells):
        return name
    return f"{name}_{hashlib.sha256(repr((cell.label, env_label(cell.env))).encode()).hexdigest()[:6]}"


def _resolve(cell: Cell) -> tuple[dict[str, Any], dict[str, Any] | None, dict[str, Any], str]:
    """A cell's settings, what identifies its results, values for older results, and why it cannot run, if so."""
    try:
        cls = find_algorithm(cell.algorithm)
        settings = our_settings(cell.settings, on_policy=not uses_replay(cls.Config))
        json.dumps(settings)
    except (UsageError, TypeError) as error:
        raise UsageError(f"{cell.label}: {error}") from None
    try:
        # As if afresh. The machine that reports a run, or hands it to a cluster, need not have its GPU.
        here = {"device": "cpu"} if "device" in settings else {}
        run = plan_run(cls, cell.env, settings | here | {"overwrite": True})
    except BadSetting as error:
        raise UsageError(f"{cell.label} on {cell.env}: {error}") from None
    except Exception as error:
        return settings, None, {}, str(error) if isinstance(error, SpinupError) else describe(error)
    resolved = {
        key: value for key, value in as_data(run.own_config).items() if key not in WATCHING or key in _MEASURING
    }
    if run.replay:
        resolved["replay"] = canonical_word(resolved["replay"])
    # Where a file lies is no part of what identifies a run.
    resolved |= {"wrappers": [name.rpartition(":")[2] for name in run.config.wrappers]} if run.config.wrappers else {}
    resolved["preset"] = Path(resolved["preset"]).name
    resolved["env"] = env_label(cell.env)
    resolved |= {"demos": run.fixed_at_start["demos"]} if run.demos else {}
    revision = "-".join([str(cls.revision), *run.code_hashes()])
    return (
        settings,
        {"algorithm": short_name(algorithm_id(cls)), "revision": revision, "settings": resolved},
        _values_if_absent(run.own_config),
        "",
    )


def write_figures(entries: Sequence[Entry], figures: Figures, out: Path, title: str) -> None:
    """From the result files alone."""
    files = [(entry.result_path, entry.job.method) for entry in entries if entry.state() == "finished"]
    failures = [
        Failure(entry.job.method, env_label(entry.job.env), entry.seed, entry.error) for entry in entries if entry.error
    ]
    curves = read_curves(files, "steps", figures.value) if files else []
    envs, pictures = list(dict.fromkeys(curve.env for curve in curves)), []
    looks: dict[str, Any] = {"width": figures.smooth, "each_run": figures.each_run}
    if 0 < len(envs) <= plots.MOST_PANELS:
        pictures.append(plots.render(plots.draw(curves, "steps", **looks), ".png"))
        write_atomically(out / "overview.png", pictures[0])
    else:
        (out / "overview.png").unlink(missing_ok=True)  # it would show results that no longer count
    for env in {env_label(entry.job.env) for entry in entries} - set(envs if len(envs) > 1 else ()):
        (out / f"{slug(env)}.png").unlink(missing_ok=True)
    for env in envs if len(envs) > 1 else ():
        plots.save(plots.draw([c for c in curves if c.env == env], "steps", **looks), out / f"{slug(env)}.png")
    report = make_report(curves, "steps", figures.last, figures.thresholds, figures.window, failures)
    if missing := len(entries) - len(files) - len(failures):
        report.notes.insert(0, f"{missing} of the suite's {len(entries)} runs have no result yet.")
    write_report(report, out / "report.html", title, pictures)
    print(as_markdown(report))
    print(f"The figures and the report are in {out}")


def record_videos(entries: Sequence[Entry], out: Path) -> list[str]:
    """The first episode of the first seed, for each method and environment. Returns what went wrong."""
    problems = []
    for entry in entries:
        job = entry.job
        if entry.seed != entries[0].seed or entry.state() != "finished":
            continue
        if not Path(job.folder, "policy.safetensors").exists():
            warn(f"No video of {job.method} on {job.env}: its result is here, but its run folder is not.")
            continue
        video = out / "videos" / f"{job.settings['exp_name']}.gif"
        # A process each, since MuJoCo picks its renderer once, when it is imported.
        words = ["test_policy", job.folder, "-d", "--video", str(video), "--env", job.env, "--algo", job.algorithm]
        words += ["--wrappers", ",".join(job.settings["wrappers"])] if job.settings.get("wrappers") else []
        done = subprocess.run([sys.executable, "-m", "spinup.run", *words], capture_output=True, text=True)
        if done.returncode:
            problems.append(f"{video}: {(done.stderr.strip().splitlines() or ['no message'])[-1]}")
        else:
            print(f"Wrote {video}")
    return problems
