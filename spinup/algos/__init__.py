"""The built-in methods, one to a file."""

from spinup.algos.crossq import CrossQ
from spinup.algos.ddpg import DDPG
from spinup.algos.dqn import DQN
from spinup.algos.ppo import PPO
from spinup.algos.recurrent_ppo import RecurrentPPO
from spinup.algos.sac import SAC
from spinup.algos.sop import SOP
from spinup.algos.td3 import TD3
from spinup.algos.td7 import TD7
from spinup.algos.tqc import TQC
from spinup.algos.trpo import TRPO
from spinup.algos.vpg import VPG
from spinup.config.identity import algorithm_id
from spinup.core.algorithm import Algorithm
from spinup.errors import UsageError, did_you_mean
from spinup.imports import load_class

ALGORITHMS: dict[str, type[Algorithm]] = {
    algorithm_id(cls): cls for cls in (VPG, TRPO, PPO, RecurrentPPO, DDPG, TD3, SAC, SOP, CrossQ, TQC, TD7, DQN)
}


def find_algorithm(name: str | type[Algorithm]) -> type[Algorithm]:
    """A class from what the user typed: a built-in name, `file.py:Class` or `package.module:Class`."""
    if isinstance(name, type) and issubclass(name, Algorithm):
        cls = name
    elif ":" in str(name):
        cls = load_class(str(name), Algorithm)  # type: ignore[type-abstract]
    else:
        plain = str(name).lower().removesuffix("_pytorch")
        plain = "sop" if plain in ("sop_ere", "sop+ere") else plain
        if plain not in ALGORITHMS:
            raise UsageError(f"There is no algorithm {str(name)[:60]!r}.{did_you_mean(plain, ALGORITHMS)}")
        cls = ALGORITHMS[plain]
    if cls.__abstractmethods__:
        raise UsageError(f"{cls.__name__} must define {', '.join(sorted(cls.__abstractmethods__))}.")
    return cls
