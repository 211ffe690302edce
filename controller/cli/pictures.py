"""A small text picture of a robot at work."""

from drivers.contract import Driver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Readings
from sim.catalogue import pictures_of
from sim.drawing.pictures import Frame
from sim.world import WorldSettings


def picture(world: object, driver: Driver, readings: Readings) -> str:
    """The world's own picture if it has one, and otherwise the readings by name."""
    if isinstance(world, WorldSettings) and (pictures := pictures_of(world)):
        pose = pictures.pose(driver.world) if isinstance(driver, SimulatorDriver) else None
        return pictures.text(Frame(world.describe().clamp(readings), pose))
    pairs = zip(driver.description.sensors, readings, strict=True)
    return "  ".join(f"{sensor.name} {value:.3g}" for sensor, value in pairs)
