"""`--init_from`: begin with another run's networks and normaliser."""

import contextlib
from typing import Any

import torch

from spinup.envs.normalizer import Normalizer
from spinup.errors import UsageError, warn
from spinup.runs.checkpoints import Checkpoints
from spinup.runs.folder import RunFolder
from spinup.runs.policy_file import read_policy, spec_of
from spinup.runs.pretrained import saved_path
from spinup.runs.snapshot import weights_in
from spinup.settings import Settings

# Weights mean what they did only under the same values of these. A flag may change the second group.
_SHAPING = ("hidden_sizes", "activation", "normalize_obs", "goal_offset", "frame_stack", "cnn")
_ADJUSTABLE = ("critic_sizes", "layer_norm", "obs_clip", "obs_min_std", "preprocess", "memory_size")


def inherited_settings(config: type[Settings], algorithm: str, path: str) -> dict[str, Any]:
    """What `--init_from` puts over the preset, since the source's defaults may not be today's."""
    theirs: dict[str, Any] = {}
    with contextlib.suppress(UsageError):  # `warm_start` reports a bad source; a continued run no longer needs one
        theirs = _settings_of(path)
    settings = {name: theirs[name] for name in _SHAPING + _ADJUSTABLE if name in theirs} | {"start_steps": 0}
    if theirs and not theirs.get("fixed_at_start", {}).get("masks"):  # masks wrap the networks, and so rename weights
        settings["action_masks"] = "off"
    if theirs.get("algorithm") != algorithm:  # LayerNorm is part of one method's recipe, and not of another's
        settings.pop("layer_norm", None)
    return {name: value for name, value in settings.items() if name in config.model_fields}


def _policy_file(path: str) -> dict[str, Any] | None:
    file = saved_path(path)
    return read_policy(file) if file.is_file() and file.suffix == ".safetensors" else None


def _settings_of(path: str) -> dict[str, Any]:
    policy = _policy_file(path)
    if policy:
        return policy["about"]["config"] | {
            "algorithm": policy["about"]["algorithm"],
            "fixed_at_start": policy["about"],
        }
    return RunFolder.find(path).read_config() or {}


def _saved_states(path: str) -> list[dict[str, Any]]:
    """The run's newest state, then the policy file if one is named. That holds only what acting needs."""
    folder, policy = RunFolder.find(saved_path(path)), _policy_file(path)
    checkpoints = Checkpoints(folder.checkpoints)
    newest = [checkpoints.load(lambda state: None, warn)["agent"]] if checkpoints.states() else []
    return [*newest, policy] if policy else newest or [read_policy(folder.policy)]


def warm_start(tree: dict[str, Any], normalizer: Normalizer, config: Any) -> None:
    """Fill the weights in `tree`, the snapshot of a freshly built algorithm, and the normaliser."""
    path = config.init_from
    settings = _settings_of(path)
    for name in _SHAPING:
        mine, theirs = getattr(config, name), settings.get(name, type(config).model_fields[name].default)
        if (list(mine) if isinstance(mine, tuple) else mine) != theirs:
            raise UsageError(
                f"--init_from {path} was trained with {name} {str(theirs).replace(' ', '')}. Drop --{name}."
            )
    saved = _saved_states(path)
    source = {name: tensor for each in saved for name, tensor in weights_in(each["algorithm"])}
    if settings.get("layer_norm", False) != getattr(config, "layer_norm", False):  # the critics compute other things
        source = {name: tensor for name, tensor in source.items() if not name.startswith(("critics", "target_critics"))}
    target, encoder = dict(weights_in(tree)), saved[-1]["encoder"]
    if misfit := _misfit(source, target, len(encoder["mean"]), len(normalizer.vector_columns)):
        raise UsageError(
            f"--init_from {path} does not fit: {misfit}. Use its algorithm ({settings.get('algorithm')}) and sizes, "
            "on a task with the same spaces."
        )
    with contextlib.suppress(UsageError):  # a checkpoint alone does not hold the spaces
        theirs = spec_of(_policy_file(path) or read_policy(RunFolder.find(path).policy))
        if theirs.summary() == normalizer.spec.summary() and (difference := theirs.other_meaning(normalizer.spec)):
            warn(f"The networks from {path} will mean something else here: {difference}.")
    with torch.no_grad():
        for name in target.keys() & source.keys():
            target[name].copy_(source[name])
    normalizer.load_state_dict(encoder)
    normalizer.unfreeze()  # the new run tests its own policy
    if fresh := sorted({name.partition(".")[0] for name in target if name not in source}):
        warn(f"--init_from {path} has no weights for {', '.join(fresh)}; these start afresh.")


def _misfit(source: dict[str, Any], target: dict[str, Any], their_inputs: int, inputs: int) -> str | None:
    if their_inputs != inputs:
        return f"its networks take {their_inputs} inputs, and this run's take {inputs}"
    shared = [name for name in target if name in source]
    for name in shared:
        if source[name].shape != target[name].shape:
            return f"its {name} is {list(source[name].shape)}, and this run's is {list(target[name].shape)}"
    return None if shared else "it has none of this algorithm's networks"
