"""Statistics over seeds. The aggregate ones follow Agarwal et al. (2021, arXiv:2108.13264)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

Interval = tuple[float, float]


def mean_interval(scores: Sequence[float]) -> Interval | None:
    """Student's 95% interval for the mean. One seed gives none."""
    if len(scores) < 2:
        return None
    half_width = stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores)
    return float(np.mean(scores) - half_width), float(np.mean(scores) + half_width)


def interquartile_mean(*scores_by_env: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of all runs, without the lowest and the highest quarter (rounded down)."""
    return stats.trim_mean(np.concatenate(scores_by_env, axis=axis), 0.25, axis=axis)


def stratified_interval(scores_by_env: Sequence[np.ndarray]) -> Interval | None:
    """A 95% percentile bootstrap interval for the interquartile mean; seeds are resampled within each environment."""
    if min(map(len, scores_by_env)) < 2:
        return None
    found = stats.bootstrap(
        scores_by_env, interquartile_mean, n_resamples=5000, method="percentile", rng=np.random.default_rng(0)
    ).confidence_interval
    return float(found.low), float(found.high)


def probability_of_improvement(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    """The chance that a run of ours beats one of theirs, a tie counting half, averaged over environments."""
    return float(
        np.mean([(np.sign(np.subtract.outer(a, b)).mean() + 1) / 2 for a, b in zip(ours, theirs, strict=True)])
    )


def first_reaching(x: np.ndarray, y: np.ndarray, threshold: float, window: int = 1) -> float:
    """The x of the first of `window` measurements in a row that average `threshold`; infinity if there are none."""
    if len(y) < window:
        return math.inf
    means = np.lib.stride_tricks.sliding_window_view(y, window).mean(-1)
    reached = np.flatnonzero(means >= threshold - 1e-9)  # (0.86 + 0.94) / 2 is just under 0.9 in floats
    return float(x[reached[0]]) if len(reached) else math.inf
