"""A run's algorithm and environment, found without running any code that its folder names."""

from typing import Any

from spinup.algos import ALGORITHMS, find_algorithm
from spinup.config.identity import algorithm_id, short_name
from spinup.core.algorithm import Algorithm
from spinup.errors import UsageError


def saved_algorithm(identifier: str, named: str | type[Algorithm] | None) -> type[Algorithm]:
    name = short_name(identifier)
    if named is not None:
        cls = find_algorithm(named)
        if name.lower() not in (cls.__name__.lower(), algorithm_id(cls)):
            raise UsageError(f"This run was trained with {name}, not {cls.__name__}. Name that class.")
        return cls
    if "+" in name:
        module = name.partition("+")[2]
        raise UsageError(
            f"This run has its own actor_critic, and a run folder never imports code. Name it again: "
            f"actor_critic={module} in load_policy_and_env, or --actor_critic FILE.py:{module} for test_policy."
        )
    if identifier not in ALGORITHMS:
        raise UsageError(
            f"This run was trained with the class {name}, and a run folder never imports code. "
            f"Name it again: --algo FILE.py:{name} on the command line, or algorithm={name} in Python."
        )
    return ALGORITHMS[identifier]


def saved_env(settings: dict[str, Any], named: Any) -> Any:
    if named is not None:
        return named
    env_id = settings.get("env")
    if not isinstance(env_id, str):
        raise UsageError(
            "This run's environment was made in Python. Name it again: --env module:Id-v0 or file.py:function, "
            "or env= in Python."
        )
    if ":" in env_id:
        raise UsageError(
            f"This run's environment is your own code, and a run folder never imports code. "
            f"Name it again: --env {env_id}"
        )
    return env_id
