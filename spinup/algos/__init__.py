"""The built-in methods, one to a file."""

from spinup.algos.crossq import CrossQ
from spinup.algos.ddpg import DDPG
from spinup.algos.ppo import PPO
from spinup.algos.sac import SAC
from spinup.algos.sop import SOP
from spinup.algos.td3 import TD3
from spinup.algos.tqc import TQC
from spinup.algos.trpo import TRPO
from spinup.algos.vpg import VPG
from spinup.core.algorithm import Algorithm

ALGORITHMS: dict[str, type[Algorithm]] = {
    cls.__name__.lower(): cls for cls in (VPG, TRPO, PPO, DDPG, TD3, SAC, SOP, CrossQ, TQC)
}
