"""The record of a robot step, and the running totals of many."""

from array import array
from typing import NamedTuple

from drivers.contract import Outcome
from firmware_protocol.description import Readings


class Step(NamedTuple):
    """Steps and episodes count from 1 through the run. An unknown outcome is None."""

    number: int
    episode: int
    readings: Readings
    action: int
    outcome: Outcome | None
    failed: bool = False

    @property
    def ends_episode(self) -> bool:
        return self.outcome is None or self.outcome.terminated or self.outcome.truncated


class RunStatistics:
    """Where a run stands: its finished episodes, and the one under way."""

    def __init__(self) -> None:
        self.steps = 0
        self.unknown_steps = 0
        self.lengths = array("q")
        self.returns = array("d")
        self.terminated = array("b")
        self.current_length = 0
        self.current_return = 0.0
        self.readings: Readings | None = None  # None between episodes.

    @property
    def episodes(self) -> int:
        return len(self.lengths)

    def add(self, step: Step) -> None:
        self.steps += 1
        self.current_length += 1
        outcome = step.outcome
        if outcome is None:
            self.unknown_steps += 1
        else:
            self.current_return += outcome.reward
            self.readings = outcome.readings
        if step.ends_episode:
            self.close_episode(terminated=outcome is not None and outcome.terminated)

    def close_episode(self, terminated: bool) -> None:
        self.lengths.append(self.current_length)
        self.returns.append(self.current_return)
        self.terminated.append(terminated)
        self.current_length, self.current_return, self.readings = 0, 0.0, None
