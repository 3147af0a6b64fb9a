"""Settings that are newer than some run folders, with the value that such a run had in effect.

A setting needs a line here only if its default would change what an older run does.
"""

from typing import Any

from spinup.settings import Settings

_BEFORE_THE_SETTING: dict[str, Any] = {"saturation_penalty": 0.0}


def earlier_values(config: type[Settings]) -> dict[str, Any]:
    return {name: value for name, value in _BEFORE_THE_SETTING.items() if name in config.model_fields}
