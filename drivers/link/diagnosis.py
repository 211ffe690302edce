"""Why a port cannot be used, and the command that mends it. Nothing here opens a port."""

import errno
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PROCESSES = Path("/proc")

_NUISANCES = {
    "brltty": (
        "brltty is running, and takes over CH340 and CP210x adapters. "
        "Unless you use a braille display: sudo apt remove brltty"
    ),
    "ModemManager": (
        "ModemManager is running, and may hold a new port for some seconds. "
        "Unless you use a modem: sudo systemctl disable --now ModemManager"
    ),
}


def holders(port: str) -> list[str]:
    """The processes that have a port open, as far as Linux lets this user see."""
    device = Path(os.path.realpath(port))
    return [
        f"{name} (process {folder.name})"
        for folder, name in _processes()
        if device in _open_files(folder)
    ]


def is_someones_terminal(port: str) -> bool:
    """Whether a port is the controlling terminal of any process, as far as Linux shows."""
    with suppress(OSError):
        device = Path(port).stat().st_rdev
        return device != 0 and any(_terminal(folder) == device for folder, _ in _processes())
    return False


def nuisances() -> list[str]:
    """Advice on each running program that is known to take serial ports."""
    running = {name for _, name in _processes()}
    return [advice for name, advice in _NUISANCES.items() if name in running]


def permission_advice(port: str) -> str:
    try:
        group = Path(port).group()
    except (OSError, KeyError, NotImplementedError):
        return "Another program may have it open."
    return (
        f"It belongs to the group {group}. "
        f'Join it, then log in again: sudo usermod -aG {shlex.quote(group)} "$USER"'
    )


def why_not_opened(port: str, error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            advice = ["Check the cable; `tolman ports` lists the ports.", *nuisances()]
            return f"There is no port {port}. {' '.join(advice)}"
        case errno.EACCES:
            return f"You may not open {port}. {permission_advice(port)}"
        case errno.EAGAIN | errno.EBUSY:
            holder = ", ".join(holders(port)) or "another program"
            return " ".join([f"{port} is in use by {holder}. Close that first.", *nuisances()])
    return f"Cannot open {port}: {error}. `tolman ports` lists the ports."


def who_else_reads(port: str) -> str:
    """A sentence to add to a failure, since a program that ignores the lock takes our bytes."""
    others = ", ".join(holders(port))
    return f" The port is also open in {others}, which may be taking the bytes." if others else ""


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
