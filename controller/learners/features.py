"""Feature vectors x for linear learners. Kimura calls these state analysers.

Like the learners that use them, their methods keep to the subset described in `sim.world`.
"""

import math
from typing import Literal, Protocol

from pydantic import Field

from firmware_protocol.description import Description, Readings
from firmware_protocol.settings import Settings

MAX_WEIGHTS = 20_000_000
MAX_LATTICE_UNITS = 100_000

# A lattice grows exponentially with the sensors. Past this many, `auto` takes them raw.
_MOST_LATTICE_SENSORS = 3


class Features(Protocol):
    """A vector x of `size` features. A matrix is a flat list, with a row of that size an action."""

    size: int

    def encode(self, readings: Readings) -> None:
        """Set x."""

    def dot(self, matrix: list[float], row: int) -> float:
        """matrix[row] . x"""

    def add(self, matrix: list[float], row: int, amount: float) -> None:
        """matrix[row] += amount x"""

    def squared_norm(self) -> float:
        """x . x"""


class FeatureSettings(Settings):
    features: Literal["auto", "table", "lattice", "raw"] = "auto"
    lattice_size: int = Field(3, ge=2)
    active_units: int = Field(6, ge=1)

    def features_for(self, robot: Description) -> str:
        if self.features != "auto":
            return self.features
        if robot.discrete:
            return "table"
        # With one sensor, every unit of the default lattice is active whatever it reads.
        informative = self.lattice_size ** len(robot.sensors) > self.active_units
        return "lattice" if informative and len(robot.sensors) <= _MOST_LATTICE_SENSORS else "raw"

    def objection(self, robot: Description) -> str | None:
        kind = self.features_for(robot)
        if kind == "table" and not robot.discrete:
            return "needs discrete sensors for a table; set learner.features to lattice or raw"
        if kind == "table" and math.prod(_levels(robot)) * len(robot.actions) > MAX_WEIGHTS:
            return f"would need a table of over {MAX_WEIGHTS:,} values"
        if kind == "lattice" and self.lattice_size ** len(robot.sensors) > MAX_LATTICE_UNITS:
            return (
                f"would need over {MAX_LATTICE_UNITS:,} lattice units; set learner.features to raw"
            )
        return None

    def build_features(self, robot: Description) -> Features:
        kind = self.features_for(robot)
        if kind == "lattice":
            return Lattice(robot, self.lattice_size, self.active_units)
        return OneHot(robot) if kind == "table" else Raw(robot)


def _levels(robot: Description) -> list[int]:
    return [int(sensor.high - sensor.low) + 1 for sensor in robot.sensors]


class OneHot:
    """One feature for each combination of discrete readings, so the weights are a table."""

    def __init__(self, robot: Description) -> None:
        levels = _levels(robot)
        self.lows = [float(sensor.low) for sensor in robot.sensors]
        self.strides = [float(math.prod(levels[axis + 1 :])) for axis in range(len(levels))]
        self.size = math.prod(levels)
        self.active = 0

    def encode(self, readings: Readings) -> None:
        index = 0.0
        for axis in range(len(readings)):
            index += (readings[axis] - self.lows[axis]) * self.strides[axis]
        self.active = int(index)

    def dot(self, matrix: list[float], row: int) -> float:
        return matrix[row * self.size + self.active]

    def add(self, matrix: list[float], row: int, amount: float) -> None:
        matrix[row * self.size + self.active] += amount

    def squared_norm(self) -> float:
        return 1.0


class Scale:
    """Maps each sensor's range onto [0, 1], and squashes those that have no range."""

    def __init__(self, robot: Description) -> None:
        self.lows = [sensor.low for sensor in robot.sensors]
        self.spans = [(sensor.high - sensor.low) or 1.0 for sensor in robot.sensors]

    def apply(self, axis: int, value: float) -> float:
        if self.spans[axis] == math.inf:
            return 0.5 + 0.5 * value / (1.0 + abs(value))
        return (value - self.lows[axis]) / self.spans[axis]


class Raw:
    """The readings themselves, on the paper's input range of -0.5 to 1.5, and a constant 1."""

    def __init__(self, robot: Description) -> None:
        self.scale = Scale(robot)
        self.size = len(robot.sensors) + 1
        self.x = [1.0] * self.size

    def encode(self, readings: Readings) -> None:
        for axis in range(len(readings)):
            self.x[axis] = 2.0 * self.scale.apply(axis, readings[axis]) - 0.5

    def dot(self, matrix: list[float], row: int) -> float:
        place, total = row * len(self.x), 0.0
        for value in self.x:
            total += matrix[place] * value
            place += 1
        return total

    def add(self, matrix: list[float], row: int, amount: float) -> None:
        place = row * len(self.x)
        for value in self.x:
            matrix[place] += amount * value
            place += 1

    def squared_norm(self) -> float:
        return self.dot(self.x, 0)


class Lattice:
    """Units on a regular lattice, of which the nearest few give 1. Ties go to the lowest index."""

    def __init__(self, robot: Description, side: int, active_units: int) -> None:
        self.scale = Scale(robot)
        self.ticks = [tick / (side - 1) for tick in range(side)]
        self.size: int = side ** len(robot.sensors)
        self.distances = [0.0] * self.size
        self.indices = [0] * min(active_units, self.size)  # The nearest units, nearest first.

    def encode(self, readings: Readings) -> None:
        self.measure_distances(readings)
        distances, nearest = self.distances, self.indices
        last = len(nearest) - 1
        farthest = math.inf
        for unit in range(len(distances)):
            distance = distances[unit]
            if distance < farthest:  # Insert it among the nearest so far, which stay sorted.
                place = unit if unit < last else last
                while place > 0 and distances[nearest[place - 1]] > distance:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = unit
                if unit >= last:
                    farthest = distances[nearest[last]]

    def dot(self, matrix: list[float], row: int) -> float:
        first, total = row * self.size, 0.0
        for unit in self.indices:
            total += matrix[first + unit]
        return total

    def add(self, matrix: list[float], row: int, amount: float) -> None:
        first = row * self.size
        for unit in self.indices:
            matrix[first + unit] += amount

    def squared_norm(self) -> float:
        return float(len(self.indices))

    def measure_distances(self, readings: Readings) -> None:
        """Squared distances to all units, built up an axis at a time from the last."""
        distances = self.distances
        distances[0] = 0.0
        known = 1
        for axis in range(len(readings) - 1, -1, -1):
            position = self.scale.apply(axis, readings[axis])
            for tick in range(len(self.ticks) - 1, -1, -1):
                gap = position - self.ticks[tick]
                squared, first = gap * gap, tick * known
                for unit in range(known):
                    distances[first + unit] = distances[unit] + squared
            known *= len(self.ticks)
