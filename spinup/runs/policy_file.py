"""A policy file, which holds its run's settings beside what acting needs."""

from pathlib import Path
from typing import Any

from spinup.envs.spec import Spec, space_from_data, space_to_data
from spinup.errors import UsageError
from spinup.runs.archive import DamagedFile, read_archive, write_archive
from spinup.runs.folder import check_format

_POLICY_FORMAT = 1  # the oldest folder format whose readers open it


def write_policy(file: Path, about: dict[str, Any], spec: Spec, state: dict[str, Any]) -> None:
    spaces = {name: space_to_data(getattr(spec, name)) for name in ("observation_space", "action_space")}
    rows = {"frame_stack": spec.rows.frames, "masks": spec.masks}
    write_archive(file, {"about": {"format_version": _POLICY_FORMAT, **about, **spaces, **rows}, **state})


def read_policy(file: Path) -> dict[str, Any]:
    try:
        saved = read_archive(file)
    except DamagedFile as error:
        raise UsageError(f"{error}. `resume RUN` writes the latest policy again; or restore it from a copy.") from None
    if not isinstance(saved, dict) or "about" not in saved:
        raise UsageError(f"{file} is not a policy file. Name the run's folder, or its policy.safetensors.")
    check_format(saved["about"]["format_version"], file)
    return saved


def spec_of(saved: dict[str, Any], goal_offset: bool = False) -> Spec:
    spaces = (space_from_data(saved["about"][name]) for name in ("observation_space", "action_space"))
    return Spec(
        next(spaces),
        next(spaces),
        goal_offset,
        saved["about"].get("frame_stack", 1),
        saved["about"].get("masks", False),
    )
