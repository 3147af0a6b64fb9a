"""The base of every group of settings, and the ranges that settings share. The ranges and `setting` are public."""

import json
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from spinup.errors import BadSetting, did_you_mean, shown
from spinup.other_names import our_way_to_say

_LARGEST = 10**12


def listed(value: Any) -> list[Any]:
    """A list, one item, or the text "[a,b]", as the command line gives it."""
    if isinstance(value, str):
        return [item.strip(" '\"") for item in value.strip("[]() ").split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(listed), Field(max_length=100)]
Count = Annotated[int, Field(ge=1, le=_LARGEST)]
CountOrZero = Annotated[int, Field(ge=0, le=_LARGEST)]
Repeats = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0, le=_LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=_LARGEST)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Polyak = Annotated[float, Field(ge=0, lt=1)]
UpdatesPerStep = Annotated[float, Field(ge=1e-4, le=1000)]
LearningRate = Annotated[float, Field(gt=0, le=10)]
Episodes = Annotated[int, Field(ge=0, le=100_000)]
BatchSize = Annotated[int, Field(ge=1, le=2**20)]
Width = Annotated[int, Field(ge=1, le=65_536)]
Widths = Annotated[tuple[Width, ...], Field(max_length=64)]
Twin = Annotated[
    Literal["min", "mean"],
    Field(description="how two critics combine; min guards against overestimates, mean explores more"),
]


def setting(default: Any, description: str, **limits: Any) -> Any:
    """A field with its default, its line in `--help`, and optionally a range (`ge=0`, `lt=1`)."""
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """Validated, read-only settings. Each field is a keyword argument and a flag."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=(), defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_bool_for_number(cls, value: Any, info: ValidationInfo) -> Any:
        # A flag without a value means true, which would otherwise pass as the number 1.
        if isinstance(value, bool) and not accepts(cls.model_fields[str(info.field_name)].annotation, bool):
            raise ValueError("needs a value, not true or false")
        return value


def accepts(annotation: Any, kind: type) -> bool:
    """Whether a field of this type takes values of `kind` as they are."""
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return accepts(args[0], kind)
    if origin is typing.Union:
        return any(accepts(arg, kind) for arg in args)
    if origin is typing.Literal:
        return any(type(arg) is kind for arg in args)
    return (origin or annotation) is kind or annotation is Any


def validate[S: Settings](cls: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Make `cls` from `values`, or raise one readable `BadSetting`."""
    for name in values:
        if name not in cls.model_fields:
            hint = (
                our_way_to_say(str(name), cls.model_fields)
                or did_you_mean(str(name), cls.model_fields, f"--{prefix}")
                or " See --help."
            )
            raise BadSetting(f"There is no setting --{prefix}{name}.{hint}")
    try:
        return cls(**values)
    except ValidationError as failure:
        first = failure.errors()[0]
        if not first["loc"]:
            raise BadSetting(first["msg"].removeprefix("Value error, ")) from None
        name = str(first["loc"][0])
        if first["type"] == "missing" and name not in values:
            raise BadSetting(f"--{prefix}{name} has no default: give it a value.") from None
        # A union reports once for each of its members.
        reasons = [e["msg"].removeprefix("Value error, ") for e in failure.errors() if e["loc"][:1] == (name,)]
        reason = ", or ".join(dict.fromkeys(text.replace("Input should", "should") for text in reasons[:3]))
        raise BadSetting(f"--{prefix}{name} {shown(values.get(name))}: {reason.rstrip('.')}.") from None


def as_data(settings: Settings) -> dict[str, Any]:
    """The settings as config.json holds them."""
    return json.loads(json.dumps(settings.model_dump(mode="json", fallback=repr)))
