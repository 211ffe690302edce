"""Which of a robot's sensors read walls, and which its position. Only their ranges tell."""

from controller.learners.mapper.grid import DIRECTIONS, MAX_SPAN, Box, Cell, cell_at
from firmware_protocol.description import Description, Readings


class Senses:
    """Sorts a robot's readings into four wall bits and, if it senses one, a position."""

    def __init__(self, robot: Description) -> None:
        self.sensors = robot.sensors
        self.wall_sensors = [i for i, sensor in enumerate(robot.sensors) if sensor.binary]
        self.axes = [i for i, sensor in enumerate(robot.sensors) if not sensor.binary]
        spans = [int(self.sensors[i].high - self.sensors[i].low) for i in self.axes]
        self.extent = Box(0, 0, *spans) if spans else None

    def bits(self, readings: Readings) -> int:
        return sum(self._level(readings, i) << bit for bit, i in enumerate(self.wall_sensors))

    def position(self, readings: Readings) -> Cell | None:
        return cell_at(*(self._level(readings, i) for i in self.axes)) if self.axes else None

    def _level(self, readings: Readings, index: int) -> int:
        return int(readings[index] - self.sensors[index].low)


def what_is_missing(robot: Description) -> str | None:
    """Why this is not a robot that the mapper can drive, if it is not."""
    others = [sensor for sensor in robot.sensors if not sensor.binary]
    binary = len(robot.sensors) - len(others)
    if len(robot.actions) != len(DIRECTIONS):
        return f"needs four actions, a move each way, and this robot has {len(robot.actions)}"
    if binary != len(DIRECTIONS):
        return f"needs exactly four binary sensors, one for each wall, and this robot has {binary}"
    if len(others) not in (0, 2):
        return (
            "takes two position sensors or none beside the four wall sensors, "
            f"and this robot has {len(others)}"
        )
    for sensor in others:
        if not sensor.discrete or sensor.high - sensor.low > MAX_SPAN:
            return (
                f"needs a position in whole cells, over a range of at most {MAX_SPAN:,}, "
                f"and sensor {sensor.name!r} does not give one"
            )
    return None
