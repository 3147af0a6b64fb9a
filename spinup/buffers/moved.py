"""More of the transitions after which the achieved goal moved."""

import numpy as np

from spinup.buffers.wrapper import Wrapper
from spinup.envs.goals import goal_dims
from spinup.envs.source import env_attribute
from spinup.errors import UsageError
from spinup.settings import Fraction, Positive, setting

_FEWEST_CANDIDATES = 8192


class Moved(Wrapper):
    """Fills a share of each batch with rows after which, in their episode, the achieved goal moved.

    Most early episodes never touch the object, and hindsight pays those for doing nothing. Each direction (+x, -x,
    +y, ...) gets an equal part of the share, so a rare kind of move, such as a lift, is learned from at once.
    """

    class Config(Wrapper.Config):
        share: Fraction = setting(0.5, "largest share of a batch that is drawn from transitions before a move")
        distance: Positive | None = setting(None, "how far counts as a move; by default half the distance_threshold")

    name = "moved"
    config: Config

    def setup(self) -> None:
        spec, threshold = self.context.spec, env_attribute(self.context.env, "distance_threshold")
        if not spec.has_goals:
            raise UsageError("moved needs observations with achieved_goal and desired_goal. Drop it from --replay.")
        first = spec.slices["achieved_goal"].start
        self._goal = slice(first, first + goal_dims(self.context.env, spec))
        self._distance = self.config.distance or (threshold and float(threshold) / 2)

    def redraw(self, ids: np.ndarray, weight: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = self.context.storage.count
        candidates, has_moved = self._candidates(max(4 * ids.size, _FEWEST_CANDIDATES), int(sizes.max()))
        directions = self.rng.permutation(len(has_moved))
        slots = np.array_split(np.arange(int(self.config.share * ids.shape[1])), len(directions))
        typical_weight = weight.mean(-1, keepdims=True)
        for direction, columns in zip(directions, filter(len, slots), strict=False):
            rows = candidates[has_moved[direction]]
            firsts = rows.searchsorted(count - sizes)  # of each batch's window
            batches = np.flatnonzero(firsts < len(rows))[:, None]
            ids[batches, columns] = rows[self.rng.integers(firsts[batches], len(rows), (len(batches), len(columns)))]
            weight[batches, columns] = typical_weight[batches, 0]
        return ids, weight

    def _candidates(self, number: int, window: int) -> tuple[np.ndarray, np.ndarray]:
        """Sorted random ids [M], and whether by a random later step the goal had moved each way, [2 * dims, M]."""
        storage = self.context.storage
        ids = np.sort(self.rng.integers(storage.count - window, storage.count, number))
        later = ids + storage.lanes * self.rng.integers((storage.episode_last(ids) - ids) // storage.lanes + 1)
        before = storage.read("obs", ids, self._goal)
        change = (storage.read("next_obs", later, self._goal) - before).T
        distance = self._distance or 0.1 * float(before.std(0).max())  # with no threshold, by the goals' own spread
        return ids, np.concatenate([change > distance, change < -distance])
