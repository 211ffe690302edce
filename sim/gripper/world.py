"""Kimura's block storage task: a hand on a rail must push a block into a hollow it cannot enter."""

import functools
import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from sim.planning import fewest_expected_steps
from sim.world import WorldSettings, on_wire

ACTIONS = ("open", "close", "left", "right")
OPEN, CLOSE, LEFT, RIGHT = range(4)
JAW_OPEN, JAW_EMPTY, JAW_HOLDING = 0.0, 0.5, 1.0

# Distances this close count as equal: a hand that only touches the block cannot grasp it.
TOUCH = 1e-9


class GripperSettings(WorldSettings):
    kind: Literal["gripper"] = "gripper"
    hand_width: float = Field(0.24, gt=0)
    block_width: float = Field(0.40, gt=0)
    block_travel: float = Field(1.0, gt=0, le=1e6)
    hand_travel: float | None = Field(None, gt=0, le=1e6)
    stride: float = Field(0.315, gt=0)
    jitter: float = Field(0.105, ge=0)
    noise: float = Field(0.0, ge=0)

    @property
    def contact(self) -> float:
        """The distance between centres at which hand and block touch."""
        return (self.hand_width + self.block_width) / 2

    @property
    def reach(self) -> float:
        """The hand's travel: unless set, just enough to push the block home."""
        return self.hand_travel or self.block_travel - self.contact

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.jitter > self.stride:
            raise ValueError(f"jitter ({self.jitter:g}) cannot exceed stride ({self.stride:g})")
        if 2 * self.contact > self.block_travel:
            raise ValueError(
                "hand_width and block_width add up to more than block_travel, "
                "so the hand could never get behind the block"
            )
        if self.reach + self.contact < self.block_travel - TOUCH:
            raise ValueError(
                f"hand_travel must be at least {self.block_travel - self.contact:g} "
                "to push the block home"
            )
        return self

    def describe(self) -> Description:
        return Description(
            name="gripper",
            sensors=(
                Sensor("hand", "continuous", 0.0, on_wire(self.reach)),
                Sensor("block", "continuous", 0.0, on_wire(self.block_travel)),
                Sensor("grip", "continuous", JAW_OPEN, JAW_HOLDING),
            ),
            actions=ACTIONS,
            longest_action_ms=1000,
        )

    def build(self, seed: int) -> "Gripper":
        return Gripper(self, seed)

    def optimum(self) -> float:
        # The lattice is good to about one decimal.
        return round(_optimum_on_lattice(self), 1)


class Gripper:
    """Positions are centres along the rail. `advance` and `set_jaw` are the whole physics."""

    def __init__(self, settings: GripperSettings, seed: int) -> None:
        self.contact = settings.contact
        self.hand_travel = settings.reach
        self.block_travel = settings.block_travel
        self.stride = settings.stride
        self.jitter = settings.jitter
        self.noise = settings.noise
        self.rng = CounterRng(seed, "world")
        self.hand = self.hand_travel
        self.block = 0.0
        self.jaw = JAW_OPEN

    def reset(self) -> Readings:
        self.hand = self.hand_travel
        self.block = 0.0
        self.jaw = JAW_OPEN
        return self.read()

    def step(self, action: int) -> tuple[Readings, float, bool]:
        if action < LEFT:
            self.set_jaw(action == CLOSE)
        else:
            stride = self.stride + self.jitter * (2.0 * self.rng.uniform() - 1.0)
            self.advance(stride if action == RIGHT else -stride)
        done = self.stored()
        return self.read(), 1.0 if done else 0.0, done

    def set_jaw(self, closed: bool) -> None:
        if not closed:
            self.jaw = JAW_OPEN
        elif self.jaw == JAW_OPEN:
            overlapping = abs(self.block - self.hand) < self.contact - TOUCH
            self.jaw = JAW_HOLDING if overlapping else JAW_EMPTY

    def advance(self, distance: float) -> None:
        """Move the hand, and with it whatever it holds or pushes, until something meets a wall."""
        target = min(max(self.hand + distance, 0.0), self.hand_travel)
        if self.jaw == JAW_HOLDING:
            offset = self.block - self.hand
            target = min(max(target, -offset), self.block_travel - offset)
            self.block = target + offset
        elif self.jaw == JAW_EMPTY and self.hand < self.block:
            target = min(target, self.block_travel - self.contact)
            self.block = max(self.block, target + self.contact)
        elif self.jaw == JAW_EMPTY:
            target = max(target, self.contact)
            self.block = min(self.block, target - self.contact)
        self.hand = target

    def stored(self) -> bool:
        pushing = self.jaw == JAW_EMPTY and self.block - self.hand <= self.contact + TOUCH
        return pushing and self.block >= self.block_travel - TOUCH

    def read(self) -> Readings:
        return (
            self.measure(self.hand, self.hand_travel),
            self.measure(self.block, self.block_travel),
            self.jaw,
        )

    def measure(self, position: float, travel: float) -> float:
        if self.noise > 0.0:
            position += self.noise * self.rng.normal()
        return on_wire(min(max(position, 0.0), travel))


@functools.cache
def _optimum_on_lattice(settings: GripperSettings, cells: int = 100) -> float:
    """Solve the task on a rail cut into whole cells, with the world's own physics."""
    cell = settings.block_travel / cells
    world = Gripper(settings, seed=0)
    world.block_travel = cells
    world.contact = max(1, round(settings.contact / cell))
    world.hand_travel = max(round(settings.reach / cell), cells - world.contact)

    states: list[tuple[float, float, float]] = [(world.hand_travel, 0, JAW_OPEN)]
    numbers = {states[0]: 0}
    successors, done = [], []
    for number, state in enumerate(states):  # The list grows as states are found.
        row = []
        for action in range(len(ACTIONS)):
            world.hand, world.block, world.jaw = state
            if world.stored():
                done.append(number)
            elif action < LEFT:
                world.set_jaw(action == CLOSE)
            else:
                world.advance(1 if action == RIGHT else -1)
            after = (world.hand, world.block, world.jaw)
            if after not in numbers:
                numbers[after] = len(states)
                states.append(after)
            row.append(numbers[after])
        successors.append(row)

    after_one = np.array(successors).T
    probabilities = _stride_probabilities(
        settings.stride / cell, settings.jitter / cell, world.hand_travel
    )
    outcomes = [[(1.0, after_one[OPEN])], [(1.0, after_one[CLOSE])]]
    for direction in (LEFT, RIGHT):
        # A move of n cells is n moves of one cell.
        after_n, move = np.arange(len(states)), []
        for probability in probabilities:
            if probability > 0:
                move.append((probability, after_n))
            after_n = after_one[direction][after_n]
        outcomes.append(move)
    return float(fewest_expected_steps(outcomes, done)[0])


def _stride_probabilities(stride: float, jitter: float, longest: float) -> list[float]:
    """For moves of 0, 1, 2 ... cells. The last includes every stride longer than the rail."""
    jitter = max(jitter, 0.5)
    edges = np.arange(math.ceil(min(stride + jitter, longest)) + 2) - 0.5
    below = np.clip((edges - stride + jitter) / (2 * jitter), 0, 1)
    below[0], below[-1] = 0, 1
    return [float(probability) for probability in np.diff(below)]
