"""How a run is stored. docs/runs.md describes it; a change needs a new version and a migration."""

import json
import math
import struct
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from controller.config import Config
from controller.steps import Step
from drivers.contract import Outcome
from firmware_protocol.description import Description, Sensor

FILE_NAME = "journal.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Tolm")

# A step of unknown outcome has neither a reward nor readings after it, and is truncated.
_STEP_COLUMNS = """
    number INTEGER NOT NULL,
    episode INTEGER NOT NULL,
    before BLOB NOT NULL,
    action INTEGER NOT NULL,
    after BLOB,
    reward REAL,
    terminated INTEGER NOT NULL,
    truncated INTEGER NOT NULL"""

STEP_FIELDS = "number, episode, before, action, after, reward, terminated, truncated"

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE run (
    config TEXT NOT NULL, robot TEXT NOT NULL, physical INTEGER NOT NULL, rehearsed_in TEXT
);
CREATE TABLE sessions (
    started REAL NOT NULL, first_step INTEGER NOT NULL, port TEXT,
    tolman_version TEXT NOT NULL, learner_version INTEGER NOT NULL
);
CREATE TABLE steps ({_STEP_COLUMNS}, seconds REAL NOT NULL, PRIMARY KEY (number));
CREATE TABLE rehearsal (part INTEGER NOT NULL, {_STEP_COLUMNS});
CREATE TABLE events (
    after_step INTEGER NOT NULL, seconds REAL NOT NULL,
    category TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
);
"""


@dataclass(frozen=True)
class Header:
    config: Config
    robot: Description
    physical: bool
    rehearsed_in: str | None = None

    def to_row(self) -> tuple[str, str, bool, str | None]:
        robot = json.dumps(asdict(self.robot))
        return self.config.model_dump_json(), robot, self.physical, self.rehearsed_in

    @classmethod
    def from_row(cls, config: str, robot: str, physical: int, rehearsed_in: str | None) -> "Header":
        fields = json.loads(robot)
        fields["sensors"] = tuple(Sensor(**sensor) for sensor in fields["sensors"])
        fields["actions"] = tuple(fields["actions"])
        description = Description(**fields)
        return cls(Config.model_validate_json(config), description, bool(physical), rehearsed_in)


class Session(NamedTuple):
    """One `train` or `resume`."""

    started: float
    first_step: int
    port: str | None
    tolman_version: str
    learner_version: int


Category = Literal["fault", "text", "request", "answer"]


class Event(NamedTuple):
    """A fault, a line that the robot printed, a request to the operator, or its answer."""

    after_step: int
    seconds: float
    category: Category
    kind: str
    detail: str


class StepCodec:
    """Steps to rows of `STEP_FIELDS` and back. Readings are little-endian doubles."""

    def __init__(self, robot: Description) -> None:
        self.robot = robot
        self.readings = struct.Struct(f"<{len(robot.sensors)}d")

    def to_row(self, step: Step) -> tuple[Any, ...]:
        number, episode, readings, action, outcome, _ = step
        before = self.readings.pack(*readings)
        if outcome is None:
            return number, episode, before, action, None, None, 0, 1
        after, reward, terminated, truncated = outcome
        packed = self.readings.pack(*after)
        return number, episode, before, action, packed, reward, int(terminated), int(truncated)

    def from_row(self, row: tuple[Any, ...], previous: Step | None) -> Step:
        """Raises ValueError for a row that cannot follow `previous`, so none reaches a learner."""
        number, episode, before, action, after, reward, terminated, truncated = row
        readings, outcome, flaw = self.readings.unpack(before), None, None
        if previous and previous.outcome and not previous.ends_episode:
            expected = (previous.number + 1, previous.episode)
            if readings != previous.outcome.readings:
                flaw = "it does not start where the last step ended"
        else:
            expected = (previous.number + 1, previous.episode + 1) if previous else (1, 1)
            flaw = self.robot.flaw_in(readings)
        if after is not None:
            outcome = Outcome(self.readings.unpack(after), reward, terminated == 1, truncated == 1)
            flaw = flaw or self.robot.flaw_in(outcome.readings)
            if not math.isfinite(reward):
                flaw = f"its reward is {reward}"
        if (number, episode) != expected:
            flaw = "it is missing or out of order"
        elif action not in range(len(self.robot.actions)):
            flaw = f"the robot has no action {action!r}"
        if flaw:
            raise ValueError(f"step {expected[0]}: {flaw}")
        return Step(number, episode, readings, action, outcome)
