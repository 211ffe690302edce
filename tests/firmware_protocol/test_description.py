import math
from dataclasses import replace

import pytest

from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput, printable

ARM = Sensor("arm", "continuous", 0, 1)
ROBOT = Description("rig", (ARM, Sensor("gear", "discrete", 1, 3)), ("up", "down"))


@pytest.mark.parametrize(
    "readings", [(0.5,), (math.nan, 1), (math.inf, 1), (1.3, 1), (0.5, 0), (0.5, 1.5)]
)
def test_impossible_readings_have_a_flaw(readings):
    assert ROBOT.flaw_in((1.0, 3.0)) is None
    assert ROBOT.flaw_in(readings)


@pytest.mark.parametrize(
    "change",
    [
        {"actions": ()},
        {"actions": ("up", "up")},
        {"actions": tuple(map(str, range(300)))},
        {"sensors": (ARM, ARM)},
        {"name": "\x1b[2J"},
        {"id": "x" * 1000},
    ],
)
def test_an_absurd_description_is_refused(change):
    with pytest.raises(BadInput):
        replace(ROBOT, **change)


@pytest.mark.parametrize(("low", "high"), [(1, 0), (math.nan, 1), (0, 1.5), (0, math.inf)])
def test_a_discrete_range_runs_upwards_in_whole_numbers(low, high):
    with pytest.raises(BadInput, match="gear"):
        Sensor("gear", "discrete", low, high)


def test_builds_of_one_robot_may_differ_in_travel_but_not_in_wiring():
    longer = replace(ROBOT, id="2", sensors=(replace(ARM, high=2), ROBOT.sensors[1]))
    assert ROBOT.difference_from(longer) is None
    assert "actions" in ROBOT.difference_from(replace(ROBOT, actions=("down", "up")))
    assert "sensors" in ROBOT.difference_from(replace(ROBOT, sensors=ROBOT.sensors[::-1]))


def test_control_characters_are_spelt_out():
    assert printable("é\x1b[2J\r\n") == "é\\x1b[2J\\r\n"


def test_action_values_are_tuples_however_they_were_given():
    assert ROBOT.action_values == ()
    assert replace(ROBOT, action_values=[[1], [-1]]).action_values == ((1.0,), (-1.0,))


@pytest.mark.parametrize("values", [[[1]], [[1], [1, 2]], [[], []], [[1], [float("nan")]]])
def test_action_values_need_a_like_row_for_each_action(values):
    with pytest.raises(BadInput, match="a row for each"):
        replace(ROBOT, action_values=values)
