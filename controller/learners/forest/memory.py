"""The steps that the forest remembers, and the scale on which it compares readings."""

import numpy as np

from controller.learners.base import Transition
from controller.learners.forest.arrays import Flags, Floats, Indices, Singles
from controller.learners.forest.geometry import kernel_counts
from controller.learners.forest.trees import ENDED, REWARD
from controller.learners.forest.tuning import Tuning
from firmware_protocol.description import Description, Readings

# Larger numbers, and larger normalised readings, are cut to these so that squares stay finite.
LARGEST, FARTHEST = 1e30, 1e6


def as_array(numbers: Readings) -> Floats:
    return np.array([min(max(number, -LARGEST), LARGEST) for number in numbers], dtype=float)


class Normaliser:
    """Divides each reading by its sensor's declared range, unless far less of that is used."""

    def __init__(self, robot: Description, seen: Floats, tuning: Tuning) -> None:
        low = as_array(tuple(sensor.low for sensor in robot.sensors))
        high = as_array(tuple(sensor.high for sensor in robot.sensors))
        bounded = np.array([sensor.bounded for sensor in robot.sensors])
        least, most = seen.min(axis=0), seen.max(axis=0)
        span = (most - least) * np.where(bounded, tuning.bounded_margin, tuning.unbounded_margin)
        span = np.where(bounded & ((span == 0) | (span > high - low)), high - low, span)
        self.span: Floats = np.where(span > 1 / LARGEST, span, 1.0)
        self.origin = least
        self.low: Floats = np.maximum(low, least - self.span)
        self.high: Floats = np.minimum(high, most + self.span)

    def points(self, readings: Floats) -> Singles:
        """Readings indexed [..., sensor], as points indexed [sensor, point]."""
        scaled = (readings.reshape(-1, len(self.span)) - self.origin) / self.span
        return np.ascontiguousarray(scaled.clip(-FARTHEST, FARTHEST).T, dtype=np.float32)


class Memory:
    """Steps, oldest first."""

    def __init__(self, sensors: int, tuning: Tuning) -> None:
        self.tuning = tuning
        self.readings: Floats = np.zeros((0, sensors))
        self.actions: Indices = np.zeros(0, np.int64)
        self.outcomes: Floats = np.zeros((0, sensors + 2))
        self.doubted = 0  # The first so many may be from another world, and can be overruled.
        self.uncounted = 0  # The first so many no longer count as visits.

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def next_readings(self) -> Floats:
        return self.outcomes[:, :REWARD]

    @property
    def rewards(self) -> Floats:
        return self.outcomes[:, REWARD]

    @property
    def ended(self) -> Flags:
        return self.outcomes[:, ENDED] > 0

    def add(self, step: Transition) -> None:
        outcome = as_array((*step.next_readings, step.reward, step.terminated))
        self.readings = np.vstack([self.readings, as_array(step.readings)])
        self.actions = np.append(self.actions, step.action)
        self.outcomes = np.vstack([self.outcomes, outcome])

    def make_room(self, normaliser: Normaliser, rng: np.random.Generator) -> None:
        """When full, forget a sixteenth: old steps from crowded places. Rare ones stay."""
        size = len(self)
        if size < self.tuning.capacity:
            return
        crowd, kinds = np.zeros(size), 2 * self.actions + self.ended
        for kind in np.unique(kinds):
            alike = normaliser.points(self.readings[kinds == kind])
            crowd[kinds == kind] = kernel_counts(alike, alike, self.tuning.count_width)
        age = np.arange(size)[::-1]
        self._forget(np.argsort((crowd - 1) * age * rng.random(size))[-size // 16 :])

    def overrule(self, normaliser: Normaliser) -> None:
        """Forget the doubted steps of the newest one's action, from near where it began."""
        rivals = np.flatnonzero(self.actions[: self.doubted] == self.actions[-1])
        offsets = (self.readings[rivals] - self.readings[-1]) / normaliser.span
        self._forget(rivals[np.linalg.norm(offsets, axis=1) < self.tuning.locality])

    def _forget(self, steps: Indices) -> None:
        self.readings = np.delete(self.readings, steps, axis=0)
        self.actions = np.delete(self.actions, steps)
        self.outcomes = np.delete(self.outcomes, steps, axis=0)
        self.doubted -= int(np.sum(steps < self.doubted))
        self.uncounted -= int(np.sum(steps < self.uncounted))
