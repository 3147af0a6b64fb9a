"""A finished run as one small JSON file that can be committed: its curve, settings and provenance."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from spinup.errors import UsageError
from spinup.runs.files import read_json_object, write_atomically

RESULT_SUFFIX = ".result.json"
RESULT_VERSION = 1
CURVE_COLUMNS = (
    "TotalEnvInteracts", "TotalUpdates", "Time", "AverageEpRet", "AverageTestEpRet", "SuccessRate", "TestSuccessRate",
    "EreEta",
)  # fmt: skip


class Result(BaseModel):
    format_version: int = RESULT_VERSION
    run_name: str
    method: str
    env: str
    seed: int
    algorithm: str
    revision: str
    settings: dict[str, Any]
    versions: dict[str, str]
    hardware: dict[str, str]
    commit: str | None
    wall_seconds: float
    curve: dict[str, list[int | float | None]]

    @model_validator(mode="after")
    def _columns_line_up(self) -> Self:
        if len({len(values) for values in self.curve.values()}) > 1:
            raise ValueError("the curve's columns differ in length")
        return self

    @classmethod
    def read(cls, path: Path) -> Result:
        content = read_json_object(path)
        if content.get("format_version") != RESULT_VERSION:
            raise UsageError(
                f"{path} has format_version {content.get('format_version')}, not {RESULT_VERSION}. Upgrade spinup."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(
                f"{path} is not a whole result ({problem['loc']}: {problem['msg']}). Delete it, and sweep again."
            ) from None

    def identity(self) -> dict[str, Any]:
        """What a sweep's job.json holds for the same run."""
        return self.model_dump(include={"algorithm", "revision", "settings"})

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json() + "\n")

    # The reading side of a log's Table.

    @property
    def columns(self) -> list[str]:
        return list(self.curve)

    def find(self, name: str) -> str | None:
        return name if name in self.curve else None

    def numbers(self, column: str) -> np.ndarray:
        return np.array(self.curve[column], float)
