"""The steps that the forest remembers, and the scale on which it compares readings."""

import numpy as np

from controller.learners.base import Transition
from controller.learners.forest.arrays import Flags, Floats, Indices, Singles
from controller.learners.forest.geometry import crowding
from controller.learners.forest.replay import ENDED, REWARD
from firmware_protocol.description import Description, Readings

CAPACITY = 4096
FORGOTTEN_AT_ONCE = 256
CROWD_WIDTH = 0.05
OVERRULED_WITHIN = 0.15

# Larger readings and rewards are cut to this, so that their squares stay finite.
LARGEST = 1e30
FARTHEST = 1e6  # The same, for points.

# A sensor's span is its declared range, but at most this many times the range seen so far.
BOUNDED_MARGIN = 20.0
UNBOUNDED_MARGIN = 1.5

# A declared range may be only a loose bound, which would make its sensor count for too little.
# Once this many readings have filled less than this share of it, it shrinks to fit them.
SETTLED_READINGS, LOOSE_SHARE = 600, 0.7
MOST_SHRINKING = 5.0


def as_array(numbers: Readings) -> Floats:
    return np.array([min(max(number, -LARGEST), LARGEST) for number in numbers], dtype=float)


class Ruler:
    """Turns readings into points, among which 1 is the span of any one sensor."""

    def __init__(self, robot: Description, seen: Floats) -> None:
        low = as_array(tuple(sensor.low for sensor in robot.sensors))
        high = as_array(tuple(sensor.high for sensor in robot.sensors))
        bounded = np.array([sensor.bounded for sensor in robot.sensors])
        least, most = seen.min(axis=0), seen.max(axis=0)
        span = (most - least) * np.where(bounded, BOUNDED_MARGIN, UNBOUNDED_MARGIN)
        span = np.where(bounded & ((span == 0) | (span > high - low)), high - low, span)
        loose = bounded & (most - least < LOOSE_SHARE * span) & (len(seen) >= SETTLED_READINGS)
        span = np.where(loose, np.maximum(most - least, span / MOST_SHRINKING), span)
        self.span: Floats = np.where(span > 1 / LARGEST, span, 1.0)
        self.scale = 1 / self.span
        self.origin = least
        self.low: Floats = np.maximum(low, least - self.span)
        self.high: Floats = np.minimum(high, most + self.span)

    def points(self, readings: Floats) -> Singles:
        """Readings indexed [..., sensor], as a cloud indexed [sensor, point]."""
        scaled = (readings.reshape(-1, len(self.span)) - self.origin) * self.scale
        return np.ascontiguousarray(scaled.clip(-FARTHEST, FARTHEST).T, dtype=np.float32)


class Memory:
    """Steps, oldest first.

    The first `doubted` may have come from a different world, and give way when contradicted.
    The first `stale` no longer make a place familiar, so it is explored again.
    """

    def __init__(self, sensors: int) -> None:
        self._readings = np.zeros((CAPACITY, sensors))
        self._actions = np.zeros(CAPACITY, np.int64)
        self._outcomes = np.zeros((CAPACITY, sensors + 2))
        self.size = 0
        self.doubted = 0
        self.stale = 0

    @property
    def readings(self) -> Floats:
        return self._readings[: self.size]

    @property
    def actions(self) -> Indices:
        return self._actions[: self.size]

    @property
    def outcomes(self) -> Floats:
        return self._outcomes[: self.size]

    @property
    def landings(self) -> Floats:
        return self.outcomes[:, :REWARD]

    @property
    def rewards(self) -> Floats:
        return self.outcomes[:, REWARD]

    @property
    def ended(self) -> Flags:
        return self.outcomes[:, ENDED] > 0

    @property
    def running_rewards(self) -> Floats:
        """Those of the steps that did not end the task."""
        return self.rewards[~self.ended]

    def add(self, step: Transition) -> None:
        self._readings[self.size] = as_array(step.readings)
        self._actions[self.size] = step.action
        self._outcomes[self.size] = as_array((*step.next_readings, step.reward, step.terminated))
        self.size += 1

    def make_room(self, ruler: Ruler, rng: np.random.Generator) -> None:
        """When full, forget old steps from crowded places. Rare ones stay, however old."""
        if self.size < CAPACITY:
            return
        crowd = np.zeros(self.size)
        kinds = 2 * self.actions + self.ended
        for kind in np.unique(kinds):
            alike = ruler.points(self.readings[kinds == kind])
            crowd[kinds == kind] = crowding(alike, alike, CROWD_WIDTH)
        age = np.arange(self.size)[::-1]
        self._forget(np.argsort((crowd - 1) * age * rng.random(self.size))[-FORGOTTEN_AT_ONCE:])

    def overrule(self, ruler: Ruler) -> None:
        """Forget the doubted steps of the newest one's action, from near where it began."""
        rivals = np.flatnonzero(self.actions[: self.doubted] == self.actions[-1])
        gaps = np.linalg.norm((self.readings[rivals] - self.readings[-1]) * ruler.scale, axis=1)
        self._forget(rivals[gaps < OVERRULED_WITHIN])

    def _forget(self, steps: Indices) -> None:
        kept = np.delete(np.arange(self.size), steps)
        for column in (self._readings, self._actions, self._outcomes):
            column[: len(kept)] = column[kept]
        self.size = len(kept)
        self.doubted -= int(np.sum(steps < self.doubted))
        self.stale -= int(np.sum(steps < self.stale))
