"""Kimura's chain: four states in a row, each sensed as a random point in its own cube."""

from typing import Literal

from pydantic import Field

from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from sim.world import WorldSettings, on_wire

STATES = 4


class ChainSettings(WorldSettings):
    kind: Literal["chain"] = "chain"
    slip: float = Field(0.5, ge=0, lt=1)

    def describe(self) -> Description:
        return Description(
            name="chain",
            sensors=tuple(Sensor(f"x{i}", "continuous", -0.5, 1.5) for i in range(STATES)),
            actions=tuple(f"a{i}" for i in range(STATES)),
            longest_action_ms=1000,
        )

    def build(self, seed: int) -> "Chain":
        return Chain(self, seed)

    def optimum(self) -> float:
        return STATES / (1 - self.slip)


class Chain:
    """In state i, action i leads forward and action i + 2 back, unless the move slips."""

    def __init__(self, settings: ChainSettings, seed: int) -> None:
        self.slip = settings.slip
        self.rng = CounterRng(seed, "world")
        self.state = 0

    def reset(self) -> Readings:
        self.state = 0
        return self.read()

    def step(self, action: int) -> tuple[Readings, float, bool]:
        done = False
        if self.rng.uniform() >= self.slip:
            if action == self.state:
                done = self.state == STATES - 1
                self.state = min(self.state + 1, STATES - 1)
            elif action == (self.state + 2) % STATES:
                self.state = max(self.state - 1, 0)
        return self.read(), 1.0 if done else 0.0, done

    def read(self) -> Readings:
        return self.coordinate(0), self.coordinate(1), self.coordinate(2), self.coordinate(3)

    def coordinate(self, axis: int) -> float:
        return on_wire(self.rng.uniform() + (0.5 if axis == self.state else -0.5))
