"""Telling a move that always fails, which a learner must try a few times, from a faulty robot."""

import math
from collections import Counter

from firmware_protocol.description import Description, Readings, Sensor

# Learners come to avoid a move within about five failures.
FREE_TRIES = 8

# Readings are cut into cells, since a noisy one never recurs. These bound their number.
_MOST_LEVELS = 64  # A discrete sensor with more is treated as continuous.
_MOST_BINS = 16  # For each continuous sensor,
_MOST_CELLS = 256  # and for all of them together.

Move = tuple[int, int]  # A hash of the cell, and the action.


class FailedMoves:
    """A move is an action from one place. Its first few failures are excused, unless it has ever
    worked, or every action has failed since the last one that worked."""

    def __init__(self, robot: Description, free_tries: int = FREE_TRIES) -> None:
        self._robot = robot
        self._free_tries = free_tries
        self._exact = [_is_exact(sensor) for sensor in robot.sensors]
        binned = max(1, self._exact.count(False))
        self._bins = min(_MOST_BINS, int(_MOST_CELLS ** (1 / binned)))
        self._failures: Counter[Move] = Counter()
        self._worked: set[Move] = set()
        self._failing_actions: set[int] = set()

    def note_success(self, readings: Readings, action: int) -> None:
        self._worked.add(self._move(readings, action))
        self._failing_actions.clear()

    def excuse(self, readings: Readings, action: int) -> bool:
        """Count a failure, and say whether it is only the price of learning."""
        move = self._move(readings, action)
        self._failures[move] += 1
        self._failing_actions.add(action)
        stuck = len(self._failing_actions) == len(self._robot.actions)
        return not stuck and move not in self._worked and self._failures[move] <= self._free_tries

    def _move(self, readings: Readings, action: int) -> Move:
        axes = zip(self._robot.sensors, self._exact, readings, strict=True)
        cell = tuple(value if exact else self._bin(sensor, value) for sensor, exact, value in axes)
        return hash(cell), action

    def _bin(self, sensor: Sensor, value: float) -> int:
        span = sensor.high - sensor.low
        share = (value - sensor.low) / span if 0 < span < math.inf else 0
        return min(max(int(share * self._bins), 0), self._bins - 1)


def _is_exact(sensor: Sensor) -> bool:
    return sensor.discrete and sensor.high - sensor.low < _MOST_LEVELS
