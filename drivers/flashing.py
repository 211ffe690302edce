"""Putting a built sketch on an Uno, through its bootloader."""

import errno
import os
from pathlib import Path

from serial.tools import list_ports

from drivers.link import diagnosis
from firmware_protocol.building.toolchain import run_tool
from firmware_protocol.errors import BadInput

_AVRDUDE = ("avrdude", "-p", "m328p", "-c", "arduino", "-b", "115200", "-D", "-q")


def check_port(port: str) -> None:
    """Refuse, without opening it, a port that avrdude cannot use or would snatch from a run."""
    if "://" in port:
        raise BadInput(f"Cannot flash through {port}. Plug the board into this computer.")
    if not os.path.exists(port):  # noqa: PTH110 - Path.exists raises on an unreadable folder
        problem = errno.ENOENT
    elif not Path(port).is_char_device():
        raise BadInput(f"{port} is not a serial port. `tolman ports` lists the ports.")
    elif diagnosis.is_forbidden(port):
        problem = errno.EACCES
    elif diagnosis.holders(port):
        problem = errno.EBUSY
    else:
        return
    raise BadInput(diagnosis.why_not_opened(port, OSError(problem, os.strerror(problem))))


def board_on(port: str) -> str:
    """Whatever USB says is behind a port, found without opening it."""
    device = os.path.realpath(port)
    for found in list_ports.comports():
        if found.device == device and (name := found.product or found.manufacturer):
            return f"the board on {port} ({name})"
    return f"the board on {port}"


def upload(hex_file: Path, port: str) -> None:
    """Write the program, and read it back to compare."""
    run_tool(
        [*_AVRDUDE, "-P", Path(port).absolute(), "-U", f"flash:w:{hex_file}:i"],
        f"The upload failed. Check that {port} is an Uno, with nothing wired to its pins 0 and 1.",
    )
