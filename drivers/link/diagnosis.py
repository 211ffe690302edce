"""Why a port cannot be used, and the command that mends it. Nothing here opens a port.

On Windows even asking the file system about COM3 opens it, so no port is looked at as a file there.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from firmware_protocol.shell import command_line

PROCESSES = Path("/proc")

_WINDOWS_ERRORS = {"FileNotFoundError": errno.ENOENT, "PermissionError": errno.EBUSY}

_PORT_GRABBERS = {
    "brltty": (
        "brltty is running, and takes over CH340 and CP210x adapters. "
        "Uninstall it unless you use a braille display. On Debian: sudo apt remove brltty"
    ),
    "ModemManager": (
        "ModemManager is running, and may hold a new port for some seconds. "
        "Unless you use a modem: sudo systemctl disable --now ModemManager"
    ),
}


def holders(port: str) -> list[str]:
    """The processes that have a port open, as far as Linux lets this user see."""
    if sys.platform != "linux":
        return []
    device = Path(os.path.realpath(port))
    return [
        f"{name} (process {folder.name})"
        for folder, name in _processes()
        if device in _open_files(folder)
    ]


def is_someones_terminal(port: str) -> bool:
    """Whether a port is the controlling terminal of any process, as far as Linux shows."""
    if sys.platform == "linux":
        with suppress(OSError):
            device = Path(port).stat().st_rdev
            return device != 0 and any(_terminal(folder) == device for folder, _ in _processes())
    return False


def is_forbidden(port: str) -> bool:
    if sys.platform == "win32":
        return False
    exists = os.path.exists(port)  # noqa: PTH110 - Path.exists raises on an unreadable folder
    return exists and not os.access(port, os.R_OK | os.W_OK)


def port_grabbers() -> list[str]:
    """Advice on each running program that is known to take serial ports."""
    running = {name for _, name in _processes()}
    return [advice for name, advice in _PORT_GRABBERS.items() if name in running]


def permission_advice(port: str) -> str:
    if sys.platform == "linux":
        with suppress(OSError, KeyError):
            group = Path(port).group()
            join = command_line("sudo", "usermod", "-aG", group)
            return f'It belongs to the group {group}. Join it, then log in again: {join} "$USER"'
    return "Another program may have it open."


def why_not_opened(port: str, error: Exception) -> str:
    match _error_number(error):
        case errno.ENOENT:
            advice = ["Check the cable; `tolman ports` lists the ports.", *port_grabbers()]
            return f"There is no port {port}. {' '.join(advice)}"
        case errno.EACCES:
            return f"You may not open {port}. {permission_advice(port)}"
        case errno.EAGAIN | errno.EBUSY:
            holder = ", ".join(holders(port)) or "another program"
            return " ".join([f"{port} is in use by {holder}. Close that first.", *port_grabbers()])
    return f"Cannot open {port}: {error}. `tolman ports` lists the ports."


def who_else_reads(port: str) -> str:
    """A sentence to add to a failure, since a program that ignores the lock takes our bytes."""
    others = ", ".join(holders(port))
    return f" The port is also open in {others}, which may be taking the bytes." if others else ""


def _error_number(error: Exception) -> int | None:
    """On Windows, pyserial gives the cause only as text. A port in use is "denied" there."""
    in_text = (number for name, number in _WINDOWS_ERRORS.items() if f": {name}(" in str(error))
    return getattr(error, "errno", None) or next(in_text, None)


def _processes() -> Iterator[tuple[Path, str]]:
    for folder in PROCESSES.glob("[0-9]*"):
        with suppress(OSError):  # It has ended.
            yield folder, (folder / "comm").read_text(errors="replace").strip()


def _terminal(process: Path) -> int:
    with suppress(OSError):  # It has ended.
        _, _, _, _, terminal, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
        return int(terminal)
    return 0


def _open_files(process: Path) -> Iterator[Path]:
    with suppress(OSError):  # It is another user's.
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                yield descriptor.readlink()
