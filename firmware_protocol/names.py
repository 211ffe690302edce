"""What the names of sensors and actions say: that none was given, or an action's values.

The wire carries only a name for each action, so the name holds its values: `left=[-2]`, or
`[-2]` alone for an action with no other name.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from firmware_protocol.description import MAX_TEXT_BYTES, Description
from firmware_protocol.errors import BadInput

_WITH_VALUES = re.compile(r"(?:(?P<name>.+)=)?\[(?P<values>[^][]+)\]")


def unnamed_sensor(index: int) -> str:
    return f"s{index}"


def names_its_sensors(robot: Description) -> bool:
    return any(sensor.name != unnamed_sensor(i) for i, sensor in enumerate(robot.sensors))


def names_its_actions(robot: Description) -> bool:
    return not all(map(_is_unnamed_action, robot.actions))


def _is_unnamed_action(name: str) -> bool:
    return re.fullmatch(r"-?\d+|\[[-+.,e\d]+\]", name) is not None


def spell_values(values: Iterable[float]) -> str:
    return f"[{','.join(f'{value + 0.0:.9g}' for value in values)}]"  # Adding 0 unsigns -0.


def fit_the_wire(names: Iterable[str]) -> bool:
    return all(len(name.encode()) <= MAX_TEXT_BYTES for name in names)


def shortened(text: str, ending: str = "") -> str:
    """As much of the text as the wire takes, with room for the ending."""
    return text.encode()[: MAX_TEXT_BYTES - len(ending)].decode(errors="ignore") + ending


def names_with_values(robot: Description) -> Sequence[str]:
    """Action names from which `values_from_names` recovers this robot."""
    if not robot.action_values:
        return robot.actions
    pairs = zip(robot.actions, map(spell_values, robot.action_values), strict=True)
    return [name if name == values else f"{name}={values}" for name, values in pairs]


def values_from_names(robot: Description) -> Description:
    """The robot unchanged, unless the name of every action holds its values."""
    found = list(filter(None, map(_WITH_VALUES.fullmatch, robot.actions)))
    if len(found) == len(robot.actions) and not robot.action_values:
        with suppress(ValueError, BadInput):
            return replace(
                robot,
                actions=tuple(each["name"] or each[0] for each in found),
                action_values=tuple(tuple(map(float, each["values"].split(","))) for each in found),
            )
    return robot
