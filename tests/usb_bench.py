"""A board on a make-believe USB bus, in this process and on a simulated clock."""

import errno
import random

from drivers.link.computer import Computer, UsbIdentity
from drivers.link.port import READ_SECONDS, LinkLost, Port
from firmware_protocol.messages import WRAP
from sim.board.cable import Cable

CLONE = UsbIdentity(0x1A86, 0x7523, None)
SHORTEST_TICK_SECONDS = 0.0005


class Bench(Computer):
    """Use as `SerialDriver(bench.port, computer=bench)`. Runs repeat exactly, and never wait.

    After each unplugging, the board comes back under another name.
    """

    def __init__(self, cable: Cable, seed: int = 0) -> None:
        self.cable = cable
        self.replugs = 0
        self._tokens = random.Random(f"{seed}/tokens")

    @property
    def port(self) -> str:
        return f"bench{self.replugs}"

    def now(self) -> float:
        return self.cable.now

    def sleep(self, seconds: float) -> None:
        until = self.now() + seconds
        while self.now() < until:
            self.listen(until - self.now())

    def new_token(self) -> int:
        return self._tokens.randrange(1, WRAP)

    def open(self, name: str, baud: int) -> Port:
        if name not in self.usb_ports():
            raise FileNotFoundError(errno.ENOENT, "No such port", name)
        self.cable.port_opened()
        return BenchPort(self)

    def usb_ports(self) -> dict[str, UsbIdentity]:
        return {self.port: CLONE} if self.cable.plugged_in else {}

    def device_behind(self, name: str) -> str:
        return name

    def listen(self, seconds: float) -> bytes:
        """Let time pass until the board is heard, or the time is up."""
        cable = self.cable
        until = cable.now + seconds
        data = cable.advance(0.0)
        while not data and cable.now < until:
            was_plugged_in = cable.plugged_in
            tick = min(cable.idle_seconds(), until - cable.now)
            data = cable.advance(max(tick, SHORTEST_TICK_SECONDS))
            self.replugs += cable.plugged_in and not was_plugged_in
        return data


class BenchPort:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._replugs = bench.replugs

    def read(self) -> bytes:
        self._check()
        return self._bench.listen(READ_SECONDS)

    def write(self, data: bytes) -> None:
        self._check()
        self._bench.cable.write(data)

    def close(self) -> None:
        pass

    def _check(self) -> None:
        if not self._bench.cable.plugged_in or self._replugs != self._bench.replugs:
            raise LinkLost("unplug", "the port went away")
