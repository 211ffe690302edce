"""What every world offers.

Apart from `__init__`, a world's methods keep to the subset of Python that Numba compiles, and its
attributes are numbers, flat lists of numbers, or objects of the same sort.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from firmware_protocol.description import Description, Readings
from firmware_protocol.settings import Settings
from firmware_protocol.task import TaskKind

# Lab robots take about this long over a step, which is what simulated ones declare.
SECONDS_PER_STEP = 1.0


class World(Protocol):
    def reset(self) -> Readings:
        """Put the task back to its start."""

    def step(self, action: int) -> tuple[Readings, float, bool]:
        """Perform an action, and give the readings, the reward and whether the task ended."""


class WorldSettings(Settings):
    task_kind: ClassVar[TaskKind] = TaskKind.GOAL

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def build(self, seed: int) -> World: ...

    @abstractmethod
    def optimum(self) -> float:
        """The least mean episode length that any policy achieves."""

    def allows(self, start: Readings, steps: Sequence[tuple[int, Readings]]) -> bool:
        """Whether a robot's successful episode, as actions and readings, could happen here."""
        return True


def on_wire(value: float) -> float:
    """Round to the link's precision, so that a run reads the same with or without a port.

    Do this last: compiled, the result is a float32, and sums with it would round differently.
    """
    return float(np.float32(value))
