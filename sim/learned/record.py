"""Recorded episodes as arrays, with a context for each step.

A context is what a model may know before a step, indexed [age, number]. Age 0 has the readings and
the action, one-hot. Each later age has an earlier step's change in the readings, and its action.
Before the start of an episode, those are all 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from firmware_protocol.description import Description
from sim.fitting import Flags, Floats
from sim.learned.stored import HIDDEN_STATE, MAX_HISTORY, Episode, width

Indices = NDArray[np.intp]

# A discrete sensor with more values than this is taken to measure something, as an encoder does.
_MOST_LABELS = 16
_FEW_VALUES = 4

# A simulated reading stays within this many recorded ranges of those recorded, and so finite.
_FURTHEST = 10


class Space:
    """The arithmetic of one robot's readings and contexts."""

    def __init__(self, robot: Description, episodes: Sequence[Episode]) -> None:
        self.sensors, self.width = len(robot.sensors), width(robot)
        self.hidden_state = robot.sensors[-1] is HIDDEN_STATE
        self.discrete = np.array([sensor.discrete for sensor in robot.sensors])
        low, high = np.array([(sensor.low, sensor.high) for sensor in robot.sensors], float).T
        paths = [np.array(episode.path) for episode in episodes]
        seen = np.concatenate(paths)

        # Switches, modes and cells: these take no trend, and are never near but only the same.
        few_values = [len(np.unique(column)) <= _FEW_VALUES for column in seen.T]
        self.labels: Flags = (self.discrete & (high - low < _MOST_LABELS)) | few_values
        self.labels |= self.hidden_state

        jumps = np.abs(np.concatenate([np.diff(path, axis=0) for path in paths]))
        self.fixed: Flags = ~jumps.any(axis=0)  # For a whole episode, as a set-point may be.
        period = high - low + self.discrete
        # A bearing moves a little at a time, but for a jump from one end of its range to the other.
        far, near = jumps > 0.75 * period, jumps < 0.25 * period
        self.wraps = far.any(axis=0) & (far | near).all(axis=0) & ~self.labels
        self.period, self.origin = period[self.wraps], low[self.wraps]

        margin = _FURTHEST * np.ptp(seen, axis=0)
        self.low = np.where(self.wraps, -np.inf, np.maximum(low, seen.min(axis=0) - margin))
        self.high = np.where(self.wraps, np.inf, np.minimum(high, seen.max(axis=0) + margin))

    def change(self, before: Floats, after: Floats) -> Floats:
        """The short way round, for a reading that wraps."""
        change = after - before
        if self.period.size:
            change[..., self.wraps] -= self.period * np.round(change[..., self.wraps] / self.period)
        return change

    def possible(self, readings: Floats) -> Floats:
        """The nearest readings that the sensors could give."""
        readings = np.where(self.discrete, readings.round(), readings).clip(self.low, self.high)
        if self.period.size:
            turned = readings[..., self.wraps] - self.origin
            readings[..., self.wraps] = self.origin + turned % self.period
        return readings

    def readings(self, contexts: Floats) -> Floats:
        return contexts[:, 0, : self.sensors]

    def at_start(self, readings: Floats) -> Floats:
        contexts = np.zeros((len(readings), MAX_HISTORY + 1, self.width))
        contexts[:, 0, : self.sensors] = readings
        return contexts

    def with_actions(self, contexts: Floats, actions: Indices) -> Floats:
        contexts = contexts.copy()
        contexts[np.arange(len(contexts)), 0, self.sensors + actions] = 1
        return contexts

    def after(self, contexts: Floats, readings: Floats) -> Floats:
        """A step later, with no action chosen yet."""
        later = self.at_start(readings)
        later[:, 1:] = contexts[:, :-1]
        later[:, 1, : self.sensors] = self.change(self.readings(contexts), readings)
        return later


@dataclass(frozen=True)
class Record:
    """A row for each step, in order."""

    contexts: Floats
    actions: Indices
    after: Floats
    rewards: Floats
    terminated: Flags
    failed: Flags
    episode: Indices

    @property
    def done(self) -> Self:
        """Without the moves that failed."""
        return self[~self.failed]

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice | Flags | Indices) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


def tabulate(robot: Description, episodes: Sequence[Episode]) -> tuple[Record, Space]:
    space, rows = Space(robot, episodes), []
    for number, episode in enumerate(episodes):
        context = space.at_start(np.array([episode.start]))
        for count, (action, readings, reward) in enumerate(episode.moves, 1):
            context = space.with_actions(context, np.array([action]))
            end = episode.end if count == len(episode.moves) else None
            flags = end == "terminated", end == "failed"
            rows.append((context[0], action, readings, reward, *flags, number))
            context = space.after(context, np.array([readings]))
    return Record(*map(np.array, zip(*rows, strict=True))), space
