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


class Moments:
    """A running standard deviation, by Welford's method."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean, self.squares, self.spread = np.zeros((3, size))

    def add(self, values: Floats) -> None:
        self.count += 1
        deviation = values - self.mean
        self.mean = self.mean + deviation / self.count
        self.squares = self.squares + deviation * (values - self.mean)
        self.spread = np.sqrt(self.squares / self.count)


class Evidence:
    """Arrays hold each reading, and then the reward."""

    def __init__(self, robot: Description) -> None:
        self.discrete = np.array([*(sensor.discrete for sensor in robot.sensors), False])
        self.ranges = np.array([s.high - s.low if s.bounded else 0.0 for s in robot.sensors])
        self.steps = 0
        self.readings, self.changes = Moments(len(self.ranges)), Moments(len(self.discrete))

        # By ordered pair of learners: the first one's gains, their squares, and how many.
        self.gains: dict[tuple[str, str], float] = {}
        self.squared_gains: dict[tuple[str, str], float] = {}
        self.compared: Counter[tuple[str, str]] = Counter()

        self.moves: set[tuple[Readings, int]] = set()  # Those that have changed the readings.
        self.checked = 0  # Forecasts by `model`, since the reward first varied.
        self.worst_misses = np.zeros(len(self.discrete))  # Of all its forecasts.

    @property
    def repeatable(self) -> bool:
        """Whether an action has always done the same, from the same readings."""
        return bool(_share(self.worst_misses, self.changes.spread).max() < TUNING.large_error)

    def add(self, transition: Transition, forecasts: Mapping[str, Forecast]) -> None:
        self.steps += 1
        happened = np.array([*transition.next_readings, transition.reward])
        self.readings.add(happened[:-1])
        self.changes.add(happened - [*transition.readings, 0.0])
        misses = {name: self._misses(each, happened) for name, each in forecasts.items()}
        if transition.next_readings != transition.readings:
            self.moves.add((transition.readings, transition.action))
        if "model" in misses:
            self.checked += bool(self.changes.spread[-1])
            self.worst_misses = np.maximum(self.worst_misses, misses["model"])
        if self.steps > TUNING.warm_up:
            self._compare(misses)

    def lead(self, learner: str, over: str) -> float:
        """In standard errors. It is negative for a learner that is behind."""
        variance = TUNING.prior_variance + self.squared_gains.get((learner, over), 0.0)
        return self.gains.get((learner, over), 0.0) / math.sqrt(variance)

    def _misses(self, forecast: Forecast, happened: Floats) -> Floats:
        expected = np.array([*forecast.readings, forecast.reward])
        return np.abs(np.where(self.discrete, expected.round(), expected) - happened)

    def _compare(self, misses: Mapping[str, Floats]) -> None:
        weights = self._weights()
        spread = np.maximum(self.readings.spread, TUNING.least_spread * self.ranges)
        jumps = _share(self.changes.spread[:-1], TUNING.large_jump * spread)
        credits = {("forest", "model"): 1.0, ("forest", "smooth"): float(weights @ jumps**2)}
        scores = {name: self._score(each, weights) for name, each in misses.items()}
        for pair in itertools.permutations(scores, 2):
            ours, theirs = scores[pair[0]], scores[pair[1]]
            credit = TUNING.noise_credit * (credits.get(pair, 0.0) - credits.get(pair[::-1], 0.0))
            gain = theirs.loss - ours.loss + credit * min(ours.noise, theirs.noise)
            self.gains[pair] = self.gains.get(pair, 0.0) + gain
            self.squared_gains[pair] = self.squared_gains.get(pair, 0.0) + gain**2
            self.compared[pair] += 1

    def _weights(self) -> Floats:
        """Each reading's squared correlation with its last value, so that mere noise has no say.

        A discrete reading may be a label, for which a correlation means nothing.
        """
        spread = self.readings.spread
        correlation = (1 - 2 * _share(self.changes.spread[:-1], 2 * spread) ** 2) * (spread > 0)
        beyond_chance = np.maximum(correlation**2 - 4 / self.steps, 0)  # By two standard errors.
        weights = np.where(self.discrete[:-1], 1, beyond_chance + TUNING.least_weight)
        return weights / float(weights.sum())

    def _score(self, misses: Floats, weights: Floats) -> Score:
        errors = _share(misses, self.changes.spread)
        losses = np.log(np.hypot(errors, TUNING.least_error))
        noise = min(math.sqrt(weights @ errors[:-1] ** 2) / TUNING.large_error, 1.0)
        return Score(float(weights @ losses[:-1] + TUNING.reward_weight * losses[-1]), noise)


def _share(part: Floats, whole: Floats) -> Floats:
    """At most 1. It is 0 of what has never varied, which tells no learner from another."""
    return np.fmin(part / np.where(whole > 0, whole, np.inf), 1)
