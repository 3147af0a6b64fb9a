"""Emphasising recent experience, ERE (Wang et al., 2020, arXiv:1910.02208)."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from spinup.buffers.wrapper import Burst, Wrapper
from spinup.envs.training import Step
from spinup.settings import Count, setting


class RecentEmphasis(Wrapper):
    """Update k of a burst of K draws from the newest max(capacity * eta^(1000 k / K), min_rows) rows.

    Annealed, eta moves to `eta_final` over the run. Adaptive, it is `eta` while training returns improve at
    their fastest so far, and `eta_final` once they stop improving.
    """

    class Config(Wrapper.Config):
        eta: float = setting(
            0.995, "how fast consecutive updates narrow to the newest transitions; 1 is uniform", gt=0, le=1
        )
        schedule: Literal["constant", "annealed", "adaptive"] = setting("adaptive", "how eta changes over the run")
        eta_final: float | None = setting(None, "by default 1 if annealed, and 0.999 if adaptive", gt=0, le=1)
        min_rows: Count = setting(5000, "fewest of the newest transitions that a batch is drawn from")
        period: Count = setting(5000, "adaptive: returns are averaged over periods of this many steps")
        lookback: Count = setting(100, "adaptive: improvement is measured across this many periods")
        average: Count = setting(20, "adaptive: periods averaged at each end of the look-back")

        @model_validator(mode="after")
        def _ends_differ(self) -> Self:
            if self.schedule == "adaptive" and self.average >= self.lookback:
                raise ValueError(f"--ere:average {self.average} must be less than --ere:lookback {self.lookback}.")
            return self

    name = "ere"
    config: Config

    def setup(self) -> None:
        self._open_returns = np.zeros(self.context.storage.lanes)
        self._period_returns: list[float] = []
        self._period_means: list[float] = []  # NaN for a period in which no episode ended
        self._best_improvement = 1e-5
        self._pace = 1.0  # the latest improvement as a share of the best

    def added(self, step: Step) -> None:
        if self.config.schedule != "adaptive":
            return
        self._open_returns = np.where(step.index == 0, 0, self._open_returns) + step.reward
        self._period_returns += self._open_returns[step.completed].tolist()
        while self.context.storage.count >= (len(self._period_means) + 1) * self.config.period:
            self._period_means.append(float(np.mean(self._period_returns or np.nan)))
            self._period_returns = []
            self._measure_pace()

    def _measure_pace(self) -> None:
        span, average = np.array(self._period_means[-self.config.lookback :]), self.config.average
        then, now = span[:average], span[-average:]
        if len(span) == self.config.lookback and not (np.isnan(then).all() or np.isnan(now).all()):
            improvement = float(np.nanmean(now) - np.nanmean(then))
            self._best_improvement = max(self._best_improvement, improvement)
            self._pace = max(improvement / self._best_improvement, 0.0)

    def eta(self, progress: float) -> float:
        config = self.config
        if config.schedule == "annealed":
            return config.eta + ((config.eta_final or 1.0) - config.eta) * progress
        if config.schedule == "adaptive":
            return self._pace * config.eta + (1 - self._pace) * (config.eta_final or max(0.999, config.eta))
        return config.eta

    def _spinup_columns(self, progress: float) -> dict[str, float]:
        return {} if type(self).window is not RecentEmphasis.window else {"EreEta": float(self.eta(progress))}

    def window(self, sizes: np.ndarray, burst: Burst) -> np.ndarray:
        shrunk = self.context.storage.capacity * self.eta(burst.progress) ** (1000 * burst.updates / burst.length)
        return np.minimum(sizes, np.maximum(shrunk.astype(np.int64), self.config.min_rows))
