"""Many actions shift the readings by the same amount wherever they do anything at all.

Where one has proved so, its result in a new state can be predicted, and need be tried only if the
prediction would matter.
"""

import math
import operator
from array import array
from collections import Counter

from firmware_protocol.description import Description, Readings

UNPREDICTED = -2

# A shift is trusted once, by the rule of succession, it is this likely to hold next time.
_TRUST = 0.85


class Shift:
    """One action's usual effect. `targets[state]` is the known state that it should lead to."""

    def __init__(self, robot: Description, states: dict[Readings, int]) -> None:
        self.robot = robot
        self.states = states
        self.seen: Counter[Readings] = Counter()
        self.moves = 0
        self.commonest: Readings = ()
        self.trusted: Readings | None = None
        self.best_reward = -math.inf
        self.targets = array("q")

    def add_move(self, before: Readings, after: Readings, reward: float) -> None:
        shift = tuple(map(operator.sub, after, before))
        self.seen[shift] += 1
        self.moves += 1
        self.best_reward = max(self.best_reward, reward)
        if self.seen[shift] > self.seen[self.commonest]:
            self.commonest = shift
        likely = (self.seen[self.commonest] + 1) / (self.moves + 2) >= _TRUST
        trusted = self.commonest if likely else None
        if trusted != self.trusted:
            self.trusted = trusted
            self.targets = array("q", map(self._target, self.states))

    def add_state(self, readings: Readings) -> None:
        self.targets.append(self._target(readings))
        if self.trusted is not None:
            source = self.states.get(tuple(map(operator.sub, readings, self.trusted)))
            if source is not None:
                self.targets[source] = self.states[readings]

    def _target(self, readings: Readings) -> int:
        if self.trusted is None:
            return UNPREDICTED
        target = tuple(map(operator.add, readings, self.trusted))
        if self.robot.flaw_in(target):  # Off the edge of the sensors' range, so it stays put.
            target = readings
        return self.states.get(target, UNPREDICTED)
