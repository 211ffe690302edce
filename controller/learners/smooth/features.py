"""How a step looks to the models.

A robot has *coordinates*: its plain readings, then its angles. Models predict their changes. Their
inputs are, in this order:

    position        the plain readings, then the angles' cosines, then their sines
    changes         of the coordinates, in the last step and the few before
    actions         this step's and the few before
    gaps            between like readings after the step, such as a position and its target
    next position   which only the reward and the endings may depend on
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from controller.learners.smooth.arrays import Floats, Rows, Singles, singles, spread
from controller.learners.smooth.compiled import Body
from controller.learners.smooth.tuning import TUNING
from firmware_protocol.description import Description, Readings

# Stands in for an open range, so that an unstable model's forecasts stay finite.
_FAR = 1e9


class Angles(NamedTuple):
    pairs: tuple[int, ...] = ()  # The first of two neighbours that are a cosine and a sine.
    wrapping: tuple[int, ...] = ()  # Sensors whose highest reading joins their lowest.


class AngleFinder:
    """Tells which sensors read angles, by how they have behaved in every step so far."""

    def __init__(self, robot: Description) -> None:
        self.low, self.high = _ranges(robot)
        continuous = np.array([not sensor.discrete for sensor in robot.sensors])
        unit = continuous & np.isclose(self.low, -1, 0.1) & np.isclose(self.high, 1, 0.1)
        self.on_circle = unit[:-1] & unit[1:]
        self.never_leapt = continuous
        self.has_wrapped = np.zeros_like(continuous)

    def observe(self, before: Floats, after: Floats) -> Angles:
        self.on_circle &= np.abs(np.hypot(after[:-1], after[1:]) - 1) < TUNING.circle_tolerance
        move, span = np.abs(after - before), self.high - self.low
        self.never_leapt &= (move < span / 4) | ((move > 3 * span / 4) & (move < span))
        self.has_wrapped |= move > 3 * span / 4
        pairs: list[int] = []
        for first in np.flatnonzero(self.on_circle).tolist():
            if first - 1 not in pairs:
                pairs.append(first)
        wrapping = np.flatnonzero(self.has_wrapped & self.never_leapt).tolist()
        return Angles(tuple(pairs), tuple(wrapping))


class Features:
    def __init__(self, robot: Description, angles: Angles) -> None:
        self.angles = angles
        self.pairs, self.wrapping = np.array(angles.pairs, int), np.array(angles.wrapping, int)
        self.low, self.high = _ranges(robot)
        turning = np.r_[self.pairs, self.pairs + 1, self.wrapping]
        self.plain = np.setdiff1d(np.arange(len(robot.sensors)), turning)
        sensors = [robot.sensors[k] for k in self.plain]
        self.spans = np.array([each.high - each.low if each.bounded else 0 for each in sensors])
        self.radians = 2 * np.pi / (self.high - self.low)[self.wrapping]
        codes = _action_codes(robot)
        self.codes = np.vstack([codes, np.zeros_like(codes[0])])  # The last is for NO_ACTION.

        turns, lags = len(self.pairs) + len(self.wrapping), TUNING.lags
        self.coordinates = len(self.plain) + turns
        now = np.zeros(len(self.plain) + 2 * turns)
        pairs, axes = combinations(range(len(sensors)), 2), np.eye(len(now))
        gaps = [axes[i] - axes[j] for i, j in pairs if sensors[i].unit == sensors[j].unit]
        self.outcome = np.vstack([*gaps[: TUNING.gaps], axes])
        changes = np.arange(1, lags + 1).repeat(self.coordinates)
        self.delay = TUNING.longest_delay if codes.shape[1] <= TUNING.short_code else lags
        actions = np.arange(self.delay + 1).repeat(codes.shape[1])
        ages = [now, changes, actions, np.zeros(len(self.outcome))]
        self.age: Floats = np.concatenate(ages, dtype=float)  # Of each input, in steps.
        blocks = np.split(np.arange(len(self.age)), np.cumsum([len(each) for each in ages[:-1]]))
        self.position, self.changes, self.actions, outcome = blocks
        self.next_position = outcome[-len(now) :].copy()
        self.next_angles = self.next_position[len(self.plain) :].copy()
        self.last_change = self.changes[: self.coordinates].copy()
        self.action = self.actions[: codes.shape[1]].copy()
        sources = np.full(len(self.age), -1)
        for history, width in (self.changes, self.coordinates), (self.actions, len(self.action)):
            sources[history[width:]] = history[:-width]
        self.body = Body(
            low=singles(self.low[self.plain]),
            high=singles(self.high[self.plain]),
            turns=turns,
            first_action=int(self.actions[0]),
            codes=singles(codes),
            sources=sources,
            outcome=singles(self.outcome),
        )

    def encode(self, rows: Rows) -> tuple[Floats, Floats]:
        """Each step's inputs, and its targets: the change of each coordinate, then the reward."""
        readings, count = rows["readings"], len(rows)
        plain = readings[..., self.plain]
        paired = np.arctan2(readings[..., self.pairs + 1], readings[..., self.pairs])
        wrapped = (readings[..., self.wrapping] - self.low[self.wrapping]) * self.radians
        angles = np.concatenate([paired, wrapped], axis=2)
        position = np.concatenate([plain[:, :2], np.cos(angles[:, :2]), np.sin(angles[:, :2])], 2)
        turned = (angles[:, :-1] - angles[:, 1:] + np.pi) % (2 * np.pi) - np.pi
        changes = np.concatenate([plain[:, :-1] - plain[:, 1:], turned], axis=2)
        actions = self.codes[rows["actions"][:, : self.delay + 1]]
        history = changes[:, 1:].reshape(count, -1), actions.reshape(count, -1)
        inputs = np.hstack([position[:, 1], *history, position[:, 0] @ self.outcome.T])
        return inputs, np.column_stack([changes[:, 0], rows["reward"]])

    def decode(self, column: Singles) -> Readings:
        """The readings at a column's next position."""
        position = column[self.next_position, 0].astype(float)
        readings, plain, pairs = np.empty(len(self.low)), len(self.plain), len(self.pairs)
        cos, sin = position[plain:].reshape(2, -1)
        readings[self.plain] = position[:plain]
        readings[self.pairs], readings[self.pairs + 1] = cos[:pairs], sin[:pairs]
        angles = np.arctan2(sin[pairs:], cos[pairs:]) % (2 * np.pi)
        readings[self.wrapping] = self.low[self.wrapping] + angles / self.radians
        return tuple(np.clip(readings, self.low, self.high).tolist())

    def scales(self, inputs: Floats, targets: Floats) -> Floats:
        """A natural unit for each input."""
        units, plain = spread(inputs), len(self.plain)
        units[self.position[plain:]] = np.sqrt(0.5)  # Of a cosine, over a whole turn.
        units[self.changes] = np.tile(spread(targets[:, :-1]), TUNING.lags)
        units[self.actions], units[self.next_position] = 1, units[self.position]
        return units


def _ranges(robot: Description) -> tuple[Floats, Floats]:
    low, high = np.array([(sensor.low, sensor.high) for sensor in robot.sensors], float).T
    return np.where(np.isinf(low), -_FAR, low), np.where(np.isinf(high), _FAR, high)


def _action_codes(robot: Description) -> Floats:
    """An action is its values where the robot gives them. Otherwise each is unlike the rest."""
    if not robot.action_values:
        return np.eye(len(robot.actions))
    values = np.array(robot.action_values, float)
    return np.asarray((values - values.mean(axis=0)) / spread(values))
