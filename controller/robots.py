"""From a config and perhaps a port to an open driver."""

from controller.config import Config, GymSettings
from controller.importing import search_working_folder
from drivers.contract import Attendant, Driver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput


def open_driver(config: Config, port: str | None, attendant: Attendant) -> Driver:
    """Nothing moves yet. The back ends are imported here, as each takes a while."""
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


def require_same_kind(robot: Description, expected: Description, other: str) -> None:
    if difference := robot.difference_from(expected):
        raise BadInput(f"The robot {robot.label} does not match {other}: {difference}.")
