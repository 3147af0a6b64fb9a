"""Registers MinAtar's games. MinAtar is under the GPL, so only the benchmarks use it: pip install minatar"""

import minatar.gym

minatar.gym.register_envs()
