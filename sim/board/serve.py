"""Offering a board to other programs in real time, on a pty or a loopback socket."""

import ipaddress
import os
import re
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from firmware_protocol.errors import BadInput, RunFailed
from sim.board.cable import Cable

READ_BYTES = 4096
POLL_SECONDS = 0.01

# If this process is kept waiting for longer, the board must not blame the host for the silence.
LONGEST_TICK_SECONDS = 0.05

# Files' times can be out by this much.
FILE_TIME_SECONDS = 0.1

_PTY_NAME = re.compile(r"/dev/(pts/\d+|ttys\d+)")


class Outlet(Protocol):
    """Where a host plugs in. One host is served at a time."""

    name: str
    has_host: bool

    def read(self, seconds: float) -> bytes:
        """Wait at most this long for bytes, and bring `has_host` up to date."""

    def write(self, data: bytes) -> None:
        """Bytes that no host takes are lost, as on a real line."""

    def unplug(self) -> None: ...

    def plug_in(self) -> None: ...

    def close(self) -> None: ...


def open_outlet(link: str) -> Outlet:
    try:
        return SocketOutlet(link) if "://" in link else PtyOutlet(Path(link))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"Cannot offer a robot at {link}: {cause}. Give another --link.") from None


def serve(cable: Cable, outlet: Outlet, until: Callable[[], bool]) -> None:
    """Join the two, through any number of hosts, until told to stop."""
    last = time.monotonic()
    plugged_in = True
    while not until():
        had_host = outlet.has_host
        wait = min(cable.idle_seconds(), POLL_SECONDS)
        if plugged_in:
            data = outlet.read(wait)
        else:
            data = b""
            time.sleep(wait)
        if outlet.has_host and not had_host:
            cable.port_opened()
        cable.write(data)
        now = time.monotonic()
        sent = cable.advance(min(now - last, LONGEST_TICK_SECONDS))
        last = now
        if sent and outlet.has_host:
            outlet.write(sent)
        if cable.plugged_in != plugged_in:
            plugged_in = cable.plugged_in
            if plugged_in:
                _plug_in(outlet)
            else:
                outlet.unplug()


def _plug_in(outlet: Outlet) -> None:
    try:
        outlet.plug_in()
    except OSError as error:
        raise RunFailed(f"Cannot come back at {outlet.name}: {error.strerror}.") from None


class PtyOutlet:
    """A pseudo-terminal, reached through a symbolic link that exists only while it is ready."""

    def __init__(self, link: Path) -> None:
        self.name = str(link)
        self.has_host = False
        self._link = link
        # Before a new pty can take the number that the stale link points to.
        if _is_stale(link):
            link.unlink()
        self._master, self._device = _new_pty()
        try:
            self.plug_in()
        except OSError:
            os.close(self._master)
            raise

    def read(self, seconds: float) -> bytes:
        data = b""
        if select.select([self._master], [], [], seconds)[0]:
            with suppress(OSError):
                data = os.read(self._master, READ_BYTES)
            if not data:  # With no host, a pty is always readable and gives nothing.
                self.has_host = False
                time.sleep(seconds)
                return b""
        self.has_host = True
        return data

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            os.write(self._master, data)

    def unplug(self) -> None:
        self._remove_link()
        old_master = self._master
        self._master, self._device = _new_pty()  # Made first, so that it gets another name.
        os.close(old_master)
        self.has_host = False

    def plug_in(self) -> None:
        self._link.symlink_to(self._device)

    def close(self) -> None:
        self._remove_link()
        os.close(self._master)

    def _remove_link(self) -> None:
        if self._link.is_symlink() and self._link.readlink() == self._device:
            self._link.unlink()


def _new_pty() -> tuple[int, Path]:
    if sys.platform == "win32":
        raise OSError("Windows has no ptys, but socket://127.0.0.1:5555 works")
    import tty

    master, slave = os.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    device = Path(os.ttyname(slave))
    os.close(slave)
    return master, device


def _is_stale(link: Path) -> bool:
    """Whether a killed emulator left this: its pty is gone, or the number has gone to a newer."""
    if not link.is_symlink() or not _PTY_NAME.fullmatch(str(link.readlink())):
        return False
    return not link.exists() or link.stat().st_ctime > link.lstat().st_mtime + FILE_TIME_SECONDS


class SocketOutlet:
    """A TCP port that only this computer can reach. Port 0 takes any free one."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        host = "127.0.0.1" if address.hostname == "localhost" else address.hostname
        if address.scheme != "socket" or address.port is None or not _is_loopback(host):
            raise ValueError("the form is socket://127.0.0.1:PORT")
        self._listener = socket.create_server((host, address.port))
        self._address = self._listener.getsockname()
        self._host: socket.socket | None = None
        self.name = f"socket://{host}:{self._address[1]}"
        self.has_host = False

    def read(self, seconds: float) -> bytes:
        sockets = [self._listener, self._host] if self._host else [self._listener]
        ready = select.select(sockets, [], [], seconds)[0]
        data = b""
        if self._host in ready:
            with suppress(OSError):
                data = self._host.recv(READ_BYTES)
            if not data:
                self._hang_up()
        elif ready:
            with suppress(OSError):
                self._accept()
        return data

    def write(self, data: bytes) -> None:
        if self._host:
            with suppress(OSError):
                self._host.send(data)

    def unplug(self) -> None:
        self.close()

    def plug_in(self) -> None:
        self._listener = socket.create_server(self._address)

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _accept(self) -> None:
        caller, _ = self._listener.accept()
        if self._host:
            with caller:
                host, port = self._host.getpeername()
                caller.send(f"this robot is in use by the program at {host}:{port}\0".encode())
            return
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        caller.setblocking(False)
        self._host, self.has_host = caller, True

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host, self.has_host = None, False


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.IPv4Address(host).is_loopback
    return False
