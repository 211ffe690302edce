"""A body on wheels, dragged along by an arm of two servos. It earns the distance that it moves.

Lengths are in cm. Angles are in degrees, upwards: the shoulder's from the horizontal, and the
elbow's from the upper arm.
"""

import math
from typing import ClassVar, Literal

from pydantic import Field

from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from firmware_protocol.task import TaskKind
from sim.world import WorldSettings, on_wire

ACTIONS = ("shoulder_up", "shoulder_down", "elbow_out", "elbow_in")
SHOULDER_UP, SHOULDER_DOWN, ELBOW_OUT, ELBOW_IN = range(4)

SHOULDER_HEIGHT, UPPER_ARM, FOREARM = 6.0, 8.0, 7.0

# Each servo has this many evenly spaced positions between its two limits.
POSITIONS = 5
SHOULDER_LIMITS, ELBOW_LIMITS = (-20.0, 40.0), (-120.0, -30.0)

# An analog sensor reads this far past its servo's limits.
_SENSOR_MARGIN = 5.0

_PIECES_OF_A_MOVE = 8


class CrawlerSettings(WorldSettings):
    kind: Literal["crawler"] = "crawler"
    analog: bool = False
    angle_noise: float = Field(1.5, ge=0, le=90)
    reward_noise: float = Field(0.05, ge=0, le=100)
    slip: float = Field(0.05, ge=0, le=0.25)

    task_kind: ClassVar[TaskKind] = TaskKind.EARN

    def describe(self) -> Description:
        sensors = tuple(
            Sensor(name, "continuous", low - _SENSOR_MARGIN, high + _SENSOR_MARGIN, "deg")
            if self.analog
            else Sensor(name, "discrete", 0, POSITIONS - 1)
            for name, (low, high) in (("shoulder", SHOULDER_LIMITS), ("elbow", ELBOW_LIMITS))
        )
        return Description("crawler", sensors, ACTIONS, longest_action_ms=1000)

    def build(self, seed: int) -> "Crawler":
        return Crawler(self, seed)


class Crawler:
    """`swing_to` is the whole physics. `shoulder` and `elbow` are the servos' positions."""

    def __init__(self, settings: CrawlerSettings, seed: int) -> None:
        self.analog = settings.analog
        self.angle_noise = settings.angle_noise
        self.reward_noise = settings.reward_noise
        self.slip = settings.slip
        self.rng = CounterRng(seed, "world")
        self.shoulder, self.elbow = POSITIONS - 1, POSITIONS // 2
        self.shoulder_angle, self.elbow_angle = angles(self.shoulder, self.elbow)
        self.travelled = 0.0

    def reset(self) -> Readings:
        self.shoulder, self.elbow = POSITIONS - 1, POSITIONS // 2
        self.shoulder_angle, self.elbow_angle = angles(self.shoulder, self.elbow)
        self.travelled = 0.0
        return self.read()

    def step(self, action: int) -> tuple[Readings, float, bool]:
        self.shoulder, self.elbow = positions_after(self.shoulder, self.elbow, action)
        moved = self.swing_to(angles(self.shoulder, self.elbow))
        return self.read(), on_wire(moved + self.reward_noise * self.rng.normal()), False

    def swing_to(self, target: tuple[float, float]) -> float:
        """Turn the joints to these angles, and return how far that moved the body."""
        moved = drag((self.shoulder_angle, self.elbow_angle), target)
        moved *= 1 - abs(self.slip * self.rng.normal())
        self.shoulder_angle, self.elbow_angle = target
        self.travelled += moved
        return moved

    def read(self) -> Readings:
        if self.analog:
            return (
                self.measure(self.shoulder_angle, SHOULDER_LIMITS),
                self.measure(self.elbow_angle, ELBOW_LIMITS),
            )
        return float(self.shoulder), float(self.elbow)

    def measure(self, angle: float, limits: tuple[float, float]) -> float:
        angle += self.angle_noise * self.rng.normal()
        return on_wire(min(max(angle, limits[0] - _SENSOR_MARGIN), limits[1] + _SENSOR_MARGIN))


def positions_after(shoulder: int, elbow: int, action: int) -> tuple[int, int]:
    shoulder += int(action == SHOULDER_UP) - int(action == SHOULDER_DOWN)
    elbow += int(action == ELBOW_OUT) - int(action == ELBOW_IN)
    return min(max(shoulder, 0), POSITIONS - 1), min(max(elbow, 0), POSITIONS - 1)


def angles(shoulder: float, elbow: float) -> tuple[float, float]:
    """The joints' angles at these servo positions."""
    last = POSITIONS - 1
    return _between(SHOULDER_LIMITS, shoulder / last), _between(ELBOW_LIMITS, elbow / last)


def foot(shoulder_angle: float, elbow_angle: float) -> tuple[float, float]:
    """How far the foot is ahead of the shoulder, and above the floor while the body lies flat."""
    upper, fore = math.radians(shoulder_angle), math.radians(shoulder_angle + elbow_angle)
    return (
        UPPER_ARM * math.cos(upper) + FOREARM * math.cos(fore),
        SHOULDER_HEIGHT + UPPER_ARM * math.sin(upper) + FOREARM * math.sin(fore),
    )


def drag(start: tuple[float, float], end: tuple[float, float]) -> float:
    """How far a swing of the joints moves the body, if the foot holds wherever it is down."""
    moved = 0.0
    x, height = foot(start[0], start[1])
    for piece in range(1, _PIECES_OF_A_MOVE + 1):
        share = piece / _PIECES_OF_A_MOVE
        next_x, next_height = foot(
            _between((start[0], end[0]), share), _between((start[1], end[1]), share)
        )
        if height + next_height < 0:
            moved += x - next_x
        x, height = next_x, next_height
    return moved


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])
