"""How much better one learner has forecast than another, on the steps where both had a forecast."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.learners.auto.tuning import TUNING
from controller.learners.base import Forecast, Transition
from firmware_protocol.description import Description, Readings

Floats = NDArray[np.float64]


class Score(NamedTuple):
    loss: float  # A weighted sum of the errors' logarithms, so that no one miss decides.
    noise: float  # From 0, if the readings were forecast exactly, to 1.


class Spread:
    """A running standard deviation, by Welford's method."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean, self.squares = np.zeros((2, size))

    def including(self, values: Floats) -> Floats:
        self.count += 1
        deviation = values - self.mean
        self.mean = self.mean + deviation / self.count
        self.squares = self.squares + deviation * (values - self.mean)
        return np.sqrt(self.squares / self.count)


class Evidence:
    """Arrays hold each reading, and then the reward."""

    def __init__(self, robot: Description) -> None:
        self.discrete = np.array([*(sensor.discrete for sensor in robot.sensors), False])
        self.ranges = np.array([s.high - s.low if s.bounded else 0.0 for s in robot.sensors])
        self.steps = 0
        self.readings, self.changes = Spread(len(self.ranges)), Spread(len(self.discrete))

        # By ordered pair of learners: the first one's gains, their squares, and how many.
        self.gains: dict[tuple[str, str], float] = {}
        self.squared_gains: dict[tuple[str, str], float] = {}
        self.compared: Counter[tuple[str, str]] = Counter()

        self.moves: set[tuple[Readings, int]] = set()  # Those that have changed the readings.

    def add(self, transition: Transition, forecasts: Mapping[str, Forecast]) -> None:
        self.steps += 1
        happened = np.array([*transition.next_readings, transition.reward])
        spread = self.readings.including(happened[:-1])
        change = self.changes.including(happened - [*transition.readings, 0.0])
        if transition.next_readings != transition.readings:
            self.moves.add((transition.readings, transition.action))
        if self.steps <= TUNING.warm_up:
            return
        weights = self._weights(change[:-1], spread)
        spread = np.maximum(spread, TUNING.least_spread * self.ranges)
        jumpiness = float(weights @ _share(change[:-1], TUNING.large_jump * spread) ** 2)
        credits = {("forest", "model"): 1.0, ("forest", "smooth"): jumpiness}
        scores = {
            name: self._score(each, happened, change, weights) for name, each in forecasts.items()
        }
        for pair in itertools.permutations(scores, 2):
            ours, theirs = scores[pair[0]], scores[pair[1]]
            credit = TUNING.noise_credit * (credits.get(pair, 0.0) - credits.get(pair[::-1], 0.0))
            gain = theirs.loss - ours.loss + credit * min(ours.noise, theirs.noise)
            self.gains[pair] = self.gains.get(pair, 0.0) + gain
            self.squared_gains[pair] = self.squared_gains.get(pair, 0.0) + gain**2
            self.compared[pair] += 1

    def lead(self, learner: str, over: str) -> float:
        """In standard errors. It is negative for a learner that is behind."""
        variance = TUNING.prior_variance + self.squared_gains.get((learner, over), 0.0)
        return self.gains.get((learner, over), 0.0) / math.sqrt(variance)

    def _weights(self, change: Floats, spread: Floats) -> Floats:
        """Each reading's squared correlation with its last value, so that mere noise has no say.

        A discrete reading may be a label, for which a correlation means nothing.
        """
        correlation = 1 - 2 * _share(change, 2 * spread) ** 2
        beyond_chance = np.maximum(correlation**2 - 4 / self.steps, 0)  # By two standard errors.
        weights = np.where(
            self.discrete[:-1], 1, beyond_chance * (spread > 0) + TUNING.least_weight
        )
        return weights / float(weights.sum())

    def _score(
        self, forecast: Forecast, happened: Floats, change: Floats, weights: Floats
    ) -> Score:
        expected = np.array([*forecast.readings, forecast.reward])
        misses = np.abs(np.where(self.discrete, expected.round(), expected) - happened)
        errors = _share(misses, change)
        losses = np.log(np.hypot(errors, TUNING.least_error))
        noise = min(math.sqrt(weights @ errors[:-1] ** 2) / TUNING.large_error, 1.0)
        return Score(float(weights @ losses[:-1] + TUNING.reward_weight * losses[-1]), noise)


def _share(part: Floats, whole: Floats) -> Floats:
    """At most 1. It is 0 of what has never varied, which tells no learner from another."""
    return np.fmin(part / np.where(whole > 0, whole, np.inf), 1)
