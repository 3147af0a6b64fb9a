"""Whether a run can go on: the task, the budget and the code now, against `fixed_at_start` of its config.json."""

import contextlib
from typing import Any

from spinup.envs.spec import Spec
from spinup.errors import UsageError, warn
from spinup.runs.folder import RunFolder, package_versions
from spinup.runs.policy_file import read_policy, spec_of

MADE_IN_PYTHON = "made in Python"
_ANOTHER_RUN = "Use another --exp_name or --output_dir for a new experiment, or replace the run with --overwrite."


def check_task(fixed: dict[str, Any], task: dict[str, Any], spec: Spec, folder: RunFolder) -> None:
    for key, value in task.items():
        if fixed.get(key) != value:
            raise UsageError(
                f"The run in {folder.path} has the environment {fixed.get(key)}, not {value}. {_ANOTHER_RUN}"
            )
    difference = None
    with contextlib.suppress(UsageError):  # a lost policy file is written again
        difference = spec_of(read_policy(folder.policy)).other_meaning(spec)
    if difference:
        raise UsageError(
            f"The environment has changed since the run in {folder.path} began: {difference}. {_ANOTHER_RUN}"
        )


def check_demos(fixed: dict[str, Any], fingerprint: str | None, folder: RunFolder) -> None:
    if fixed.get("demos") != fingerprint:
        raise UsageError(
            f"The demonstrations are not those that the run in {folder.path} began with. Give --demos as it was. "
            f"{_ANOTHER_RUN}"
        )


def check_budget(fixed: dict[str, Any], config: Any, folder: RunFolder) -> None:
    if not (isinstance(fixed.get("schedule_steps"), int) and fixed["schedule_steps"] > 0 and "compiled" in fixed):
        raise UsageError(f"fixed_at_start in {folder.config} is damaged. Restore the file from a copy.")
    if config.steps > fixed["schedule_steps"] and config.is_spent_at_end:
        raise UsageError(
            f"This run cannot go past {fixed['schedule_steps']:,} steps: its learning rate decays to zero there. "
            f"Start a longer one under another --exp_name, with --init_from {folder.path} to keep its networks."
        )


def check_code(fixed: dict[str, Any], hashes: list[str], given_in_python: list[str], folder: RunFolder) -> None:
    if missing := [name for name in fixed.get("given_in_python", ()) if name not in given_in_python]:
        raise UsageError(
            f"The replay of the run in {folder.path} was given {missing[0]}= in Python, and a run folder holds no "
            "code. Continue it from the script that started it."
        )
    if fixed.get("code", hashes) != hashes:
        warn(
            f"The file that defines your method or replay wrapper has changed since the run in {folder.path} began. "
            "To train the new code from the start, add --overwrite or choose another --exp_name."
        )


def changed_versions(saved: dict[str, Any]) -> list[str]:
    """The packages that are not as they were when the run began, each with both versions."""
    first = saved["versions"] if isinstance(saved.get("versions"), dict) else {}
    return [
        f"{name} {first[name]} (now {now})" for name, now in package_versions().items() if first.get(name, now) != now
    ]


def saved_test_env(fixed: dict[str, Any]) -> str:
    name = str(fixed["test_env"])
    if name == MADE_IN_PYTHON or ":" in name:
        again = "test_env= in Python" if name == MADE_IN_PYTHON else f"--test_env {name}"
        raise UsageError(
            f"This run's test environment is your own, and a run folder never imports code. Name it again: {again}"
        )
    return name
