"""The forest itself: trees that say what each action does, regrown as they prove wrong."""

import math

import numpy as np

from controller.learners.base import Forecast, Transition
from controller.learners.forest.arrays import ENDED, REWARD, Flags, Floats
from controller.learners.forest.memory import Memory, Normaliser, as_array
from controller.learners.forest.sampling import Rules, Samples, sample
from controller.learners.forest.training import differences, training_set
from controller.learners.forest.trees import Prices, Tree, grow
from controller.learners.forest.tuning import Tuning
from firmware_protocol.description import Description, Readings

# However exact or noisy the robot, a smaller error is rounding and a larger one is a surprise.
_SURPRISE_RANGE = 1e-3, 0.9


class Model:
    normaliser: Normaliser  # Set with the first trees.

    def __init__(self, robot: Description, discount: float, tuning: Tuning) -> None:
        self.robot = robot
        self.discount = discount
        self.tuning = tuning
        self.memory = Memory(len(robot.sensors))
        self._usual_error = 0.0  # How far the best sample lands from the truth.
        self.blur = 0.0  # The distance that noise alone puts between two readings.
        self._trees: dict[int, Tree] = {}
        self._ages = np.zeros(tuning.trees)
        self._squared_errors = np.zeros((1, len(robot.sensors) + 2))  # Of recent forecasts.
        self._credit = tuning.work_at_once

    def learn(self, step: Transition, rng: np.random.Generator) -> None:
        memory, tuning = self.memory, self.tuning
        memory.add(step)
        wrong = self._check(rng) if self._trees else np.ones(tuning.trees, bool)
        if memory.doubted and wrong.mean() >= 1 / 2:
            memory.overrule(self.normaliser.span, tuning.locality)
        if len(memory) > tuning.capacity:
            memory.make_room(self.normaliser.span)
        self._ages += 1 + wrong * len(memory)
        self._credit = min(self._credit + tuning.work_per_step, tuning.work_at_once)
        if self._credit > 0 and self._ages.max() > tuning.stale_growth * len(memory):
            self._regrow(rng)

    def sample(
        self, origins: Floats, draws: int, reach: float, rng: np.random.Generator
    ) -> Samples:
        """What every action might do from each origin, repeated until it has gone `reach`."""
        shape, bounds = (len(origins), len(self.robot.actions), draws), self.normaliser
        starts = origins.repeat(shape[1] * draws, axis=0).reshape(*shape, origins.shape[1])
        samples = Samples(starts, np.zeros(shape), np.ones(shape), *np.zeros((2, *shape)))
        least_reward = self.memory.rewards.min()
        rules = Rules(1 / bounds.span, bounds.low, bounds.high, least_reward, self.discount, reach)
        sample(tuple(self._trees.values()), origins, rules, samples, rng)
        return samples

    def outcomes(self, readings: Floats, action: int, rng: np.random.Generator) -> Floats:
        """Samples of one step, indexed [draw, output]. The trees take turns at the draws."""
        samples = self.sample(readings[np.newaxis], self.tuning.draws, 0.0, rng)
        next_states, rewards, discounts = (array[0, action] for array in samples[:3])
        return np.column_stack([next_states, rewards, discounts == 0])

    def forecast(self, readings: Readings, action: int, rng: np.random.Generator) -> Forecast:
        """The median outcome of a step, given that it does not end the task."""
        outcomes = self.outcomes(as_array(readings), action, rng)
        if outcomes[:, ENDED].all():
            return Forecast(readings, float(np.median(self.memory.rewards)))
        *next_readings, reward, _ = np.median(outcomes[outcomes[:, ENDED] == 0], axis=0).tolist()
        return Forecast(tuple(next_readings), reward)

    def _check(self, rng: np.random.Generator) -> Flags:
        """Which trees gave no sample near the outcome of the memory's newest step."""
        memory, tuning = self.memory, self.tuning
        offsets = self.outcomes(memory.readings[-1], memory.actions[-1], rng) - memory.outcomes[-1]
        errors = np.linalg.norm(offsets[:, :REWARD] / self.normaliser.span, axis=1)
        errors += abs(offsets[:, REWARD]) / (np.ptp(memory.rewards) or 1) + abs(offsets[:, ENDED])
        by_tree = errors.reshape(-1, tuning.trees).min(axis=0)
        wrong: Flags = by_tree > np.clip(tuning.surprise * self._usual_error, *_SURPRISE_RANGE)
        recent = self._squared_errors[1 - tuning.error_window :]
        self._squared_errors = np.vstack([recent, np.median(offsets, axis=0) ** 2])
        self._usual_error += (min(by_tree.min(), 1) - self._usual_error) / len(recent)
        return wrong

    def _regrow(self, rng: np.random.Generator) -> None:
        """Replace the trees that were wrong, then the stale, as far as the budget of work goes."""
        memory, tuning = self.memory, self.tuning
        seen = np.vstack([memory.readings, memory.outcomes[:, :REWARD]])
        self.normaliser = Normaliser(self.robot, seen, tuning)
        span, noise = self.normaliser.span, np.median(self._squared_errors, axis=0)
        self.blur = math.sqrt(2 * (noise[:REWARD] / span**2).sum())
        data = training_set(memory, span, noise, len(self.robot.actions), tuning)
        gaps = differences(memory, span, tuning.ratio_tolerance)
        prices = Prices._make(float(getattr(tuning, name)) for name in Prices._fields)
        while self._credit > 0 and self._ages.max() > tuning.stale_growth * len(memory):
            oldest = int(self._ages.argmax())
            features = np.vstack([np.eye(len(span)), rng.permutation(gaps)[: tuning.differences]])
            self._trees[oldest], self._ages[oldest] = grow(data, features, prices, rng), 0
            self._credit -= len(memory) * len(features)
