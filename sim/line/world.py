"""A robot with five infrared sensors, which must follow a peanut-shaped loop of tape.

Lengths are in cm, from the middle of the loop. Angles are in radians, anticlockwise.
"""

import math
from typing import ClassVar, Literal

from pydantic import Field

from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from firmware_protocol.task import TaskKind
from sim.world import WorldSettings, on_wire

ACTIONS = ("forward", "left", "right")
FORWARD, LEFT, RIGHT = range(3)

MEAN_RADIUS, LOBE = 40.0, 12.0
TAPE_WIDTH = 1.9

# The sensors sit in a row ahead of the axle. The first is on the left.
SENSORS, SENSOR_PITCH, SENSORS_AHEAD = 5, 1.5, 6.0
FLOOR_READING, TAPE_READING = 0.1, 0.9
_EDGE_BLUR = 0.25

# The line is lost once no sensor is this near the middle of the tape.
_LOST_BEYOND = 1.5

_FORWARD_STRIDE, _TURNING_STRIDE, _TURN = 2.0, 1.0, 0.2
_STRIDE_NOISE, _HEADING_NOISE = 0.05, 0.02
_FORWARD_REWARD, _TURNING_REWARD, _LOST_REWARD = 1.0, 0.3, -5.0

# An episode starts on the tape, aimed at a point this much further round, give or take the noise.
_AIM_AHEAD, _AIM_NOISE = math.tau / 60, 0.05


class LineSettings(WorldSettings):
    kind: Literal["line"] = "line"
    analog: bool = True
    noise: float = Field(0.04, ge=0, le=1)
    misread: float = Field(0.01, ge=0, le=1)

    task_kind: ClassVar[TaskKind] = TaskKind.AVOID

    def describe(self) -> Description:
        sensors = tuple(
            Sensor(f"ir{number}", "continuous" if self.analog else "discrete", 0, 1)
            for number in range(SENSORS)
        )
        # One reading shows neither the heading nor the bend ahead.
        return Description("line", sensors, ACTIONS, longest_action_ms=1000, senses_state=False)

    def build(self, seed: int) -> "LineFollower":
        return LineFollower(self, seed)


class LineFollower:
    def __init__(self, settings: LineSettings, seed: int) -> None:
        self.analog = settings.analog
        self.noise = settings.noise
        self.misread = settings.misread
        self.rng = CounterRng(seed, "world")
        self.x, self.y = tape_at(0.0)
        self.heading = math.pi / 2
        self.nearest_sensor = 0.0  # Its distance from the tape, at the last reading.

    def reset(self) -> Readings:
        bearing = math.tau * self.rng.uniform()
        self.x, self.y = tape_at(bearing)
        aim_x, aim_y = tape_at(bearing + _AIM_AHEAD)
        self.heading = math.atan2(aim_y - self.y, aim_x - self.x) + _AIM_NOISE * self.rng.normal()
        return self.read()

    def step(self, action: int) -> tuple[Readings, float, bool]:
        if action == FORWARD:
            self.advance(_FORWARD_STRIDE, 0.0)
        else:
            self.advance(_TURNING_STRIDE, _TURN if action == LEFT else -_TURN)
        readings = self.read()
        lost = self.nearest_sensor > _LOST_BEYOND
        reward = _FORWARD_REWARD if action == FORWARD else _TURNING_REWARD
        return readings, on_wire(_LOST_REWARD if lost else reward), lost

    def advance(self, stride: float, turn: float) -> None:
        self.heading += turn + _HEADING_NOISE * self.rng.normal()
        stride *= 1 + _STRIDE_NOISE * self.rng.normal()
        self.x += stride * math.cos(self.heading)
        self.y += stride * math.sin(self.heading)

    def read(self) -> Readings:
        self.nearest_sensor = math.inf
        return self.sense(0), self.sense(1), self.sense(2), self.sense(3), self.sense(4)

    def sense(self, sensor: int) -> float:
        cos, sin, left = math.cos(self.heading), math.sin(self.heading), leftward(sensor)
        distance = distance_to_tape(
            self.x + SENSORS_AHEAD * cos - left * sin, self.y + SENSORS_AHEAD * sin + left * cos
        )
        self.nearest_sensor = min(self.nearest_sensor, distance)
        covered = 0.5 - 0.5 * math.tanh((distance - TAPE_WIDTH / 2) / (2 * _EDGE_BLUR))
        value = FLOOR_READING + (TAPE_READING - FLOOR_READING) * covered
        value += self.noise * self.rng.normal()
        if not self.analog:
            value = 1.0 if (value > 0.5) != (self.rng.uniform() < self.misread) else 0.0
        return on_wire(min(max(value, 0.0), 1.0))


def leftward(sensor: int) -> float:
    """How far a sensor is to the left of the middle one."""
    return (SENSORS // 2 - sensor) * SENSOR_PITCH


def tape_at(bearing: float) -> tuple[float, float]:
    radius = _radius(bearing)
    return radius * math.cos(bearing), radius * math.sin(bearing)


def distance_to_tape(x: float, y: float) -> float:
    """The gap along the radius, corrected for the tape's slant. It holds near the tape."""
    bearing, radius = math.atan2(y, x), math.hypot(x, y)
    tape_radius = _radius(bearing)
    slant = 2 * LOBE * math.sin(2 * bearing) / ((radius + tape_radius) / 2)
    return abs(radius - tape_radius) / math.sqrt(1 + slant * slant)


def _radius(bearing: float) -> float:
    return MEAN_RADIUS + LOBE * math.cos(2 * bearing)
