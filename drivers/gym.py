"""A Gymnasium environment as a robot."""

import inspect
import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from drivers.action_spaces import Actions
from drivers.contract import Driver, MoveFailed, Outcome, StepLost
from drivers.env import RobotEnv
from drivers.observation_spaces import Observations
from firmware_protocol.description import MAX_TEXT_LENGTH, Description, Readings
from firmware_protocol.errors import BadInput, RunFailed, TolmanError

Env = gymnasium.Env[Any, Any]

# Gymnasium's own wrappers that run a function of the user's, which may do anything.
_RUN_USERS_CODE = (
    wrappers.TransformAction,
    wrappers.TransformObservation,
    wrappers.TransformReward,
)


class GymDriver(Driver):
    """Readings and rewards are rounded to the wire's precision, as in every simulated world.

    `simulated` says whether the environment is only a simulation. Left out, it is one only if
    Gymnasium or Tolman wrote all of it: anything else may be driving hardware.
    """

    def __init__(
        self,
        env: Env,
        seed: int = 0,
        *,
        sensors: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        action_levels: int | None = None,
        simulated: bool | None = None,
    ) -> None:
        name = env.spec.id if env.spec else type(env.unwrapped).__name__
        if not _takes_a_seed(env.unwrapped):
            raise BadInput(_old_api(name, "reset() takes no seed"))
        self.env = env
        self._seed: int | None = seed
        self._robot_env = env.unwrapped if isinstance(env.unwrapped, RobotEnv) else None
        self._simulated = _is_simulation(env, simulated)
        self._observations = Observations(name, env.observation_space, sensors)
        self._actions = Actions(name, env.action_space, actions, action_levels)
        self.description = Description(
            name=name[:MAX_TEXT_LENGTH],
            sensors=self._observations.sensors,
            actions=self._actions.names,
            action_values=self._actions.values,
        )
        self._discrete = [sensor.discrete for sensor in self.description.sensors]

    @classmethod
    def make(
        cls, env_id: str, seed: int = 0, options: Mapping[str, Any] = {}, **settings: Any
    ) -> "GymDriver":
        """`options` go to the environment, and `settings` to the driver."""
        # Gymnasium's checker would only add warnings and tracebacks to this driver's errors.
        keywords: dict[str, Any] = {"disable_env_checker": True, **options}
        try:
            env = gymnasium.make(env_id, **keywords)
        except TolmanError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BadInput(f"Gymnasium cannot make {env_id}: {cause}") from error
        try:
            return cls(env, seed, **settings)
        except BaseException:
            _close(env)
            raise

    @property
    def replayable(self) -> bool:
        return self._simulated

    def reset(self) -> Readings:
        if self._robot_env:
            self._robot_env.driver.attendant = self.attendant
        result: Any = self.env.reset(seed=self._seed)
        self._seed = None
        match result:
            case [observation, Mapping() | None]:
                readings, flaw = self._read(observation)
            case _:
                raise RunFailed(_old_api(self.description.name, "reset() returns no info"))
        if flaw:
            raise RunFailed(f"After a reset, {self.description.name} {flaw}.")
        return readings

    def step(self, action: int) -> Outcome:
        self.check_action(action)
        name, command = self.description.name, self._actions.for_environment(action)
        try:
            observation, reward, terminated, truncated, info = self.env.step(command)
        except ValueError as error:
            if "expected 5, got 4" not in str(error):  # A wrapper may be the first to unpack them.
                raise
            raise RunFailed(_old_api(name, "step() returns four values")) from None
        if self._robot_env and info.get("unknown"):
            raise (MoveFailed if info.get("failed") else StepLost)(info["cause"])

        readings, flaw = self._read(observation)
        (rounded,) = array("f", [self._number(reward)])
        if not math.isfinite(rounded):
            flaw = f"gave a reward of {reward}"
        if flaw and self._simulated:
            raise RunFailed(f"{name} {flaw}.")
        if flaw:  # A real sensor has glitches, and one should not cost the run.
            self.attendant.note_fault("reading", f"{name} {flaw}")
            raise StepLost(f"The step was lost: {name} {flaw}.")
        return Outcome(readings, rounded, bool(terminated), bool(truncated and not terminated))

    def close(self) -> None:
        _close(self.env)

    def _read(self, observation: Any) -> tuple[Readings, str | None]:
        """The readings, and what is wrong with them, if anything."""
        try:
            exact = self._observations.flatten(observation)
        except (LookupError, TypeError, ValueError) as error:
            raise RunFailed(
                f"{self.description.name} gave an observation that lacks the shape of its "
                f"observation_space: {type(error).__name__}: {error}. Make the two agree."
            ) from None
        triples = zip(self._discrete, exact, array("f", exact), strict=True)
        readings = tuple([value if whole else rounded for whole, value, rounded in triples])
        if flaw := self.description.flaw_in(readings):
            flaw = self.description.flaw_in(tuple(exact)) or flaw
        return readings, flaw and f"left its own observation space: {flaw}"

    def _number(self, reward: Any) -> float:
        try:
            return float(reward.item() if isinstance(reward, np.ndarray) else reward)
        except (TypeError, ValueError):
            raise RunFailed(
                f"{self.description.name} gave the reward {reward!r:.60}. It must be one number."
            ) from None


def _is_simulation(env: Env, declared: bool | None) -> bool:
    inner = env.unwrapped
    if isinstance(inner, RobotEnv) and inner.driver.physical:
        return False
    if declared is not None:
        return declared
    return all(
        layer.simulated if type(layer) is RobotEnv else _is_gymnasiums_own(type(layer))
        for layer in _layers(env)
    )


def _layers(env: Env) -> Iterator[Env]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


def _is_gymnasiums_own(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.") and kind not in _RUN_USERS_CODE


def _takes_a_seed(env: Env) -> bool:
    try:
        inspect.signature(env.reset).bind_partial(seed=0)
    except TypeError:
        return False
    return True


def _old_api(name: str, symptom: str) -> str:
    return (
        f"{name} follows the old Gym API: its {symptom}. In Gymnasium's, "
        "reset(seed=None, options=None) returns (observation, info), and step(action) returns "
        "(observation, reward, terminated, truncated, info). Change it to that."
    )


def _close(env: Env) -> None:
    with suppress(Exception):  # It must not hide why the run ended.
        env.close()
