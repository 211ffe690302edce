"""Estimates over seeds, and learning curves of bounded size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_POINTS = 400

_RESAMPLES = 2000
_INTERVAL = (2.5, 97.5)


class Estimate(NamedTuple):
    """A statistic with its 95% bootstrap interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}} to {self.high:{spec}}]"


class Curve(NamedTuple):
    """A line to plot, perhaps with the lower and upper edges of a band."""

    label: str
    x: Floats
    y: Floats
    band: tuple[Floats, Floats] | None = None


def estimate(values: Sequence[float], statistic: Callable[[Floats], Any] = np.mean) -> Estimate:
    """The resampling is seeded, so the same trials always give the same interval."""
    sample, rng = np.array(values, float), np.random.default_rng(0)
    resampled = [statistic(rng.choice(sample, len(sample))) for _ in range(_RESAMPLES)]
    low, high = np.percentile(resampled, _INTERVAL)
    return Estimate(float(statistic(sample)), float(low), float(high))


def by_episode(label: str, trials: Sequence[Sequence[float]]) -> Curve:
    """The median and quartiles of a value for each episode that half of the trials finished.

    Where that would be too many points, each stands for the mean of several episodes.
    """
    episodes = sorted(map(len, trials))[len(trials) // 2]
    width = 1 + max(episodes - 1, 0) // MOST_POINTS
    x = _block_means(np.arange(1.0, episodes + 1), width)
    if len(trials) == 1 or not episodes:
        return Curve(label, x, _block_means(trials[0], width))
    rows = np.full((len(trials), len(x)), np.nan)
    for row, values in zip(rows, trials, strict=True):
        means = _block_means(values[:episodes], width)
        row[: len(means)] = means
    low, median, high = np.nanpercentile(rows, (25, 50, 75), axis=0)
    return Curve(label, x, median, (low, high))


def _block_means(values: Sequence[float] | Floats, width: int) -> Floats:
    starts = np.arange(0, len(values), width)
    sums = np.add.reduceat(np.asarray(values, float), starts)
    return np.asarray(sums / np.diff(starts, append=len(values)))
