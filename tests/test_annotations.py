"""Python reads an annotation only when asked to, so it may name what only a type checker imports."""

import importlib
import inspect
import pkgutil
from typing import TYPE_CHECKING

import toys
from helpers import RolloutRecorder, tiny

import spinup

if TYPE_CHECKING:
    from decimal import Decimal as NotImported


def test_a_factory_with_such_an_annotation_learns_its_index():
    def make(env_index) -> NotImported:
        return toys.Counter(name=env_index)

    algorithm = tiny(RolloutRecorder, make, num_envs=2)
    algorithm.learn()
    assert algorithm.seen("obs")[0, :, 0].tolist() == [0, 1]


def test_a_hook_with_such_an_annotation_is_called():
    steps = []

    class Own(spinup.VPG):
        def end_step(self, step: NotImported):
            steps.append(step)

    tiny(Own).learn()
    assert len(steps) == 200


def test_a_config_with_such_an_annotation_in_a_mixin_is_read():
    class Mixin:
        _cache: NotImported

    class Own(spinup.VPG):
        class Config(Mixin, spinup.VPG.Config):
            frame_stack: int = 3

    assert tiny(Own, toys.Counter)._spinup.plan.spec.obs_dim == 3  # unstacked, as the name is the class's own


def test_annotating_an_attribute_does_not_cost_a_subclass_its_masks():
    class Own(spinup.DQN):
        config: spinup.DQN.Config

    sizes = [tiny(cls, "Gate-v0")._spinup.plan.spec.obs_dim for cls in (Own, spinup.DQN)]
    assert sizes[0] == sizes[1] > 2  # two observations, and the mask


def test_every_signature_in_the_package_can_be_read():
    unreadable = []
    for found in pkgutil.walk_packages(spinup.__path__, "spinup."):
        if found.name.endswith("__main__"):
            continue
        members = list(vars(importlib.import_module(found.name)).values())
        members += [method for cls in members if inspect.isclass(cls) for method in vars(cls).values()]
        for function in filter(inspect.isfunction, members):
            try:
                if (function.__module__ or "").startswith("spinup."):
                    inspect.signature(function)
            except NameError, TypeError:
                unreadable.append(f"{function.__module__}.{function.__qualname__}")
    assert unreadable == []
