"""The steps so far, with readings and rewards turned into small whole numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controller.learners.automaton.tuning import MOST_GRADES, MOST_READINGS, MOST_STEPS, TUNING
from firmware_protocol.description import Description, Readings

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Records = NDArray[Any]

# Readings 0 and 1 stand for an ending, without a prize and with one.
DEFEAT, ENDINGS = 0, 2
# In every model, state 0 comes before an episode, and states 1 and 2 are the endings.
START, FIRST = 0, 3

STEP = np.dtype([("action", "i8"), ("reading", "i8"), ("grade", "i8"), ("reward", "f8")])


def normalised(counts: Floats, axis: int | tuple[int, ...]) -> Floats:
    return np.ascontiguousarray(counts / (counts.sum(axis=axis, keepdims=True) + 1e-300))


class History:
    """A step is an action and what came of it. Each episode opens with the action `reset`."""

    def __init__(self, robot: Description) -> None:
        self.reset = len(robot.actions)
        self.sizes = np.array([sensor.high - sensor.low + 1 for sensor in robot.sensors], float)
        self.numbers: dict[Readings, int] = {}
        # The sensors' values in each reading. No sensor reads an ending's.
        self.values = np.outer([-np.inf, np.inf], np.ones(len(robot.sensors)))
        self._compare_readings()
        self.log = np.zeros(MOST_STEPS, STEP)
        self.length = 0
        self.rehearsed = 0  # How many of the first steps came from another run.
        # For each action, the one that usually brings back the reading that it changed, or -1.
        self.inverse: Ints = np.full(self.reset + 1, -1)

        self.cuts = np.zeros(0)  # Between the grades of reward.
        self.exact_rewards: list[float] | None = []  # Until there are more of them than grades.
        self.concentration = TUNING.noisy_concentration  # Of the prior on an edge's grades.
        self.next_review = 0.0

    @property
    def steps(self) -> Records:
        return self.log[: self.length]

    @property
    def grades(self) -> int:
        return len(self.cuts) + 1

    def encode(self, action: int, readings: Readings | None, reward: float) -> Records:
        """An array of one step. An ending has no readings, and a reward that is unknown is NaN."""
        reading = self.numbers.get(readings) if readings else int(reward > 0)
        if readings and reading is None:  # A new reading is taken for the nearest known one.
            reading = int((np.abs(self.values - readings) / self.sizes).sum(axis=1).argmin())
        grade = -1 if math.isnan(reward) else self.cuts.searchsorted(reward)
        return np.array([(action, reading, 0 if action == self.reset else grade, reward)], STEP)

    def add(self, action: int, readings: Readings | None, reward: float) -> bool:
        """Say whether the numbering has changed."""
        changed = False
        if readings and readings not in self.numbers and len(self.numbers) < MOST_READINGS:
            self.numbers[readings], changed = len(self.values), True
            self.values = np.vstack([self.values, readings])
            self._compare_readings()
        self.log[self.length] = self.encode(action, readings, reward)[0]
        self.length += 1
        self._pair_inverses()
        if action != self.reset and self.exact_rewards is not None:
            changed |= reward not in self.exact_rewards
        elif action != self.reset:  # A record may be the first of a new mode.
            earlier = self.steps["reward"][:-1]
            changed |= not earlier.min() <= reward <= earlier.max()
        if changed := changed or self.length >= self.next_review:
            self._regrade()
        return changed

    def drop(self, span: slice) -> None:
        """Forget some steps. The one that follows them then opens an episode."""
        kept = np.delete(self.steps, span)
        kept[span.start] = self.reset, kept["reading"][span.start], 0, 0.0
        self.length = len(kept)
        self.rehearsed -= len(range(self.rehearsed)[span])
        self.steps[:] = kept
        self._regrade()

    def grade_shares(self) -> Floats:
        """How often each action has earned each grade."""
        counts = np.zeros((self.reset + 1, MOST_GRADES))
        counts[:, : self.grades] = 0.5 / self.grades
        np.add.at(counts, (self.steps["action"], self.steps["grade"]), 1)
        return normalised(counts, 1)

    def emission(self, misreading: float) -> Floats:
        """The chance of each reading, by the one that should be read."""
        right = len(self.sizes) - self.distances
        chances: Floats = misreading**self.distances * (1 - misreading) ** right * self.confusion
        chances[:ENDINGS, :ENDINGS] = np.eye(ENDINGS)
        return chances

    def sources(self, path: Ints) -> Ints:
        """The state that each step left, given the state that each reached."""
        return np.where(self.log["action"][: len(path)] == self.reset, START, np.roll(path, 1))

    def totals(self, path: Ints, states: int) -> tuple[Floats, Floats]:
        """The tries and summed rewards of each state and action."""
        steps, actions = self.steps, self.reset + 1
        moves, size = self.sources(path) * actions + steps["action"], states * actions
        tries, earned = np.bincount(moves, None, size), np.bincount(moves, steps["reward"], size)
        return tries.astype(float).reshape(-1, actions), earned.astype(float).reshape(-1, actions)

    def _pair_inverses(self) -> None:
        actions, readings, size = self.steps["action"], self.steps["reading"], self.reset + 1
        changed, restored = readings[:-2] != readings[1:-1], readings[:-2] == readings[2:]
        votes = np.zeros((size, size))
        np.add.at(votes, (actions[1:-1], actions[2:]), changed * np.where(restored, 1.2, -1.6))
        votes += votes.T
        votes[-1] = votes[:, -1] = 0
        best = votes.argmax(axis=1)
        self.inverse = np.where((votes.max(axis=1) > 1) & (best[best] == range(size)), best, -1)

    def _compare_readings(self) -> None:
        """For each pair: how many sensors differ, and the chance of just those wrong values."""
        differs = self.values[:, None] != self.values
        self.distances: Ints = differs.sum(axis=2)
        self.confusion: Floats = np.exp(-(differs @ np.log(np.maximum(self.sizes - 1, 1))))
        self.confusion[:ENDINGS] = self.confusion[:, :ENDINGS] = 0
        np.fill_diagonal(self.confusion, 1)

    def _regrade(self) -> None:
        steps = self.steps
        moved = steps["action"] != self.reset
        rewards = np.sort(steps["reward"][moved])
        distinct = np.unique(rewards)
        exact = len(distinct) <= MOST_GRADES
        self.exact_rewards = distinct.tolist() if exact else None
        self.cuts = (distinct[1:] + distinct[:-1]) / 2 if exact else _cuts(rewards)
        if len(rewards):
            self.concentration = TUNING.exact_concentration if exact else TUNING.noisy_concentration
        steps["grade"] = moved * self.cuts.searchsorted(steps["reward"])
        self.next_review = self.length * TUNING.review_growth + 10


def _cuts(rewards: Floats) -> Floats:
    """Cut sorted rewards between the modes of a mixture of Gaussians, if those are distinct.

    Modes can overlap so far that they look like one. Then its tails are cut off, as a cut through
    its middle would make a coin toss of the commonest reward.
    """
    cuts: Floats = rewards.mean() + rewards.std() * np.array(TUNING.tail_cuts)
    seeds, best = [np.median(rewards)], -np.inf
    while len(seeds) <= min(MOST_GRADES, len(cuts) + 3):
        distances = np.abs(rewards - np.sort(seeds)[:, None])
        weights, likelihood = _fit_mixture(rewards, np.eye(len(seeds))[:, distances.argmin(axis=0)])
        sizes, score = weights.sum(axis=1), likelihood - TUNING.mode_cost * len(seeds)
        if score > best and ((weights**2).sum(axis=1) > TUNING.least_purity * sizes).all():
            ranks = np.unique(sizes.cumsum()[:-1].round().clip(1, len(rewards) - 1)).astype(int)
            best, cuts = score, (rewards[ranks - 1] + rewards[ranks]) / 2 if len(ranks) else cuts
        seeds.append(rewards[distances.min(axis=0).argmax()])
    return cuts


def _fit_mixture(rewards: Floats, weights: Floats) -> tuple[Floats, float]:
    """Each mode's share of each reward, and the log likelihood, by expectation maximisation."""
    for iteration in range(20):
        sizes = weights.sum(axis=1, keepdims=True) + 1e-9
        errors = (rewards - weights @ rewards[:, None] / sizes) ** 2
        squares = (weights * errors).sum(axis=1, keepdims=True) + 1e-3 * rewards.var()
        # With a variance of its own from the start, one mode would swallow others.
        variances = squares / sizes if iteration > 15 else squares.sum() / len(rewards)
        densities = sizes * np.exp(np.maximum(-errors / (2 * variances), -100)) / variances**0.5
        weights = normalised(densities, 0)
    return weights, np.log(densities.sum(axis=0)).sum()
