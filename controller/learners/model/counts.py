"""What each action has led to in each state, and how likely it is to do something new."""

import math
from array import array

import numpy as np
from numpy.typing import NDArray

from controller.learners.base import Forecast
from firmware_protocol.description import Readings

TERMINAL = -1

# A pair tried this often is taken to have shown all that it can do.
_MOST_TRIES = 30
_MOST_EXITS = 8

# The most pseudo-counts that the uniform prior gets against a pair's own counts.
_MOST_SMOOTHING = 50

# A streak this unlikely under a pair's earlier counts means that the world has changed.
_CHANGE_ODDS = 1e-5


class Counts:
    """A pair is numbered state * actions + action. An outcome is a next state.

    Endings have no state to tell them apart, so the sign of the reward does. Elsewhere rewards are
    only averaged: noise in them would make a reliable action look as if it had more to show.
    """

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.states: dict[Readings, int] = {}
        self.readings: list[Readings] = []  # By state.

        # By pair. An exit is an outcome other than staying put.
        self.tries = array("q")
        self.exits = array("q")
        self.has_stayed = array("q")
        self.outcomes_of: dict[int, dict[tuple[int, float], int]] = {}
        self.streaks: dict[int, tuple[int, int]] = {}

        # By outcome.
        self.pair = array("q")
        self.next_state = array("q")
        self.count = array("q")
        self.reward = array("d")

        # By a pair's tries, exits and staying: how many were tried again, and found a new exit.
        self.retried = np.zeros((_MOST_TRIES + 1, _MOST_EXITS + 1, 2))
        self.found_new_exit = np.zeros_like(self.retried)

    def state_number(self, readings: Readings) -> int:
        if readings not in self.states:
            self.states[readings] = len(self.states)
            self.readings.append(readings)
            for column in (self.tries, self.exits, self.has_stayed):
                column.extend([0] * self.actions)
        return self.states[readings]

    def add(self, pair: int, next_state: int, reward: float) -> None:
        outcomes = self.outcomes_of.setdefault(pair, {})
        ending = float(np.sign(reward)) if next_state == TERMINAL else 0.0
        outcome = outcomes.setdefault((next_state, ending), len(self.count))
        if outcome == len(self.count):
            self.pair.append(pair)
            self.next_state.append(next_state)
            self.count.append(0)
            self.reward.append(reward)
        stayed = next_state == pair // self.actions
        new_exit = self.count[outcome] == 0 and not stayed
        tries, exits = min(self.tries[pair], _MOST_TRIES), min(self.exits[pair], _MOST_EXITS)
        self.retried[tries, exits, self.has_stayed[pair]] += 1
        self.found_new_exit[tries, exits, self.has_stayed[pair]] += new_exit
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

    def likeliest(self, pair: int) -> Forecast | None:
        outcomes = self.outcomes_of.get(pair, {}).values()
        running = [each for each in outcomes if self.next_state[each] != TERMINAL]
        if not running:
            return None
        outcome = max(running, key=self.count.__getitem__)
        return Forecast(self.readings[self.next_state[outcome]], self.reward[outcome])

    def probabilities(self) -> NDArray[np.float64]:
        """Each outcome's posterior mean, under a Dirichlet prior that is fitted to all pairs."""
        pairs, counts = np.array(self.pair), np.array(self.count)
        tries = np.array(self.tries)[pairs]
        uniform = (counts > 0) / np.bincount(pairs, counts > 0)[pairs]
        # The method of moments for a symmetric Dirichlet prior, from the chi-squared statistic.
        freedom = uniform * (1 / np.where(counts > 0, uniform, 1) - 1)
        chi_squared = (
            (counts - tries * uniform) ** 2 / np.where(counts > 0, tries * uniform, 1)
        ).sum()
        dispersion = (chi_squared - freedom.sum() + 1) / ((freedom * (tries - 1)).sum() + 1)
        smoothing = 1 / np.clip(dispersion, 1 / _MOST_SMOOTHING, 1) - 1
        probabilities: NDArray[np.float64] = (counts + smoothing * uniform) / (tries + smoothing)
        return probabilities

    def novelty(self) -> NDArray[np.float64]:
        """Each pair's chance of a new exit next time, from other pairs with the same counts."""
        # The prior is the share of retried pairs that have shown more than one outcome.
        varied = np.add(self.exits, self.has_stayed) > 1
        randomness = varied.sum() / (self.retried[1].sum() + 1)
        prior = randomness / np.arange(1, _MOST_TRIES + 2)[:, None, None]
        probabilities: NDArray[np.float64] = (self.found_new_exit + 2 * prior) / (self.retried + 2)
        # Add one standard error, for an upper confidence bound.
        probabilities += np.sqrt(probabilities / (self.retried + 2))
        probabilities[0] = probabilities[_MOST_TRIES] = 0
        tries, exits = np.minimum(self.tries, _MOST_TRIES), np.minimum(self.exits, _MOST_EXITS)
        return probabilities[tries, exits, self.has_stayed]

    def _streak_is_a_change(self, pair: int, outcome: int) -> bool:
        last, length = self.streaks.get(pair, (outcome, 0))
        length = length + 1 if last == outcome else 1
        self.streaks[pair] = (outcome, length)
        alike, tries = self.count[outcome], self.tries[pair]
        # The chance of the streak, by the rule of succession from the tries before it.
        log_odds = math.lgamma(alike + 0.5) - math.lgamma(alike - length + 0.5)
        log_odds -= math.lgamma(tries + 1) - math.lgamma(tries - length + 1)
        return log_odds < math.log(_CHANGE_ODDS)
