"""Several environments that are stepped together, in this process."""

from collections.abc import Sequence

import numpy as np

from spinup.envs.checked import CheckedEnv, Outcome


class LocalEnvs:
    def __init__(self, lanes: Sequence[CheckedEnv]) -> None:
        self.lanes = lanes

    def reset(self, lane: int, seed: int) -> np.ndarray:
        return self.lanes[lane].reset(seed)

    def step(self, actions: np.ndarray) -> list[Outcome]:
        """One step of every lane."""
        return list(map(CheckedEnv.step, self.lanes, actions, strict=True))

    def step_some(self, lanes: Sequence[int], actions: Sequence[np.ndarray]) -> list[Outcome]:
        return [self.lanes[lane].step(action) for lane, action in zip(lanes, actions, strict=True)]

    def play(self, lane: int, actions: np.ndarray) -> Outcome:
        """Many steps of one lane, stopping if its episode ends. Returns the last."""
        for action in actions:
            if (outcome := self.lanes[lane].step(action)).ended:
                break
        return outcome
