"""From the `replay` setting, a word like "her+ker" or nested objects, to storage and its wrappers."""

from dataclasses import dataclass
from typing import Any

from spinup.buffers.goal_jitter import GoalJitter
from spinup.buffers.hindsight import Hindsight
from spinup.buffers.kaleidoscope import Kaleidoscope
from spinup.buffers.loss_adjusted import LossAdjusted
from spinup.buffers.moved import Moved
from spinup.buffers.n_step import NStep
from spinup.buffers.prioritized import Prioritized
from spinup.buffers.random_shift import RandomShift
from spinup.buffers.recent_emphasis import RecentEmphasis
from spinup.buffers.relocation import Relocation
from spinup.buffers.storage import ReplayBuffer
from spinup.buffers.wrapper import Wrapper
from spinup.errors import UsageError, did_you_mean
from spinup.imports import load_class

WRAPPERS: dict[str, type[Wrapper]] = {
    cls.name: cls
    for cls in (
        Hindsight,
        Kaleidoscope,
        GoalJitter,
        Relocation,
        RandomShift,
        Moved,
        RecentEmphasis,
        NStep,
        Prioritized,
        LossAdjusted,
    )
}
_SHORTHANDS = {"uniform": [], "iter": ["her", "ker", "ger"]}


@dataclass(frozen=True)
class ReplayPlan:
    storage: ReplayBuffer
    wrappers: list[Wrapper]  # from the innermost out
    word: str

    @property
    def outermost(self) -> ReplayBuffer | Wrapper:
        return self.wrappers[-1] if self.wrappers else self.storage

    def settings(self) -> dict[str, Any]:
        """The plan as the flags that would ask for it."""
        values: dict[str, Any] = {wrapper.name: wrapper.given for wrapper in self.wrappers if wrapper.given}
        if self.storage.requested_capacity is not None:
            values["replay_size"] = self.storage.requested_capacity
        return values | {"replay": self.word}


def split_word(word: str) -> list[str]:
    """The wrappers that a word names: the built-in ones in a fixed order, then the user's. Imports nothing."""
    parts = []
    for part in map(str.strip, word.split("+")):
        if ":" not in part and part not in WRAPPERS and part not in _SHORTHANDS:
            known = [*_SHORTHANDS, *WRAPPERS]
            raise UsageError(
                f"--replay has no part {part[:40]!r}.{did_you_mean(part, known)} "
                f"Join any of {', '.join(known)} and file.py:Class with +."
            )
        parts += _SHORTHANDS.get(part, [part])
    return sorted(parts, key=lambda part: [*WRAPPERS, part].index(part))


def default_word(config: type[Any]) -> str:
    """A method's default replay as a word. Its Config may give a wrapper class instead."""
    default = config.model_fields["replay"].default
    return default if isinstance(default, str) else plan_replay(default).word


def with_default_wrappers(word: str, config: type[Any]) -> ReplayPlan | None:
    """The plan for a saved word, if the method's own default names all the user's wrappers in it."""
    built_in, default = [part for part in split_word(word) if ":" not in part], config.model_fields["replay"].default
    own = [part for part in split_word(default_word(config)) if ":" in part]
    if not own or canonical_word("+".join(built_in + own)) != canonical_word(word):
        return None
    if isinstance(default, str):
        return plan_replay("+".join(built_in + own))
    return plan_replay(default(plan_replay("+".join(built_in) or "uniform").outermost))


def canonical_word(word: str) -> str:
    """Equal for two words that name the same wrappers, wherever a user's file lies."""
    return "+".join(part.rpartition(":")[2] for part in split_word(word)) or "uniform"


def plan_replay(replay: Any) -> ReplayPlan:
    if isinstance(replay, type) and issubclass(replay, Wrapper):
        replay = replay(ReplayBuffer())
    if isinstance(replay, str):
        parts = split_word(replay)
        nested: ReplayBuffer | Wrapper = ReplayBuffer()
        for part in parts:
            nested = (WRAPPERS.get(part) or load_class(part, Wrapper))(nested)
        return _unwrap(nested, parts)
    if isinstance(replay, ReplayBuffer | Wrapper):
        return _unwrap(replay, None)
    raise UsageError(f"--replay takes names such as her+ker, or a ReplayBuffer or wrapper object, not {replay!r}.")


def _unwrap(replay: ReplayBuffer | Wrapper, parts: list[str] | None) -> ReplayPlan:
    wrappers: list[Wrapper] = []
    while isinstance(replay, Wrapper):
        if any(wrapper.name == replay.name for wrapper in wrappers):
            raise UsageError(f"The replay has {replay.name} twice; keep one.")
        wrappers.insert(0, replay)
        replay = replay.inner
    if parts is None:
        classes = [type(wrapper) for wrapper in wrappers]
        parts = [c.name if WRAPPERS.get(c.name) is c else f"{c.__module__}:{c.__name__}" for c in classes]
    return ReplayPlan(replay, wrappers, "+".join(split_word("+".join(parts or ["uniform"]))) or "uniform")
