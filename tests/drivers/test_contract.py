"""What every driver promises, tested through the `robot` fixture. --robot-port tests a real one."""

import math

import pytest

from drivers.contract import Outcome
from tests.benches import Lab, wander

BACK_ENDS = ("simulator", "serial", "gymnasium")


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("robot_port")
    metafunc.parametrize("back_end", ["real"] if real else BACK_ENDS)


@pytest.fixture
def robot_port(robot_port, back_end, tmp_path):
    if back_end == "serial":
        with Lab().served(tmp_path / "robot") as port:
            yield port
    else:
        yield robot_port


@pytest.fixture
def robot_task(robot_task, back_end):
    return {"gymnasium": "gym:FrozenLake-v1", "serial": "gripper"}.get(back_end, robot_task)


def test_only_a_robot_on_a_port_is_physical(robot, robot_port):
    assert robot.physical == (robot_port is not None)


def test_readings_are_plain_floats_that_fit_the_description(robot):
    for seen in wander(robot, 30):
        readings = seen.readings if isinstance(seen, Outcome) else seen
        assert type(readings) is tuple
        assert {type(value) for value in readings} == {float}
        assert robot.description.flaw_in(readings) is None


def test_every_action_has_an_outcome(robot):
    for action in range(len(robot.description.actions)):
        robot.reset()
        outcome = robot.step(action)
        assert math.isfinite(outcome.reward)
        assert type(outcome.terminated) is type(outcome.truncated) is bool
        assert not (outcome.terminated and outcome.truncated)


def test_an_unknown_action_is_refused_and_costs_nothing(robot):
    robot.reset()
    for action in (-1, len(robot.description.actions)):
        with pytest.raises(ValueError, match="no action"):
            robot.step(action)
    assert isinstance(robot.step(0), Outcome)


def test_closing_twice_is_harmless(robot):
    robot.reset()
    assert robot.close() is robot.close() is None
