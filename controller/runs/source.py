"""Where a run's steps come from: the task's simulator, a port, or a driver that the user passed."""

import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Self

from controller.journal import Session
from controller.learners.base import Learner
from drivers.contract import Driver
from drivers.wrapper import CheckedDriver
from firmware_protocol.errors import BadInput
from firmware_protocol.shell import command_line

# By name, so that a simulated run need not import pyserial.
_SERIAL_DRIVER = "drivers.link.driver:SerialDriver"


class Source(NamedTuple):
    port: str | None
    driver: Driver | None

    @classmethod
    def of(cls, port: str | Path | None, driver: Driver | None) -> Self:
        if driver is None:
            return cls(None if port is None else str(port), None)
        if port is not None:
            raise BadInput("Give a port or a driver, not both: each is a robot.")
        return cls(vars(driver)["port"] if _name(driver) == _SERIAL_DRIVER else None, driver)

    @property
    def external(self) -> bool:
        return self.port is not None or self.driver is not None

    @property
    def own_driver(self) -> str | None:
        """The class of a user's driver. Tolman's plain serial driver is only its port."""
        return _name(self.driver) if self.driver and self.port is None else None

    def checked(self, driver: Driver) -> Driver:
        """Tolman's own drivers check their readings themselves."""
        return CheckedDriver(driver) if self.own_driver else driver

    def session(self, steps_so_far: int, learner: Learner) -> Session:
        versions = metadata.version("tolman"), learner.version
        return Session(time.time(), steps_so_far + 1, self.port, *versions, self.own_driver)

    def how_to_resume(self, folder: Path) -> str:
        if self.own_driver:
            return f"resume({str(folder)!r}, driver=...)"
        return command_line("tolman", "resume", folder, *(["--port", self.port] * bool(self.port)))


def _name(driver: Driver) -> str:
    return f"{type(driver).__module__}:{type(driver).__qualname__}"
