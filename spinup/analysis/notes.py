"""What a reader should know of the runs that a figure or a table averages."""

from collections.abc import Sequence
from typing import Any

from spinup.analysis.curves import Curve, by_env_and_method, run_name
from spinup.config.roles import is_learning
from spinup.runs.folder import RECORD_KEYS

_MUJOCO_TASKS: tuple[str, ...] = (
    "Ant", "HalfCheetah", "Hopper", "Humanoid", "Inverted", "Pusher", "Reacher", "Swimmer", "Walker2d",
    "Fetch", "Hand", "Adroit", "Franka", "PointMaze",
)  # fmt: skip


def unlike_run_notes(curves: Sequence[Curve]) -> list[str]:
    """Where runs that are averaged differ in more than their seeds."""
    notes = []
    for env, methods in by_env_and_method(curves).items():
        for method, runs in methods.items():
            longest = max(run.x[-1] for run in runs)
            notes += [
                f"{method} on {env}: {run_name(run)} ends at {run.x[-1]:,.0f}, short of {longest:,.0f}."
                for run in runs
                if run.x[-1] < 0.95 * longest
            ]
            if names := _differing_settings(runs):
                notes.append(f"{method} on {env}: its runs differ in {', '.join(names[:10])}.")
            seeds = [run.seed for run in runs if run.seed is not None]
            if twice := [seed for seed in seeds if seeds.count(seed) > 1]:
                notes.append(f"{method} on {env}: seed {twice[0]} counts more than once, from runs that differ.")
        versions = {
            run.mujoco for runs in methods.values() for run in runs if run.mujoco and run.env.startswith(_MUJOCO_TASKS)
        }
        if len(versions) > 1:
            notes.append(
                f"{env}: its runs used MuJoCo {' and '.join(sorted(versions))}, whose physics differ a little."
            )
    return notes


def _differing_settings(runs: Sequence[Curve]) -> list[str]:
    """A default name holds only the flags that were typed, so it also covers runs made under other defaults."""
    first: dict[tuple[str, str], Any] = {}
    differing = {
        name
        for run in runs
        for name, setting in run.settings.items()
        # An older run may lack one of a wrapper's settings. An environment's argument that is left out is a difference.
        for part, value in (setting if isinstance(setting, dict) and name != "env_kwargs" else {"": setting}).items()
        if first.setdefault((name, part), value) != value
    }
    return sorted(
        filter(
            is_learning, differing - {"seed", "env", "init_from", "preset", *RECORD_KEYS} | differing & {"algorithm"}
        )
    )
