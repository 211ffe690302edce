"""The keys under `robot:`."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from firmware_protocol.description import MAX_ACTIONS, Description
from firmware_protocol.settings import Settings


def _name_list(value: Any) -> list[str]:
    """A list, or one text with commas, as in `--set robot.sensors=angle,speed`."""
    if isinstance(value, str):
        value = value.strip().removesuffix(",").split(",")
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
        raise ValueError("should be a list of names, such as [left, right]")
    names = [name.strip() for name in value]
    if not names or not all(names) or len(set(names)) < len(names):
        raise ValueError("needs names that are all different, with commas between them")
    return names


Names = Annotated[tuple[str, ...], BeforeValidator(_name_list)]


class RobotSettings(Settings):
    """What a Gymnasium task cannot say of itself. The first two also correct any robot."""

    senses_state: bool | None = None
    moves_on_grid: bool | None = None
    sensors: Names | None = None
    actions: Names | None = None
    action_levels: int | None = Field(None, ge=2, le=MAX_ACTIONS)

    def apply(self, robot: Description) -> Description:
        flags = self.model_dump(include={"senses_state", "moves_on_grid"}, exclude_none=True)
        return replace(robot, **flags)
