"""An emulated Arduino Uno: pins, voltages, serial bytes and a clock that runs only when told."""

import ctypes
import functools
import weakref
from collections.abc import Callable
from pathlib import Path

from firmware_protocol.building.cache import cached
from firmware_protocol.building.sketch import A0
from firmware_protocol.building.toolchain import SIMAVR_HEADERS, run_tool
from firmware_protocol.errors import RunFailed

CYCLES_PER_MS = 16_000
FLASH_BYTES = 32_768
SUPPLY_MV = 5000

# A pseudo-pin that rises whenever the ADC starts a conversion.
SAMPLING = 20

_SENT_CAPACITY = 4096
_SHIM = Path(__file__).with_name("shim.c")
_COMPILE = ("gcc", "-O2", "-shared", "-fPIC", "-isystem", SIMAVR_HEADERS)

Listener = Callable[[], None]


class _Pins(ctypes.Structure):
    """`struct pins` in shim.c. All but the cycle are masks, with bit n for Arduino pin n."""

    _fields_ = (
        ("cycle", ctypes.c_uint64),
        ("levels", ctypes.c_uint32),
        ("grounded", ctypes.c_uint32),
        ("pulled_up", ctypes.c_uint32),
        ("wake_on_rise", ctypes.c_uint32),
        ("wake_on_fall", ctypes.c_uint32),
    )


class Uno:
    def __init__(self, program: bytes) -> None:
        self._shim = _load_shim()
        self._pins = _Pins()
        self._chip = ctypes.c_void_p(self._shim.uno_create(ctypes.byref(self._pins)))
        weakref.finalize(self, self._shim.uno_destroy, self._chip)
        self._listeners: list[tuple[int, bool, Listener]] = []
        self._unsent = b""
        self._sent = ctypes.create_string_buffer(_SENT_CAPACITY)
        self.load(program)

    @property
    def now_ms(self) -> float:
        return float(self._pins.cycle / CYCLES_PER_MS)

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def load(self, program: bytes, address: int = 0) -> None:
        self._shim.uno_flash(self._chip).contents[address : address + len(program)] = program

    def read_flash(self) -> bytes:
        return bytes(self._shim.uno_flash(self._chip).contents)

    def reset(self, address: int = 0) -> None:
        """Press the reset button. From now on, the chip starts at this address."""
        self._shim.uno_reset(self._chip, address)

    def is_high(self, pin: int) -> bool:
        return bool(self._pins.levels >> pin & 1)

    def ground(self, pin: int, closed: bool = True) -> None:
        """Close or open a switch between a pin and ground."""
        self._pins.grounded = self._pins.grounded & ~(1 << pin) | closed << pin

    def pull_up(self, pin: int) -> None:
        """Fit a resistor that holds a pin high while the chip does not drive it."""
        self._pins.pulled_up |= 1 << pin
        self._pins.levels |= 1 << pin

    def set_voltage(self, pin: int, share_of_supply: float) -> None:
        self._shim.uno_set_millivolts(self._chip, pin - A0, round(share_of_supply * SUPPLY_MV))

    def on_rise(self, pin: int, listener: Listener) -> None:
        self._pins.wake_on_rise |= 1 << pin
        self._listeners.append((1 << pin, True, listener))

    def on_fall(self, pin: int, listener: Listener) -> None:
        self._pins.wake_on_fall |= 1 << pin
        self._listeners.append((1 << pin, False, listener))

    def write(self, data: bytes) -> None:
        """Send bytes to the chip. They reach it at its baud rate, as it runs."""
        self._unsent += data

    def run(self, duration_ms: float) -> bytes:
        """Let time pass, calling the listeners at each edge. Returns what the chip sent."""
        if self._unsent:
            taken = self._shim.uno_offer(self._chip, self._unsent, len(self._unsent))
            self._unsent = self._unsent[taken:]
        until = ctypes.c_uint64(self._pins.cycle + round(duration_ms * CYCLES_PER_MS))
        while edges := self._shim.uno_run(self._chip, until):
            if edges < 0:
                raise RunFailed("The sketch crashed the emulated chip. Look for a stray pointer.")
            high = self._pins.levels | 1 << SAMPLING
            for mask, rising, listener in self._listeners:
                if edges & mask and rising == bool(high & mask):
                    listener()
        return ctypes.string_at(self._sent, self._shim.uno_collect(self._chip, self._sent))


@functools.cache
def _load_shim() -> ctypes.CDLL:
    def build(scratch: Path) -> Path:
        library = scratch / "shim.so"
        run_tool([*_COMPILE, _SHIM, "-lsimavr", "-o", library], "Cannot build the emulator.")
        return library

    headers = [header.read_bytes() for header in sorted(SIMAVR_HEADERS.glob("*.h"))]
    shim = ctypes.CDLL(str(cached("shim.so", (_SHIM.read_bytes(), _COMPILE, headers), build)))
    shim.uno_create.restype = ctypes.c_void_p
    shim.uno_flash.restype = ctypes.POINTER(ctypes.c_uint8 * FLASH_BYTES)
    return shim
