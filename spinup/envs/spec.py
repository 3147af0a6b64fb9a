"""What an algorithm is told about its task, and the same as plain data for a policy file."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from spinup.envs.actions import DiscreteActions, MultiDiscreteActions, actions_for
from spinup.envs.masks import random_allowed
from spinup.envs.observations import ObservationLayout
from spinup.envs.rows import RowFormat
from spinup.errors import UsageError

_GOALS = ("achieved_goal", "desired_goal")


class Spec:
    """Sizes and spaces, as `build` receives them.

    `slices` names each part of the flat observation, and `images` has the shapes of those that are images. With
    discrete actions `act_dim` is 1; with continuous ones `n_actions` is 0. For MultiDiscrete and MultiBinary actions,
    `action_counts` has the number of options of each of the `act_dim` choices. If actions are masked, the
    observation's `mask_columns` hold 1 for each option that is allowed.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        goal_offset: bool = False,
        frame_stack: int = 1,
        masks: bool = False,
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.layout = ObservationLayout(observation_space)
        self.actions = actions_for(action_space)
        self.act_dim = self.actions.width
        self.discrete = self.actions.kind == "discrete"
        self.n_actions = self.actions.count if isinstance(self.actions, DiscreteActions) else 0
        self.action_counts = self.actions.counts.tolist() if isinstance(self.actions, MultiDiscreteActions) else []
        self.option_counts = [self.n_actions] if self.discrete else self.action_counts
        self.masks = masks
        self.rows = RowFormat(self.layout, frame_stack, masks * sum(self.option_counts), _GOALS * self.has_goals)
        self.slices, self.obs_dim, self.mask_columns = dict(self.rows.slices), self.rows.width, self.rows.mask
        self.images = {
            name: part.image._replace(frames=part.image.frames * frame_stack)
            for name, part in self.layout.parts.items()
            if part.image
        }
        self.goal_offset = goal_offset
        if goal_offset:
            if not self.has_goals:
                raise UsageError("--goal_offset needs observations with achieved_goal and desired_goal; drop the flag.")
            self.slices["goal_offset"] = slice(self.obs_dim, self.obs_dim + self.layout.parts["desired_goal"].width)
            self.obs_dim = self.slices["goal_offset"].stop

    @property
    def has_goals(self) -> bool:
        achieved, desired = (self.layout.parts.get(name) for name in _GOALS)
        return achieved is not None and desired is not None and achieved.shape == desired.shape and not desired.image

    def random_actions(self, rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
        """One for each flat observation, uniform over what is allowed there."""
        if not self.masks:
            return self.actions.random(rng, len(rows))
        chosen = random_allowed(rng, rows[:, self.mask_columns] > 0, self.option_counts)
        return chosen.reshape(len(rows), *self.actions.shape)

    def summary(self) -> str:
        """One line that is equal for two tasks if a policy for one fits the other."""
        parts = ", ".join(f"{name}{list(part.shape)}" for name, part in self.layout.parts.items())
        actions = (
            f"{counts} discrete" if (counts := self.n_actions or self.action_counts) else f"{self.act_dim} continuous"
        )
        return f"{parts} ({self.layout.width} inputs); {actions} actions"

    def other_meaning(self, other: Spec) -> str | None:
        """For a task with the same summary: why the same numbers would not mean the same there."""
        if self.action_space != other.action_space and (mine := _ranges(self.action_space)) != (
            theirs := _ranges(other.action_space)
        ):
            return f"the actions range over {theirs}, not {mine}"
        for name, part in self.layout.parts.items():
            mine, theirs = _ranges(part.space), _ranges(other.layout.parts[name].space)
            if part.categories is not None and mine != theirs:
                return f"{name} ranges over {theirs}, not {mine}"
        return None


def _ranges(space: Space[Any]) -> str:
    if not isinstance(space, spaces.Box):
        return str(space)
    bounds = [f"[{low:.6g}, {high:.6g}]" for low, high in zip(space.low.flat, space.high.flat, strict=True)]
    return bounds[0] if len(set(bounds)) == 1 else " ".join(bounds)


def space_to_data(space: Space[Any]) -> tuple[str, Any]:
    if isinstance(space, spaces.Dict):
        return "Dict", {key: space_to_data(inner) for key, inner in space.items()}
    if isinstance(space, spaces.Tuple):
        return "Tuple", [space_to_data(inner) for inner in space]
    if isinstance(space, spaces.Box):
        return "Box", (space.low, space.high)
    if isinstance(space, spaces.Discrete):
        return "Discrete", (int(space.n), int(space.start))
    if isinstance(space, spaces.MultiDiscrete):
        return "MultiDiscrete", (space.nvec, space.start)
    assert isinstance(space, spaces.MultiBinary)
    return "MultiBinary", space.n


def space_from_data(data: tuple[str, Any]) -> Space[Any]:
    kind, value = data
    if kind == "Dict":
        return spaces.Dict({key: space_from_data(inner) for key, inner in value.items()})
    if kind == "Tuple":
        return spaces.Tuple([space_from_data(inner) for inner in value])
    if kind == "Box":
        low, high = map(np.asarray, value)
        return spaces.Box(low, high, low.shape, low.dtype.type)
    if kind == "Discrete":
        return spaces.Discrete(value[0], start=value[1])
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(value[0], start=value[1])
    return spaces.MultiBinary(value)
