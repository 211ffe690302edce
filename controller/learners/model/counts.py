"""What each action has led to in each state, and how likely it is to do something new."""

import math
from array import array

import numpy as np
from numpy.typing import NDArray

from firmware_protocol.description import Readings

ENDED = -1

# A pair tried this often is taken to have shown all that it can do.
_MOST_TRIES = 30
_MOST_EXITS = 8

# The most tries' worth of weight that an even split gets against a pair's own counts.
_MOST_SMOOTHING = 50

# A streak this unlikely under a pair's earlier record means that the world has changed.
_CHANGE_ODDS = 1e-5


class Counts:
    """A pair is numbered state * actions + action. An outcome is one way that a pair has gone."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.states: dict[Readings, int] = {}

        # By pair. An exit is an outcome other than staying put.
        self.tries = array("q")
        self.exits = array("q")
        self.has_stayed = array("q")
        self.outcomes_of: dict[int, dict[tuple[int, float], int]] = {}
        self.streaks: dict[int, tuple[int, int]] = {}

        # By outcome.
        self.pair = array("q")
        self.after = array("q")
        self.count = array("q")
        self.reward = array("d")

        # By a pair's tries, exits and staying: how many were tried again, and found a new exit.
        self.retried = np.zeros((_MOST_TRIES + 1, _MOST_EXITS + 1, 2))
        self.surprised = np.zeros_like(self.retried)

    def number(self, readings: Readings) -> int:
        if readings not in self.states:
            self.states[readings] = len(self.states)
            for column in (self.tries, self.exits, self.has_stayed):
                column.extend([0] * self.actions)
        return self.states[readings]

    def add(self, pair: int, after: int, reward: float) -> None:
        outcomes = self.outcomes_of.setdefault(pair, {})
        outcome = outcomes.setdefault((after, float(np.sign(reward))), len(self.count))
        if outcome == len(self.count):
            self.pair.append(pair)
            self.after.append(after)
            self.count.append(0)
            self.reward.append(reward)
        stayed = after == pair // self.actions
        new_exit = self.count[outcome] == 0 and not stayed
        tries, exits = min(self.tries[pair], _MOST_TRIES), min(self.exits[pair], _MOST_EXITS)
        self.retried[tries, exits, self.has_stayed[pair]] += 1
        self.surprised[tries, exits, self.has_stayed[pair]] += new_exit
        self.tries[pair] += 1
        self.exits[pair] += new_exit
        self.has_stayed[pair] |= stayed
        self.count[outcome] += 1
        self.reward[outcome] += (reward - self.reward[outcome]) / self.count[outcome]
        if self._streak_is_a_change(pair, outcome):
            for other in outcomes.values():
                self.count[other] = 0
            self.count[outcome] = self.tries[pair] = self.streaks[pair][1]
            self.exits[pair], self.has_stayed[pair] = not stayed, stayed

    def chances(self) -> NDArray[np.float64]:
        """Each outcome's chance, drawn towards an even split as far as all pairs split evenly."""
        pairs, counts = np.array(self.pair), np.array(self.count)
        tries = np.array(self.tries)[pairs]
        even = (counts > 0) / np.bincount(pairs, counts > 0)[pairs]
        # The method of moments for a symmetric Dirichlet prior, from the chi-squared statistic.
        freedom = even * (1 / np.where(counts > 0, even, 1) - 1)
        chi_squared = ((counts - tries * even) ** 2 / np.where(counts > 0, tries * even, 1)).sum()
        unevenness = (chi_squared - freedom.sum() + 1) / ((freedom * (tries - 1)).sum() + 1)
        smoothing = 1 / np.clip(unevenness, 1 / _MOST_SMOOTHING, 1) - 1
        chances: NDArray[np.float64] = (counts + smoothing * even) / (tries + smoothing)
        return chances

    def novelty(self) -> NDArray[np.float64]:
        """Each pair's chance of a new exit next time, going by others with the same record."""
        # Until others have been tried again, expect as much as the world has been random.
        varied = np.add(self.exits, self.has_stayed) > 1
        randomness = varied.sum() / (self.retried[1].sum() + 1)
        prior = randomness / np.arange(1, _MOST_TRIES + 2)[:, None, None]
        chances: NDArray[np.float64] = (self.surprised + 2 * prior) / (self.retried + 2)
        # A record that few pairs have shared gets the benefit of one standard error.
        chances += np.sqrt(chances / (self.retried + 2))
        chances[0] = chances[_MOST_TRIES] = 0
        tries, exits = np.minimum(self.tries, _MOST_TRIES), np.minimum(self.exits, _MOST_EXITS)
        return chances[tries, exits, self.has_stayed]

    def _streak_is_a_change(self, pair: int, outcome: int) -> bool:
        last, length = self.streaks.get(pair, (outcome, 0))
        length = length + 1 if last == outcome else 1
        self.streaks[pair] = (outcome, length)
        alike, tries = self.count[outcome], self.tries[pair]
        # The chance of the streak, by the rule of succession from the tries before it.
        log_odds = math.lgamma(alike + 0.5) - math.lgamma(alike - length + 0.5)
        log_odds -= math.lgamma(tries + 1) - math.lgamma(tries - length + 1)
        return log_odds < math.log(_CHANGE_ODDS)
