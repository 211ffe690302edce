"""The steps that the forest remembers, and the scale on which it compares readings."""

import numpy as np

from controller.learners.base import Transition
from controller.learners.forest.arrays import ENDED, REWARD, Floats, Indices, Singles
from controller.learners.forest.tuning import Tuning
from firmware_protocol.description import Description, Readings

# Larger numbers, and larger normalised readings, are cut to these so that squares stay finite.
LARGEST, _FARTHEST = 1e30, 1e6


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
        self.low: Floats = np.maximum(low, least - self.span)
        self.high: Floats = np.minimum(high, most + self.span)

    def points(self, readings: Floats) -> Singles:
        """Readings indexed [..., sensor], as points indexed [sensor, point]."""
        scaled = (readings.reshape(-1, len(self.span)) - self.low) / self.span
        return np.ascontiguousarray(scaled.clip(-_FARTHEST, _FARTHEST).T, dtype=np.float32)


class Memory:
    """Steps, oldest first."""

    def __init__(self, sensors: int) -> None:
        self.readings: Floats = np.zeros((0, sensors))
        self.actions: Indices = np.zeros(0, np.int64)
        self.outcomes: Floats = np.zeros((0, sensors + 2))
        self.doubted = 0  # The first so many may be from another world, and can be overruled.
        self.uncounted = 0  # The first so many no longer count as visits.

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def changes(self) -> Floats:
        """The outcomes, with the readings as changes."""
        changes = self.outcomes.copy()
        changes[:, :REWARD] -= self.readings
        return changes

    @property
    def rewards(self) -> Floats:
        return self.outcomes[:, REWARD]

    def add(self, step: Transition) -> None:
        outcome = as_array((*step.next_readings, step.reward, step.terminated))
        self.readings = np.vstack([self.readings, as_array(step.readings)])
        self.actions = np.append(self.actions, step.action)
        self.outcomes = np.vstack([self.outcomes, outcome])

    def make_room(self, span: Floats) -> None:
        """Forget the step of the older half that is most like the newest. So rare ones stay."""
        unlike = (self.actions != self.actions[-1]) | (self.outcomes != self.outcomes[-1])[:, ENDED]
        distances = self._distances(span) + _FARTHEST * unlike
        self._forget(distances[: len(self) // 2].argmin(keepdims=True))

    def overrule(self, span: Floats, within: float) -> None:
        """Forget the doubted steps of the newest one's action, from near where it began."""
        alike = (self.actions == self.actions[-1]) & (self._distances(span) < within)
        self._forget(np.flatnonzero(alike[: self.doubted]))

    def _distances(self, span: Floats) -> Floats:
        distances: Floats = np.linalg.norm((self.readings - self.readings[-1]) / span, axis=1)
        return distances

    def _forget(self, steps: Indices) -> None:
        self.readings = np.delete(self.readings, steps, axis=0)
        self.actions = np.delete(self.actions, steps)
        self.outcomes = np.delete(self.outcomes, steps, axis=0)
        self.doubted -= int(np.sum(steps < self.doubted))
        self.uncounted -= int(np.sum(steps < self.uncounted))
