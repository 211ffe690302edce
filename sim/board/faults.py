"""The faults that can be injected, and the seeded random numbers that decide when."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from firmware_protocol.errors import BadInput

# A rate is a chance for each frame. None of these may change what a run learns.
BYTE_FAULTS = ("drop", "flip", "repeat", "split", "delay", "junk", "print", "modem", "stall")

# A chance for each action; for `bootloader`, for each opening of the port and each reboot.
BOARD_FAULTS = ("reboot", "unplug", "hang", "bootloader")

# A chance for each action; for `lost`, for each reset. Real firmware decides these for itself.
MECHANISM_FAULTS = ("slow", "jam", "overrun", "nan", "range", "estop", "lost")

KINDS = BYTE_FAULTS + BOARD_FAULTS + MECHANISM_FAULTS


class Faults:
    """It has its own random numbers, so the world draws the same ones with faults or without."""

    def __init__(self, rates: Mapping[str, float] = {}, seed: int = 0) -> None:
        for kind, rate in rates.items():
            _check(kind, rate)
        self.rates = dict(rates)
        self.random = random.Random(f"{seed}/faults")
        self.injected: Counter[str] = Counter()
        self._forced: set[str] = set()

    def force(self, kind: str) -> None:
        """Make a fault strike at its next chance."""
        _check(kind, 1.0)
        self._forced.add(kind)

    def strikes(self, kind: str) -> bool:
        if kind in self._forced:
            self._forced.remove(kind)
        elif kind not in self.rates or self.random.random() >= self.rates[kind]:
            return False
        self.injected[kind] += 1
        return True

    def coin(self) -> bool:
        return self.random.random() < 0.5


def parse_rates(options: Iterable[str]) -> dict[str, float]:
    """Read `KIND=RATE` options."""
    rates: dict[str, float] = {}
    for option in options:
        kind, _, rate = option.partition("=")
        if kind in rates:
            raise BadInput(f"The fault {kind!r} is given twice. Keep one.")
        try:
            rates[kind] = float(rate)
        except ValueError:
            raise BadInput(
                f"{option!r} is not a fault. Write KIND=RATE, as in drop=0.05."
            ) from None
    return rates


def _check(kind: str, rate: float) -> None:
    if kind not in KINDS:
        guess = "".join(f" Did you mean {near}?" for near in get_close_matches(kind, KINDS, n=1))
        raise BadInput(f"There is no fault {kind!r}.{guess} The kinds are {', '.join(KINDS)}.")
    if not 0 <= rate <= 1:
        raise BadInput(f"The rate of {kind} is a chance from 0 to 1, and {rate:g} is not.")
