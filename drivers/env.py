"""Any driver, a robot on a serial port included, as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from drivers.contract import Driver, StepLost
from firmware_protocol.description import Readings

Observation = NDArray[Any]


class RobotEnv(gymnasium.Env[Observation, int]):
    """A step of unknown outcome repeats the last readings, truncated, with `info["unknown"]`.

    A robot's chances cannot be seeded. A simulator's can: `reseed` makes a new one from a seed.
    """

    def __init__(self, driver: Driver, reseed: Callable[[int], Driver] | None = None) -> None:
        self.driver = driver
        self._reseed = reseed
        self._seeded = False
        self._readings: Readings | None = None
        robot = driver.description
        low = np.array([sensor.low for sensor in robot.sensors])
        high = np.array([sensor.high for sensor in robot.sensors])
        self.action_space: spaces.Space[Any] = spaces.Discrete(len(robot.actions))
        if robot.discrete:
            self.observation_space = spaces.MultiDiscrete(high - low + 1, start=low)
        else:
            self.observation_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._reseed and (seed is not None or not self._seeded):
            self.driver.close()
            self.driver = self._reseed(self.np_random_seed)
            self._seeded = True
        self._readings = self.driver.reset()
        return self._observation(self._readings), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._readings is None:
            raise gymnasium.error.ResetNeeded("Call reset() before the first step.")
        try:
            self._readings, reward, terminated, truncated = self.driver.step(int(action))
        except StepLost:
            return self._observation(self._readings), 0.0, False, True, {"unknown": True}
        return self._observation(self._readings), reward, terminated, truncated, {}

    def close(self) -> None:
        self.driver.close()

    def _observation(self, readings: Readings) -> Observation:
        return np.array(readings, dtype=self.observation_space.dtype)
