"""The outside programs that build, upload and emulate a sketch, and how to get them."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from firmware_protocol.errors import RunFailed

ARDUINO_HARDWARE = Path("/usr/share/arduino/hardware")
ARDUINO_BUILDER_HARDWARE = Path("/usr/share/arduino-builder")
AVR_PROGRAMS = Path("/usr/bin")
SIMAVR_HEADERS = Path("/usr/include/simavr")

# Each Debian package, and a program or an absolute path which shows that it is installed.
Packages = dict[str, str | Path]
TO_BUILD: Packages = {
    "gcc-avr": AVR_PROGRAMS / "avr-gcc",
    "avr-libc": Path("/usr/lib/avr/include/avr/io.h"),
    "arduino-core-avr": ARDUINO_HARDWARE / "arduino/avr",
    "arduino-builder": "arduino-builder",
}
TO_UPLOAD: Packages = TO_BUILD | {"avrdude": "avrdude"}
TO_EMULATE: Packages = TO_BUILD | {"gcc": "gcc", "libsimavr-dev": SIMAVR_HEADERS}

TOOL_TIMEOUT_S = 120


def missing_tools(needed: Packages = TO_UPLOAD | TO_EMULATE) -> list[str]:
    """The Debian packages that are not installed, of those needed."""
    return [
        package
        for package, sign in needed.items()
        if not (sign.exists() if isinstance(sign, Path) else shutil.which(sign))
    ]


def how_to_get(packages: Sequence[str]) -> str:
    if sys.platform != "linux":
        return "This needs Debian's AVR toolchain, which runs only on Linux."
    return (
        "The AVR toolchain is incomplete. On Debian or Ubuntu, install it with\n"
        f"    sudo apt install {' '.join(packages)}"
    )


def require(needed: Packages, otherwise: str) -> None:
    """Refuse to go on without these packages. `otherwise` names a way that needs none."""
    if missing := missing_tools(needed):
        raise RunFailed(f"{how_to_get(missing)}\n{otherwise}")


def run_tool(command: Sequence[str | Path], failure: str, scratch: Path | None = None) -> str:
    """All that a program printed. If it fails, that follows `failure` in the error.

    Paths under `scratch` are shortened, since that folder is gone by the time they are read.
    """
    try:
        finished = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=TOOL_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise RunFailed(f"{failure}\n{command[0]} took over {TOOL_TIMEOUT_S} s.") from None
    printed = finished.stdout.replace(f"{scratch}/", "") if scratch else finished.stdout
    if finished.returncode:
        raise RunFailed(f"{failure}\n{printed.strip()}")
    return printed
