"""The keys under `robot:`."""

from dataclasses import replace

from firmware_protocol.description import Description
from firmware_protocol.settings import Settings


class RobotSettings(Settings):
    """Corrections to what the robot says of itself. Gymnasium tasks can say neither."""

    senses_state: bool | None = None
    moves_on_grid: bool | None = None

    def apply(self, robot: Description) -> Description:
        return replace(robot, **self.model_dump(exclude_none=True))
