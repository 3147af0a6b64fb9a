"""What a method's class can be given: images, and action masks."""

import inspect
from typing import Any

from spinup.config.identity import AlgorithmClass
from spinup.envs.masks import offers_masks
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.errors import UsageError


def takes_masks(cls: AlgorithmClass) -> bool:
    """A parent's word does not cover a subclass with other methods than these two, since masks wrap the networks."""
    for base in cls.__mro__:
        if "takes_masks" in vars(base):
            return bool(vars(base)["takes_masks"])
        methods = {name for name, value in vars(base).items() if inspect.isfunction(value)}
        methods.discard("__annotate_func__")  # Python adds it to a class that annotates an attribute
        if methods - {"networks", "make_cnn"} and not base.__module__.startswith("spinup."):
            return False
    return False


def uses_masks(cls: AlgorithmClass, config: Any, env: Env, spec: Spec) -> bool:
    """For a new run."""
    if config.action_masks == "on" and not spec.option_counts:
        raise UsageError("--action_masks is for discrete actions. Drop it.")
    if config.action_masks == "on" and not takes_masks(cls):
        raise UsageError(
            f"{cls.__name__} does not say that it heeds action masks. If it does, set takes_masks = True in it; "
            "or use dqn or ppo."
        )
    if config.action_masks != "auto":
        return config.action_masks == "on"
    return bool(spec.option_counts) and takes_masks(cls) and offers_masks(env, may_reset=not config.real_robot)


def check_held_actions(config: Any, spec: Spec) -> None:
    if spec.masks and getattr(config, "random_action_hold", 1) > 1:
        raise UsageError("An action mask may forbid an action that is being held. Drop --random_action_hold.")


def check_images(cls: AlgorithmClass, spec: Spec) -> None:
    if spec.images and "image" not in cls.observation_kinds:
        raise UsageError(
            f"{cls.__name__} does not say that it takes images. Put spinup.nets.Encoder(spec) before its networks, "
            'and set observation_kinds = ("vector", "image") in the class. All the built-in methods take them.'
        )
