"""All that the serial driver needs from the computer that it runs on."""

import os
import secrets
import sys
import time
from typing import NamedTuple

from serial.tools import list_ports

from drivers.link import diagnosis
from drivers.link.port import Port, open_port
from firmware_protocol.messages import WRAP


class UsbIdentity(NamedTuple):
    """Clone boards have no serial number, so many may share one identity."""

    vendor: int
    product: int | None
    serial_number: str | None


class Computer:
    """The real one. Tests and the soak put a simulated clock and USB bus in its place."""

    def now(self) -> float:
        if sys.platform == "linux":
            return time.clock_gettime(time.CLOCK_BOOTTIME)  # Counts time asleep too.
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def new_token(self) -> int:
        return 1 + secrets.randbelow(WRAP - 1)

    def open(self, name: str, baud: int) -> Port:
        # A killed emulator leaves its link behind, and the pty's number goes to the next terminal.
        if diagnosis.is_someones_terminal(name):
            raise ValueError("it leads to a terminal that someone is using, not to a robot")
        return open_port(name, baud)

    def usb_ports(self) -> dict[str, UsbIdentity]:
        """Each USB serial port, found without opening any."""
        return {
            port.device: UsbIdentity(port.vid, port.pid, port.serial_number)
            for port in list_ports.comports()
            if port.vid is not None
        }

    def device_behind(self, name: str) -> str:
        """The name under which `usb_ports` would list a port, which may be a link to it."""
        return os.path.realpath(name) if os.path.islink(name) else name  # noqa: PTH114
