"""A model file: a robot's recorded steps, and the rules for resampling them, as JSON.

Any change to what these numbers mean needs a new `VERSION`, and the old one must still open.
"""

import json
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput

FORMAT, VERSION = "tolman-model", 1

MAX_BYTES = 8_000_000
MAX_STEPS = 5_000
MAX_VALUES = 200_000  # Steps times the count of sensors and actions.
MAX_HISTORY = 6

HIDDEN_STATE = Sensor("(hidden state)", "discrete", 0, MAX_STEPS)

Number = Annotated[float, Field(ge=-1e30, le=1e30)]
Trend = Literal["copy", "shift", "linear", "kernel"]


class Move(NamedTuple):
    """An action, and the readings and reward that followed."""

    action: int
    readings: tuple[Number, ...]
    reward: Number


class Stored(BaseModel):
    # A sensor's range may be infinite, for which JSON has no number.
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")


class Episode(Stored):
    """`end` tells of the last move. One that failed has the readings from before it."""

    start: tuple[Number, ...]
    moves: list[Move] = Field(min_length=1)
    end: Literal["terminated", "failed", "cut off"]

    @property
    def path(self) -> list[tuple[float, ...]]:
        """All its readings."""
        return [self.start, *(move.readings for move in self.moves)]


class Rule(Stored):
    """How to resample one part of a step. There is a weight for each number in the context."""

    history: int = Field(ge=0, le=MAX_HISTORY)
    trend: Trend
    weights: list[Annotated[Number, Field(ge=0)]]


class Rules(Stored):
    failure: Rule
    readings: Rule
    ending: Rule
    reward: Rule
    penalty: Annotated[Number, Field(ge=0)]  # Taken off the reward of a step that is not covered.


class StoredModel(Stored):
    format: str = FORMAT
    version: int = VERSION
    robot: Description
    time_limit: int | None = Field(ge=1)
    hidden_state: bool = False  # If so, its number follows each set of readings.
    rules: Rules
    episodes: list[Episode] = Field(min_length=1)

    @property
    def recorded(self) -> Description:
        return as_recorded(self.robot, self.hidden_state)

    @model_validator(mode="after")
    def _check(self) -> Self:
        robot, moves = self.recorded, [move for each in self.episodes for move in each.moves]
        if len(moves) > most_steps(robot):
            raise ValueError(f"it is past the limit of {most_steps(robot):,} steps")
        if len(moves) == sum(each.end == "failed" for each in self.episodes):
            raise ValueError("each of its moves failed")
        if any(move.action not in range(len(robot.actions)) for move in moves):
            raise ValueError("a step has an action that the robot lacks")
        for readings in (readings for each in self.episodes for readings in each.path):
            if flaw := robot.flaw_in(readings):
                raise ValueError(flaw)
        rules = self.rules
        for rule in (rules.failure, rules.readings, rules.ending, rules.reward):
            if len(rule.weights) != (rule.history + 1) * width(robot):
                raise ValueError("a rule has the wrong count of weights")
        return self


def as_recorded(robot: Description, hidden_state: bool) -> Description:
    """A hidden state is recorded as if one more sensor read it."""
    return replace(robot, sensors=(*robot.sensors, HIDDEN_STATE)) if hidden_state else robot


def width(robot: Description) -> int:
    """How many numbers each step adds to a context."""
    return len(robot.sensors) + len(robot.actions)


def most_steps(robot: Description) -> int:
    return min(MAX_STEPS, MAX_VALUES // width(robot))


def parse(text: str | bytes, source: object) -> StoredModel:
    try:
        values = json.loads(text)
        if not isinstance(values, dict) or values.get("format") != FORMAT:
            raise ValueError("it is not a Tolman model")
        if (version := values.get("version")) == VERSION:
            return StoredModel.model_validate(values)
        if not isinstance(version, int) or version < VERSION:
            raise ValueError("it has no version")
    except ValidationError as invalid:
        first = invalid.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".replace("Value error, ", "")
    except (ValueError, RecursionError, BadInput) as error:
        cause = str(error)
    else:
        raise BadInput(
            f"{source} is a model of version {version}, newer than this Tolman's {VERSION}. "
            "Upgrade Tolman to use it."
        )
    raise BadInput(
        f"{source} is damaged ({cause.strip()[:200]}). Restore it from a copy, or remove it and "
        "run 'tolman calibrate' again."
    )
