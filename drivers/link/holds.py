"""Calls for an operator that nobody has answered, kept on disk for the next command to find.

Each is one file, named for the robot, its port and the reason. It holds the port's name.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from drivers.link.computer import Computer
from firmware_protocol.pages import Nameplate


class Hold(StrEnum):
    """Why a robot must stay still. The most urgent comes first."""

    EMERGENCY = "emergency-stop"
    OVERRUN = "overrun"
    PLACEMENT = "placement"


class HoldStore:
    """One robot's holds. If the disk fails, they last as long as this object, and `error` is set.

    A robot is known by its name and id, on any port. With no id, a board that stores its own latch
    is known by its port too. Any other obeys the holds of every robot of its name, since ports
    change their names and it cannot be told from its twin.
    """

    def __init__(self, nameplate: Nameplate, port: str, computer: Computer) -> None:
        self.port = port
        self.folder = computer.state_folder() / "holds"
        self.error: OSError | None = None
        self._nameplate = nameplate
        self._computer = computer
        self._prefix = _digest(nameplate.robot.name, nameplate.robot.id)
        self._files: dict[Hold, list[Path]] = {}  # Those that an answer deletes.
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._load()
            with tempfile.TemporaryFile(dir=self.folder, buffering=0) as trial:
                trial.write(b"\0")
        except OSError as error:
            self.error = error

    def __contains__(self, hold: Hold) -> bool:
        return hold in self._files

    def add(self, hold: Hold) -> None:
        port = self._computer.full_name(self.port)
        path = self.folder / f"{self._prefix}-{_digest(port)}.{hold}"
        if path in self._files.setdefault(hold, []):
            return
        self._files[hold].append(path)
        try:
            with path.open("wb", buffering=0) as file:
                file.write(os.fsencode(port))
                os.fsync(file.fileno())
        except OSError as error:
            self.error = error

    def remove(self, hold: Hold) -> None:
        for path in self._files.pop(hold, []):
            with suppress(OSError):  # Then the next command asks once more.
                path.unlink()

    def _load(self) -> None:
        for path in self.folder.iterdir():
            if path.name.startswith(self._prefix) and path.suffix[1:] in list(Hold):
                with suppress(FileNotFoundError):  # It has just been answered.
                    self._adopt(path, os.fsdecode(path.read_bytes()))

    def _adopt(self, path: Path, port: str) -> None:
        hold, computer = Hold(path.suffix[1:]), self._computer
        if self._nameplate.robot.id or computer.is_same_port(port, self.port):
            self._files.setdefault(hold, []).append(path)
        elif not self._nameplate.stores_latch:
            files = self._files.setdefault(hold, [])
            # If a twin is still on that port, an answer about this robot must not release it.
            if not computer.may_be_twins(port, self.port):
                files.append(path)


def _digest(*texts: str) -> str:
    """A file name that no robot's text can break."""
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
