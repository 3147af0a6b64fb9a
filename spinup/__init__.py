"""A PyTorch reinforcement-learning zoo with one training loop."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spinup import buffers as buffers
    from spinup import nets as nets
    from spinup.algos.actor_critic import ActorCritic as ActorCritic
    from spinup.algos.crossq import CrossQ as CrossQ
    from spinup.algos.ddpg import DDPG as DDPG
    from spinup.algos.dqn import DQN as DQN
    from spinup.algos.policy_gradient import PolicyGradient as PolicyGradient
    from spinup.algos.ppo import PPO as PPO
    from spinup.algos.recurrent_ppo import RecurrentPPO as RecurrentPPO
    from spinup.algos.sac import SAC as SAC
    from spinup.algos.sop import SOP as SOP
    from spinup.algos.td3 import TD3 as TD3
    from spinup.algos.td7 import TD7 as TD7
    from spinup.algos.tqc import TQC as TQC
    from spinup.algos.trpo import TRPO as TRPO
    from spinup.algos.vpg import VPG as VPG
    from spinup.buffers import Batch as Batch
    from spinup.buffers import gae as gae
    from spinup.core.algorithm import Algorithm as Algorithm
    from spinup.core.algorithm import OffPolicy as OffPolicy
    from spinup.core.algorithm import OnPolicy as OnPolicy
    from spinup.core.algorithm import clock as clock
    from spinup.deploy.policy import load_policy as load_policy
    from spinup.deploy.recording import record as record
    from spinup.envs.spec import Spec as Spec
    from spinup.envs.symmetry import Mirror as Mirror
    from spinup.envs.symmetry import Symmetry as Symmetry
    from spinup.envs.symmetry_check import check_symmetry as check_symmetry
    from spinup.errors import SpinupError as SpinupError
    from spinup.errors import SpinupWarning as SpinupWarning
    from spinup.errors import StopTraining as StopTraining
    from spinup.errors import TrainingError as TrainingError
    from spinup.errors import UsageError as UsageError
    from spinup.fast.adam import Adam as Adam
    from spinup.fast.compile import compiled as compiled
    from spinup.settings import setting as setting
    from spinup.utils.algorithms import ddpg_pytorch as ddpg_pytorch
    from spinup.utils.algorithms import ppo_pytorch as ppo_pytorch
    from spinup.utils.algorithms import sac_pytorch as sac_pytorch
    from spinup.utils.algorithms import td3_pytorch as td3_pytorch
    from spinup.utils.algorithms import trpo_pytorch as trpo_pytorch
    from spinup.utils.algorithms import vpg_pytorch as vpg_pytorch
    from spinup.utils.logx import EpochLogger as EpochLogger
    from spinup.utils.logx import Logger as Logger

# Imported at first use, so that `--help` and `plot` do not wait for PyTorch.
_EXPORTS = {
    "algos": ("VPG", "TRPO", "PPO", "RecurrentPPO", "DDPG", "TD3", "SAC", "SOP", "CrossQ", "TQC", "TD7", "DQN"),
    "algos.actor_critic": ("ActorCritic",),
    "algos.policy_gradient": ("PolicyGradient",),
    "buffers": ("Batch", "gae"),
    "core.algorithm": ("Algorithm", "OffPolicy", "OnPolicy", "clock"),
    "deploy.policy": ("load_policy",),
    "deploy.recording": ("record",),
    "envs.spec": ("Spec",),
    "envs.symmetry": ("Mirror", "Symmetry"),
    "envs.symmetry_check": ("check_symmetry",),
    "errors": ("SpinupError", "SpinupWarning", "StopTraining", "TrainingError", "UsageError"),
    "fast.adam": ("Adam",),
    "fast.compile": ("compiled",),
    "settings": ("setting",),
    "utils.algorithms": ("vpg_pytorch", "trpo_pytorch", "ppo_pytorch", "ddpg_pytorch", "td3_pytorch", "sac_pytorch"),
    "utils.logx": ("EpochLogger", "Logger"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("buffers", "nets", "settings", "utils"):
        return importlib.import_module(f"spinup.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'spinup' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"spinup.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "buffers", "nets"]
