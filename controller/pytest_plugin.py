"""A `robot` fixture for pytest: the simulator by default, and a real robot with --robot-port.

pytest loads this in every run, so the rest of Tolman is imported only when a test wants a robot.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

from firmware_protocol.errors import TolmanError

if TYPE_CHECKING:
    from drivers.contract import Driver

DEFAULT_TASK = "gripper"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tolman")
    group.addoption("--robot-port", metavar="PORT", help="Move the real robot on this port.")
    group.addoption(
        "--robot-task",
        metavar="TASK",
        help=f"The task to simulate (default: {DEFAULT_TASK}), or that the real robot must match.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hardware: needs a real robot, named with --robot-port")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("robot_port") is None:
        for item in items:
            if item.get_closest_marker("hardware"):
                item.add_marker(pytest.mark.skip(reason="needs a robot: give --robot-port PORT"))


@pytest.fixture
def robot_port(pytestconfig: pytest.Config) -> str | None:
    """The port that `robot` opens, or None for the simulator."""
    port: str | None = pytestconfig.getoption("robot_port")
    return port


@pytest.fixture
def robot_task(pytestconfig: pytest.Config, robot_port: str | None) -> str | None:
    """The task that `robot` simulates, or must match."""
    return pytestconfig.getoption("robot_task") or (None if robot_port else DEFAULT_TASK)


@pytest.fixture(scope="session")
def _report_robot(
    record_testsuite_property: Callable[[str, object], None],
) -> Callable[["Driver", str | None], None]:
    """Put each robot's identity into the JUnit report, once."""
    reported: set[tuple[str, str, str]] = set()

    def report(driver: "Driver", port: str | None) -> None:
        identity = driver.description.name, driver.description.id, port or "simulator"
        if identity not in reported:
            reported.add(identity)
            for key, value in zip(("name", "id", "port"), identity, strict=True):
                record_testsuite_property(f"robot_{key}", value)

    return report


@pytest.fixture
def robot(
    robot_task: str | None,
    robot_port: str | None,
    _report_robot: Callable[["Driver", str | None], None],
) -> Iterator["Driver"]:
    """A Tolman driver that has not moved yet. Its motors are stopped however the test ends."""
    from controller.cli.terminal import TerminalAttendant
    from controller.config import load_config
    from controller.robots import open_robot

    with ExitStack() as stack:
        try:
            config = load_config(robot_task)
            driver = stack.enter_context(open_robot(config, robot_port, TerminalAttendant()))
            _report_robot(driver, robot_port)
        except TolmanError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield driver
