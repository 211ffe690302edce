"""The steps that the models are fitted to, each with the few that led up to it."""

import numpy as np

from controller.learners.smooth.arrays import Flags, Floats, Rows, evenly, spread
from controller.learners.smooth.tuning import TUNING
from firmware_protocol.description import Readings

NO_ACTION = -1  # Before the episode began, or not yet chosen.


def row_type(sensors: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("readings", float, (TUNING.lags + 2, sensors)),  # After the step, before it, and back.
            ("actions", int, (TUNING.longest_delay + 1,)),  # This step's, and back.
            ("reward", float),
            ("number", int),
            ("ended", bool),
            ("failed", bool),  # The readings after it are only a forecast.
        ],
        align=True,
    )


def step_from(readings: Readings, previous: Rows | None, action: int = NO_ACTION) -> Rows:
    """A step yet to be taken. Before an episode, the robot is taken to have stood still."""
    step = np.zeros(1, row_type(len(readings)))
    step["readings"], step["actions"] = readings, NO_ACTION
    step["actions"][0, 0] = action
    if previous is not None:
        step["readings"][0, 2:] = previous["readings"][0, 1:-1]
        step["actions"][0, 1:] = previous["actions"][0, :-1]
    return step


def begins_episode(rows: Rows) -> Flags:
    return np.asarray(rows["actions"][:, 1] == NO_ACTION)


class Memory:
    """A bounded set of steps, oldest first."""

    def __init__(self, sensors: int) -> None:
        self._store = np.zeros(TUNING.capacity, row_type(sensors))
        self.size = 0
        self.seen = 0

    @property
    def rows(self) -> Rows:
        return self._store[: self.size]

    def add(self, step: Rows) -> None:
        if self.size == TUNING.capacity:
            self._forget_nearest(step["readings"][0, 0])
        self._store[self.size] = step[0]
        self._store["number"][self.size] = self.seen
        self.size += 1
        self.seen += 1

    def thin(self, most: int) -> None:
        """Keep about so many steps, favouring the endings."""
        endings = np.flatnonzero(self.rows["ended"])[-most // 4 :]
        kept = self.rows[np.union1d(evenly(self.size, most), endings)]
        self.size = len(kept)
        self._store[: self.size] = kept

    def _forget_nearest(self, readings: Floats) -> None:
        """Drop the most similar of the older half, so that rare places stay in memory."""
        older = self._store["readings"][: self.size // 2, 0]
        nearest = (((older - readings) / spread(older)) ** 2).sum(axis=1).argmin()
        # NumPy moves plain bytes many times faster than it moves records.
        raw = self._store.view(np.uint8).reshape(self.size, -1)
        raw[nearest:-1] = raw[nearest + 1 :]
        self.size -= 1
