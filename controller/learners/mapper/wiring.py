"""Which way each action moves the robot, and which sensor faces which way.

Every possible wiring runs a small hidden Markov model, whose state is the look of the robot's
cell: its four walls. A blocked push leaves the look as it was, and a move leaves the way back open.
"""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.learners.base import Transition
from controller.learners.mapper.grid import DIRECTIONS, STEPS, opposite
from controller.learners.mapper.senses import Senses
from controller.learners.mapper.tuning import TUNING
from firmware_protocol.description import Readings
from firmware_protocol.grid import SOLID

Chances = NDArray[np.float64]


# Without a position, turning or mirroring the map changes nothing: only opposites matter.
_PAIRINGS = ((0, 1, 2, 3), (0, 2, 1, 3), (0, 1, 3, 2))
_LOOKS = np.arange(SOLID + 1)
_BLOCKED = np.array([_LOOKS >> direction & 1 for direction in DIRECTIONS])
_BACK_OPEN = 1 - _BLOCKED[[opposite(direction) for direction in DIRECTIONS]]
# The chance of each look read, by the true look.
_READ_AS = TUNING.misreading ** _BLOCKED.sum(axis=0)[_LOOKS[:, None] ^ _LOOKS]


class Wiring(NamedTuple):
    directions: tuple[int, ...]  # By action.
    facing: tuple[int, ...]  # By direction: the wall bit that looks that way.
    inverted: int  # The wall bits that read low at a wall.

    def walls(self, bits: int) -> int:
        """The walls as in `Layout.walls`: a bit for each direction."""
        return sum(((bits ^ self.inverted) >> self.facing[d] & 1) << d for d in DIRECTIONS)


class WiringEstimate:
    """The likeliest wiring so far. Arrays are indexed by motors, then sensors, then look."""

    def __init__(self, senses: Senses) -> None:
        self.senses = senses
        orders = list(permutations(DIRECTIONS))
        self.motors = np.array(orders if senses.axes else _PAIRINGS)
        self.sensors = list(product(orders, range(SOLID + 1)))
        facing, inverted = (np.array(column) for column in zip(*self.sensors, strict=True))
        walls = (_LOOKS[:, None, None] ^ inverted[:, None]) >> facing & 1
        self.looks = walls @ (1 << np.array(DIRECTIONS))  # By the bits read, then by sensors.
        prior = np.where((inverted == 0) | (inverted == SOLID), 1.0, TUNING.mixed_polarity)
        self.prior = np.tile(prior / prior.sum() / len(self.motors), (len(self.motors), 1))
        self.chances = self.prior
        self.chosen = (0, 0)
        self.lead = TUNING.lead
        self.tried = np.zeros((len(_LOOKS), len(DIRECTIONS)), dtype=int)
        self.belief: Chances | None = None
        self.previous: Transition | None = None
        self.unchanged_for = 0

    @property
    def best(self) -> Wiring:
        motors, sensors = self.chosen
        return Wiring(tuple(self.motors[motors].tolist()), *self.sensors[sensors])

    def learn(self, transition: Transition, routine: bool) -> None:
        """A route taken again and again is no news, and would only add up the model's errors."""
        pair = self.senses.bits(transition.readings), transition.action
        self.tried[pair] += 1
        stale = routine and self.tried[pair] > TUNING.routine_tries
        if stale or self.chances[self.chosen] > TUNING.beyond_doubt:
            self.break_sequence()
        else:
            self._weigh(transition)
        if transition.terminated:
            self.lead = TUNING.lead_over_success
            kept = np.minimum(self.chances, TUNING.lead_kept * self.chances[self.chosen])
            self.chances = kept / kept.sum()

    def break_sequence(self) -> None:
        """The next step will not follow on from the last one weighed."""
        self.belief, self.previous, self.unchanged_for = None, None, 0

    def reopen(self) -> None:
        """Allow that the robot is now wired otherwise."""
        self.chances = TUNING.settled * self.chances + (1 - TUNING.settled) * self.prior
        self.lead = TUNING.lead

    def experiment(self, readings: Readings) -> int | None:
        """An action seldom tried at such readings, if the wiring has long been in doubt."""
        tried = self.tried[self.senses.bits(readings)]
        due = tried.min() < self.tried.sum() // TUNING.steps_per_experiment
        return int(tried.argmin()) if due and self.chances[self.chosen] < TUNING.settled else None

    def _weigh(self, transition: Transition) -> None:
        belief = self._read(transition.readings) if self.belief is None else self.belief
        belief = belief @ self._changes(transition)[self.motors[:, transition.action]]
        belief *= self._read(transition.next_readings)
        fits = belief.sum(axis=-1)
        self.belief = belief / fits[..., None]
        chances = self.chances * fits * self._returns(transition)
        self.chances = chances / chances.sum() + TUNING.never_ruled_out
        if self.chances.max() > self.lead * self.chances[self.chosen]:
            self.chosen = divmod(int(self.chances.argmax()), len(self.sensors))
        unchanged = transition.readings == transition.next_readings
        self.unchanged_for = self.unchanged_for + 1 if unchanged else 0
        self.previous = transition

    def _read(self, readings: Readings) -> Chances:
        """The chance of these readings, by sensors and look. No robot is walled in."""
        chances: Chances = _READ_AS[self.looks[self.senses.bits(readings)]] * (_LOOKS != SOLID)
        return chances

    def _changes(self, transition: Transition) -> Chances:
        """The chance of each look after a push, by its direction and the look before."""
        # The longer nothing changes, the likelier a long corridor, so that it is walked to its end.
        keeps = min((self.unchanged_for + 1) / (self.unchanged_for + 2), TUNING.most_same_look)
        same, back_open = np.eye(len(_LOOKS)), _BACK_OPEN[:, None, :]
        after_move = back_open * (keeps * same + (1 - keeps) / back_open.sum(axis=-1)[..., None])
        after_move /= after_move.sum(axis=-1, keepdims=True)
        moves = (1 - _BLOCKED[..., None]) * (1 - TUNING.slip)
        moved, stayed = moves * after_move, (1 - moves) * same
        start = self.senses.position(transition.readings)
        end = self.senses.position(transition.next_readings)
        if start is not None and end is not None:
            moved *= (np.array(STEPS) == end - start)[:, None, None]
            stayed *= start == end
        changes: Chances = moved + stayed + TUNING.inexplicable
        return changes

    def _returns(self, transition: Transition) -> Chances:
        """By motors: a push that undoes the last move should bring the old readings back."""
        before, after, previous = transition.readings, transition.next_readings, self.previous
        if previous is None or before in (previous.readings, after):
            return np.ones(1)
        undoes = (self.motors[:, previous.action] - self.motors[:, transition.action]) % 4 == 2
        return np.where(
            undoes, TUNING.return_odds if after == previous.readings else 1 / TUNING.return_odds, 1
        )[:, None]
