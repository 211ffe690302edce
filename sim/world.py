"""What every world offers.

Apart from `__init__`, a world's methods keep to the subset of Python that Numba compiles, and its
attributes are numbers, flat lists of numbers, or objects of the same sort.
"""

from abc import abstractmethod
from typing import Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from firmware_protocol.description import Description, Readings

# Lab robots take about this long over a step, which is what simulated ones declare.
SECONDS_PER_STEP = 1.0


class Settings(BaseModel):
    """The base of all settings: unknown keys, NaN and infinity are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class World(Protocol):
    def reset(self) -> Readings:
        """Put the task back to its start."""

    def step(self, action: int) -> tuple[Readings, float, bool]:
        """Perform an action, and give the readings, the reward and whether the task ended."""


class WorldSettings(Settings):
    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def build(self, seed: int) -> World: ...

    @abstractmethod
    def optimum(self) -> float:
        """The least mean episode length that any policy achieves."""


def on_wire(value: float) -> float:
    """Round to the link's precision, so that a run reads the same with or without a port.

    Do this last: compiled, the result is a float32, and sums with it would round differently.
    """
    return float(np.float32(value))
