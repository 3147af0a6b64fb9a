"""What a study searches: a range or a list of choices for each setting."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, StrictFloat, StrictInt, model_validator


class Range(BaseModel):
    """Of whole numbers, if both ends are whole."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    low: StrictInt | StrictFloat
    high: StrictInt | StrictFloat
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 with log = true")
        return self


Space = dict[str, Range | list[Any]]

_RATE, _NOISE = Range(low=3e-5, high=3e-3, log=True), Range(low=0.03, high=0.5, log=True)
# A method gets the entries of the classes that it extends, as far as it has those settings.
_DEFAULTS: dict[str, Space] = {
    "Algorithm": {"gamma": [0.9, 0.95, 0.98, 0.99, 0.995], "lr": _RATE, "pi_lr": _RATE},
    "OffPolicy": {
        "batch_size": [64, 128, 256],
        "polyak": [0.95, 0.98, 0.99, 0.995],
        "q_lr": _RATE,
        "act_noise": _NOISE,
    },
    "SAC": {"initial_alpha": Range(low=0.01, high=1.0, log=True)},
    "DQN": {
        "final_epsilon": Range(low=0.005, high=0.2, log=True),
        "exploration_fraction": Range(low=0.02, high=0.5, log=True),
    },
    "PolicyGradient": {"vf_lr": _RATE, "lam": [0.8, 0.9, 0.95, 0.98], "steps_per_epoch": [512, 1024, 2048, 4096]},
    "VPG": {"pi_lr": Range(low=3e-4, high=3e-2, log=True)},
    "TRPO": {"delta": Range(low=1e-3, high=0.1, log=True)},
    "PPO": {"clip_ratio": [0.1, 0.2, 0.3], "minibatch_size": [64, 128, 256]},
}
_UNUSED = {"CrossQ": "polyak", "TD7": "polyak"}


def default_space(cls: type[Any]) -> Space:
    lineage = [base.__name__ for base in reversed(cls.__mro__) if base.__module__.startswith("spinup.")]
    space = {name: values for base in lineage for name, values in _DEFAULTS.get(base, {}).items()}
    usable = cls.Config.model_fields.keys() - set(map(_UNUSED.get, lineage))
    return {name: values for name, values in space.items() if name in usable}


def extremes(values: Range | list[Any]) -> list[Any]:
    return [values.low, values.high] if isinstance(values, Range) else values


def distributions(space: Space) -> dict[str, Any]:
    """For Optuna, whose choices cannot be lists, and so are JSON texts."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def convert(values: Range | list[Any]) -> Any:
        if not isinstance(values, Range):
            return CategoricalDistribution([json.dumps(value) for value in values])
        if isinstance(values.low, int) and isinstance(values.high, int):
            return IntDistribution(values.low, values.high, log=values.log)
        return FloatDistribution(values.low, values.high, log=values.log)

    return {name: convert(values) for name, values in space.items()}


def settings_from(params: dict[str, Any]) -> dict[str, Any]:
    """Optuna's values as settings. Three digits are all that a search can tell apart."""
    return {
        name: json.loads(value) if isinstance(value, str) else value if isinstance(value, int) else _rounded(value)
        for name, value in params.items()
    }


def _rounded(value: float) -> float:
    """Near 1, as for a discount, it is the distance from 1 that counts."""
    return round(1 - float(f"{1 - value:.3g}"), 12) if 0.9 < value < 1 else float(f"{value:.3g}")
