"""Reading a policy file, which holds its run's settings beside what acting needs."""

from pathlib import Path
from typing import Any

from spinup.errors import UsageError
from spinup.runs.archive import DamagedFile, read_archive
from spinup.runs.folder import check_format


def read_policy(file: Path) -> dict[str, Any]:
    try:
        saved = read_archive(file)
    except DamagedFile as error:
        raise UsageError(
            f"{error}. A run writes it when it is evaluated; restore it from a copy, or train on."
        ) from None
    if not isinstance(saved, dict) or "about" not in saved:
        raise UsageError(f"{file} is not a policy file. Name the run's folder, or its policy.safetensors.")
    check_format(saved["about"]["format_version"], file)
    return saved
