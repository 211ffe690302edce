"""Random numbers that come out the same in plain and in compiled Python."""

import math
import random

_LOW_32_BITS = 0xFFFFFFFF


class CounterRng:
    """A numbered sequence of uniform draws in [0, 1), fixed by a seed and a purpose."""

    def __init__(self, seed: int, purpose: str) -> None:
        keys = random.Random(f"{seed}/{purpose}")
        self.outer_key = keys.getrandbits(32)
        self.inner_key = keys.getrandbits(32)
        self.drawn = 0

    def at(self, position: int) -> float:
        """The draw at a position. It changes nothing, so a learner may use it while choosing."""
        # Both multipliers are under 2**31, so no product overflows a compiled int64.
        bits = (position ^ self.outer_key) & _LOW_32_BITS
        bits = ((bits ^ bits >> 16) * 0x21F0AAAD) & _LOW_32_BITS
        bits = ((bits ^ bits >> 15 ^ self.inner_key) * 0x735A2D97) & _LOW_32_BITS
        return (bits ^ bits >> 15) / 4294967296.0

    def uniform(self) -> float:
        self.drawn += 1
        return self.at(self.drawn)

    def normal(self) -> float:
        radius = math.sqrt(-2.0 * math.log(1.0 - self.uniform()))
        return radius * math.cos(2.0 * math.pi * self.uniform())
