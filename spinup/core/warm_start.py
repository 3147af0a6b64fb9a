"""`--init_from`: begin with another run's networks and normaliser."""

import torch

from spinup.core.agent import Agent
from spinup.errors import UsageError, warn
from spinup.runs.archive import read_archive
from spinup.runs.checkpoints import Checkpoints
from spinup.runs.folder import RunFolder
from spinup.runs.snapshot import weights_in

_SHAPING = ("hidden_sizes", "activation", "normalize_obs", "goal_offset")


def warm_start(agent: Agent, path: str) -> None:
    folder = RunFolder.find(path)
    settings = folder.read_config() or {}
    for name in _SHAPING:
        mine, theirs = getattr(agent.config, name), settings.get(name)
        if (list(mine) if isinstance(mine, tuple) else mine) != theirs:
            raise UsageError(
                f"--init_from {path} was trained with other networks: add --{name} {str(theirs).replace(' ', '')}"
            )
    checkpoints = Checkpoints(folder.checkpoints)
    saved = checkpoints.load(lambda state: None, warn)["agent"] if checkpoints.states() else read_archive(folder.policy)
    source, target = dict(weights_in(saved["algorithm"])), dict(weights_in(agent.snapshot()["algorithm"]))
    shared = [name for name in target if name in source]
    misfits = [name for name in shared if source[name].shape != target[name].shape]
    if misfits or not shared or len(saved["encoder"]["mean"]) != agent.spec.obs_dim:
        raise UsageError(
            f"--init_from {path} does not fit: its networks ({settings.get('algorithm')} on "
            f"{settings['fixed_at_start'].get('spaces')}) differ from this run's ({agent.spec.summary()})."
        )
    with torch.no_grad():
        for name in shared:
            target[name].copy_(source[name])
    agent.encoder.load_state_dict(saved["encoder"])
    if fresh := sorted({name.partition(".")[0] for name in target if name not in source}):
        warn(f"--init_from {path} has no weights for {', '.join(fresh)}; these start afresh.")
