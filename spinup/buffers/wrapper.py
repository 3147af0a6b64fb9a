"""The base of replay wrappers. Each overrides a stage of sampling; `Replay` runs the stages."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from spinup.buffers.batch import Samples
from spinup.buffers.storage import ReplayBuffer
from spinup.envs.goal_functions import GoalFunction
from spinup.envs.source import Env
from spinup.envs.spec import Spec
from spinup.envs.training import Step
from spinup.errors import UsageError
from spinup.settings import Settings, validate


@dataclass(frozen=True)
class Context:
    """What a wrapper may look at. `env` is for reading attributes, never for stepping."""

    storage: ReplayBuffer
    spec: Spec
    env: Env


@dataclass(frozen=True)
class Burst:
    """Which updates of a burst the batches now being drawn are for."""

    updates: np.ndarray  # [K], each from 0 to length - 1
    length: int
    progress: float  # of the run, from 0 to 1


@dataclass
class Goals:
    """The rows of a batch and the goal that each will be judged by."""

    ids: np.ndarray  # [M]
    weight: np.ndarray  # [M]
    desired: np.ndarray  # [M, goal width]; change it in place

    def repeat(self, times: int) -> Goals:
        """Each row `times` times in a row, which enlarges the batch."""
        return Goals(*(np.repeat(values, times, axis=0) for values in (self.ids, self.weight, self.desired)))


class Wrapper:
    """Changes one stage of sampling from the buffer or wrapper that it wraps.

    A subclass has its settings in `self.config`, the run in `self.context` and a random stream in `self.rng`.
    Its other attributes are saved in checkpoints, as an algorithm's are.
    """

    class Config(Settings):
        pass

    name: ClassVar[str]  # the prefix of its flags; by default the class name in lower case
    order: ClassVar[int] = 0  # within a stage lower runs first; equals run from the innermost out
    reward_fn: GoalFunction | None = None
    terminated_fn: GoalFunction | None = None
    config: Any
    context: Context
    rng: np.random.Generator

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def __init__(self, inner: ReplayBuffer | Wrapper, **settings: Any) -> None:
        if not isinstance(inner, ReplayBuffer | Wrapper):
            raise UsageError(f"{type(self).__name__} wraps a ReplayBuffer or another wrapper, not {inner!r}.")
        if not issubclass(self.Config, Settings):
            raise UsageError(f"{type(self).__name__}.Config must subclass spinup.buffers.Wrapper.Config.")
        self.inner = inner
        self.config = validate(self.Config, settings, f"{self.name}:")
        self.given = self.config.model_dump(exclude_unset=True)

    def __len__(self) -> int:
        return len(self.inner)

    def setup(self) -> None:
        """Called before a run starts: check `self.context`, and set all state to its beginning."""

    def added(self, step: Step) -> None:
        """Called after each step of the environments is stored."""

    def window(self, sizes: np.ndarray, burst: Burst) -> np.ndarray:
        """Stage 1: how many of the newest rows each batch may use. `sizes` [K] is the answer so far."""
        return sizes

    def draw(self, sizes: np.ndarray, batch_size: int, burst: Burst) -> tuple[np.ndarray, np.ndarray]:
        """Stage 2: row ids and importance weights, both [K, batch_size]. One wrapper at most overrides this."""
        count = self.context.storage.count
        ids = count - 1 - self.rng.integers(sizes[:, None], size=(len(sizes), batch_size))
        return ids, np.ones(ids.shape, np.float32)

    def redraw(self, ids: np.ndarray, weight: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also stage 2: replace some of the rows that were drawn, by others from the same windows."""
        return ids, weight

    def lookahead(self) -> int:
        """Stage 3: how many steps a transition may span. One wrapper at most overrides this."""
        return 1

    def relabel(self, goals: Goals) -> Goals:
        """Stage 4: choose goals. Rewards and terminations are then recomputed wherever the goal changed."""
        return goals

    def transform(self, samples: Samples) -> Samples:
        """Stage 5: change the finished transitions, before they are normalised."""
        return samples

    def feedback(self, ids: np.ndarray, priority: np.ndarray) -> None:
        """Receives the "priority" that `update` returned. Overriding this makes batches be drawn one by one."""

    def _spinup_columns(self, progress: float) -> dict[str, float]:
        """Numbers for the log, at the end of each epoch."""
        return {}

    def overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Wrapper, hook)
