"""The one way to open a robot: a simulator, a board on a port, or a user's own driver."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from controller.config import Config, GymSettings
from controller.importing import search_working_folder
from drivers.contract import Attendant, Driver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput


class Expected(NamedTuple):
    """The kind of robot that is wanted, and who wants it, such as "the run runs/first"."""

    robot: Description
    by: str

    def require(self, found: Description) -> None:
        if difference := found.difference_from(self.robot):
            raise BadInput(f"The robot {found.label} does not match {self.by}: {difference}.")


@contextmanager
def open_robot(
    config: Config,
    port: str | None = None,
    attendant: Attendant = Driver.attendant,
    *,
    driver: Driver | None = None,
    expected: Expected | None = None,
    vet: Callable[[Description], object] = lambda robot: None,
) -> Iterator[Driver]:
    """Nothing moves yet, and the robot is stopped and closed on the way out.

    It must be of the kind expected, which by default is the task's. Opening a port may reboot its
    board, so `vet` first gets the chance to refuse that kind.
    """
    with ExitStack() as stack:
        if driver is not None:
            stack.enter_context(driver)
        if expected is None and config.world is not None and (port or driver):
            expected = Expected(describe_task(config), f"the task {config.document.source}")
            vet(expected.robot)
        driver = driver or stack.enter_context(_connect(config, port, attendant))
        driver.attendant = attendant
        if expected:
            expected.require(driver.description)
        yield driver


def _connect(config: Config, port: str | None, attendant: Attendant) -> Driver:
    """The back ends are imported here, as each takes a while."""
    if port is not None:
        from drivers.link.driver import SerialDriver

        return SerialDriver(port, config.link, attendant)
    return open_simulator(config)


def open_simulator(config: Config) -> Driver:
    if config.world is None:
        raise BadInput(
            "There is no world to simulate. Name a task, such as gripper, or a robot's --port."
        )
    if isinstance(config.world, GymSettings):
        from drivers.gym import GymDriver

        if ":" in config.world.id:
            search_working_folder()
        return GymDriver.make(config.world.id, config.seed, config.world.options)
    return SimulatorDriver(config.world, config.seed)


def describe_task(config: Config) -> Description:
    with open_simulator(config) as driver:
        return driver.description
