"""SARSA(lambda) with tile coding and replacing traces (Sutton, 1996)."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from controller.learners.base import Learner, Transition
from firmware_protocol import settings as config
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

_FAINTEST_TRACE = 0.01
_MOST_TRACES = 100


class SarsaSettings(config.Settings):
    tiles: int = Field(8, ge=1)  # Along each sensor.
    tilings: int = Field(8, ge=1)
    rate: float = Field(0.5, gt=0)
    trace: float = Field(0.9, ge=0, le=1)
    discount: float = Field(0.99, gt=0, le=1)
    epsilon: float = Field(0.0, ge=0, le=1)
    initial_value: float = 0.0


class Sarsa(Learner):
    """It settles on its next action as it observes, because the update needs that action."""

    Settings = SarsaSettings
    settings: SarsaSettings

    def __init__(self, robot: Description, settings: SarsaSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "sarsa")
        sensors, side = len(robot.sensors), settings.tiles + 1
        self.low = np.array([sensor.low for sensor in robot.sensors])
        self.scale = settings.tiles / np.array([each.high - each.low for each in robot.sensors])
        tilings = np.arange(settings.tilings)
        self.offsets = np.outer(tilings, 2 * np.arange(sensors) + 1) / settings.tilings % 1
        self.strides = side ** np.arange(sensors)
        self.first_tiles = tilings * side**sensors
        shape = settings.tilings * side**sensors, len(robot.actions)
        self.weights = np.full(shape, settings.initial_value / settings.tilings)
        fading = (settings.discount * settings.trace) ** np.arange(_MOST_TRACES)
        self.fading = fading[fading >= _FAINTEST_TRACE].repeat(settings.tilings)
        self.visited = np.zeros(0, int)  # Flat indices of weights, latest first.
        self.steps = 0
        self.next_action: int | None = None

    @classmethod
    def objection(cls, robot: Description, settings: SarsaSettings) -> str | None:
        return None if all(sensor.bounded for sensor in robot.sensors) else "needs bounded sensors"

    def choose(self, readings: Readings, step: int) -> int:
        if self.next_action is not None:
            return self.next_action
        return self._pick(self.weights[self._tiles(readings)].sum(axis=0))

    def observe(self, transition: Transition) -> None:
        readings, action, target, next_readings, terminated = transition
        self.steps += 1
        if not terminated:
            values = self.weights[self._tiles(next_readings)].sum(axis=0)
            self.next_action = self._pick(values)
            target += self.settings.discount * values[self.next_action]
        weights = self.weights.ravel()
        active = self._tiles(readings) * len(self.robot.actions) + action
        self.visited = np.append(active, self.visited)[: len(self.fading)]
        traced, latest = np.unique(self.visited, return_index=True)
        error = target - weights[active].sum()
        weights[traced] += self.settings.rate / self.settings.tilings * error * self.fading[latest]

    def end_episode(self) -> None:
        self.visited, self.next_action = np.zeros(0, int), None

    def _tiles(self, readings: Readings) -> NDArray[np.int64]:
        cells = ((np.array(readings) - self.low) * self.scale + self.offsets).astype(int)
        return np.asarray(self.first_tiles + cells @ self.strides)

    def _pick(self, values: NDArray[np.float64]) -> int:
        exploring = self.rng.at(2 * self.steps) < self.settings.epsilon
        options = np.flatnonzero(exploring | (values == values.max()))
        return int(options[int(self.rng.at(2 * self.steps + 1) * len(options))])
