"""A Gymnasium environment as a robot."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from drivers.contract import Driver, Outcome
from firmware_protocol.description import (
    MAX_ACTIONS,
    MAX_SENSORS,
    MAX_TEXT_LENGTH,
    Description,
    Readings,
    Sensor,
)
from firmware_protocol.errors import BadInput, RunFailed

# Environments often write "no bound" as the largest float.
_UNBOUNDED = 1e30


class GymDriver(Driver):
    def __init__(self, env: gymnasium.Env[Any, Any], seed: int = 0) -> None:
        name = env.spec.id if env.spec else type(env.unwrapped).__name__
        actions = env.action_space
        if not isinstance(actions, spaces.Discrete) or actions.n > MAX_ACTIONS:
            raise BadInput(
                f"{name} acts in {actions}. Tolman needs Discrete actions, {MAX_ACTIONS} at most."
            )
        self.env = env
        self._first_action = int(actions.start)
        self._seed: int | None = seed
        self.description = Description(
            name=name[:MAX_TEXT_LENGTH],
            sensors=_sensors(name, env.observation_space),
            actions=tuple(str(self._first_action + index) for index in range(actions.n)),
        )

    @classmethod
    def make(cls, env_id: str, seed: int = 0, options: Mapping[str, Any] = {}) -> "GymDriver":
        try:
            env = gymnasium.make(env_id, **options)
        except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
            raise BadInput(f"Gymnasium cannot make {env_id}: {error}") from None
        return cls(env, seed)

    def reset(self) -> Readings:
        observation, _ = self.env.reset(seed=self._seed)
        self._seed = None
        return self._readings(observation)

    def step(self, action: int) -> Outcome:
        self.check_action(action)
        observation, reward, terminated, truncated, _ = self.env.step(self._first_action + action)
        if not math.isfinite(reward):
            raise RunFailed(f"{self.description.name} gave a reward of {reward}.")
        cut_off = bool(truncated and not terminated)
        return Outcome(self._readings(observation), float(reward), bool(terminated), cut_off)

    def close(self) -> None:
        with suppress(Exception):  # It must not hide why the run ended.
            self.env.close()

    def _readings(self, observation: Any) -> Readings:
        readings = tuple(np.asarray(observation, dtype=float).ravel().tolist())
        if flaw := self.description.flaw_in(readings):
            raise RunFailed(f"{self.description.name} left its own observation space: {flaw}.")
        return readings


def _sensors(name: str, space: gymnasium.Space[Any]) -> tuple[Sensor, ...]:
    low: Any
    high: Any
    match space:
        case spaces.Box():
            low, high = space.low, space.high
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape), np.ones(space.shape)
        case _:
            raise BadInput(
                f"{name} observes a {type(space).__name__}. "
                "Tolman takes Box, Discrete, MultiDiscrete or MultiBinary."
            )
    if np.size(low) > MAX_SENSORS:
        raise BadInput(f"{name} observes {np.size(low):,} numbers; the limit is {MAX_SENSORS}.")
    continuous = np.issubdtype(space.dtype, np.floating)
    ranges = zip(np.ravel(low).tolist(), np.ravel(high).tolist(), strict=True)
    return tuple(
        Sensor(
            f"s{index}",
            "continuous" if continuous else "discrete",
            float(least) if least > -_UNBOUNDED else -math.inf,
            float(most) if most < _UNBOUNDED else math.inf,
        )
        for index, (least, most) in enumerate(ranges)
    )
