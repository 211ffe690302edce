"""How far the robot's moves and readings can be trusted, learned from its own record."""

from dataclasses import dataclass

from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import CERTAIN, DISPUTED, SEEN

CHANGE = 0.001  # The chance that the map is wrong where it is certain.


@dataclass
class FaultRates:
    """How often the robot has slipped and misread a wall, as far as can be told."""

    slips: int = 0
    free_pushes: int = 0
    misreadings: int = 0
    checked_readings: int = 0

    @property
    def slip(self) -> float:
        """A faultless robot is trusted, or any odd corner of a maze would pass for a slip."""
        if not self.slips and not self.misreadings:
            return TUNING.least_slip
        return (self.slips + TUNING.first_slips) / (self.free_pushes + TUNING.first_pushes)

    @property
    def slippery(self) -> bool:
        """One slip alone may have been a mistake about where the robot was."""
        return self.slips - 1 > TUNING.rare_slip * self.free_pushes

    @property
    def misreading(self) -> float:
        rate = (self.misreadings + TUNING.first_misreadings) / (
            self.checked_readings + TUNING.first_readings
        )
        return min(rate + CHANGE, TUNING.most_misreading)


class SensorModel:
    """The chances that follow from the faults. Tables go by a wall bit, then by the evidence."""

    def __init__(self, faults: FaultRates) -> None:
        self.slip, self.slippery, error = faults.slip, faults.slippery, faults.misreading
        right = {DISPUTED: error / (error + CHANGE), SEEN: 1 - error, CERTAIN: 1 - CHANGE}
        wall = {0: 0.5} | right | {-level: 1 - chance for level, chance in right.items()}
        self.reading: list[dict[int, float]] = []
        self.wall_after: list[dict[int, float]] = []
        for if_wall in (error, 1 - error):
            reading = {level: p * if_wall + (1 - p) * (1 - if_wall) for level, p in wall.items()}
            self.reading.append(reading)
            self.wall_after.append(
                {level: p * if_wall / reading[level] for level, p in wall.items()}
            )
