"""The forest itself: trees that say what each action does, regrown as they prove wrong."""

from collections import deque

import numpy as np

from controller.learners.forest.arrays import Flags, Floats
from controller.learners.forest.memory import LARGEST, Memory, Normaliser
from controller.learners.forest.sampling import Rules, Samples, sample
from controller.learners.forest.training import differences, training_set
from controller.learners.forest.trees import ENDED, REWARD, Tree, grow
from controller.learners.forest.tuning import Tuning
from firmware_protocol.description import Description

# However exact or noisy the robot, a smaller error is rounding and a larger one is a surprise.
_SURPRISE_RANGE = 1e-3, 0.9


class Model:
    normaliser: Normaliser  # Set by `rescale`, once there is a step to measure.

    def __init__(self, robot: Description, discount: float, tuning: Tuning) -> None:
        self.robot = robot
        self.discount = discount
        self.tuning = tuning
        self.memory = Memory(len(robot.sensors), tuning)
        self.usual_error = 0.0  # How far the best sample lands from the truth.
        self._trees: dict[int, Tree] = {}
        self._ages = np.zeros(tuning.trees)
        self._squared_errors: deque[Floats] = deque(maxlen=tuning.error_window)
        self._credit = tuning.work_at_once

    def rescale(self) -> None:
        """Measure the sensors afresh: their spans, their noise and how they relate."""
        memory, tuning = self.memory, self.tuning
        seen = np.vstack([memory.readings, memory.next_readings])
        self.normaliser = Normaliser(self.robot, seen, tuning)
        self._noise = np.zeros(memory.outcomes.shape[1])
        if self._squared_errors:
            self._noise[:REWARD] = np.median(self._squared_errors, axis=0)
        noise_share = np.minimum(self._noise / (memory.outcomes.var(axis=0) + LARGEST**-2), 1)
        self._noise_penalty = 1 + tuning.noise_penalty * noise_share
        steady = noise_share[:REWARD] < tuning.steady_noise
        self._differences = differences(memory, self.normaliser.span, steady)

    def sample(
        self, origins: Floats, draws: int, reach: float, rng: np.random.Generator
    ) -> Samples:
        """What every action might do from each origin, repeated until it has gone `reach`."""
        shape = len(origins), len(self.robot.actions), draws
        next_states, uniforms = np.empty((*shape, origins.shape[1])), rng.random(shape)
        samples = Samples(next_states, np.zeros(shape), np.ones(shape), np.zeros(shape))
        scale = 1 / self.normaliser.span
        rules = Rules(scale, self._low, self._high, self.discount, reach, self.tuning.rivals)
        for number, tree in self._trees.items():
            its_draws = np.arange(number, draws, len(self._trees))
            sample(tree, origins, uniforms, its_draws, rules, samples)
        return samples

    def outcomes(self, readings: Floats, action: int, rng: np.random.Generator) -> Floats:
        """Samples of one step, indexed [draw, output]. The trees take turns at the draws."""
        samples = self.sample(readings[np.newaxis], self.tuning.draws_here, 0.0, rng)
        next_states, rewards, discounts, _ = (array[0, action] for array in samples)
        return np.column_stack([next_states, rewards, discounts == 0])

    def check(self, rng: np.random.Generator) -> Flags:
        """Which trees gave no sample near the outcome of the memory's newest step."""
        memory, tuning = self.memory, self.tuning
        if not self._trees:
            return np.ones(tuning.trees, bool)
        offsets = self.outcomes(memory.readings[-1], memory.actions[-1], rng) - memory.outcomes[-1]
        reward_range = self._high[REWARD] - self._low[REWARD] + 1 / LARGEST
        errors = np.linalg.norm(offsets[:, :REWARD] / self.normaliser.span, axis=1)
        errors += abs(offsets[:, REWARD]) / reward_range + abs(offsets[:, ENDED])
        by_tree = errors.reshape(-1, tuning.trees).min(axis=0)
        wrong: Flags = by_tree > np.clip(tuning.surprise * self.usual_error, *_SURPRISE_RANGE)
        self._squared_errors.append(offsets[0, :REWARD] ** 2)
        self.usual_error += (min(by_tree.min(), 1) - self.usual_error) / len(self._squared_errors)
        return wrong

    def regrow(self, wrong: Flags, rng: np.random.Generator) -> None:
        """Replace the trees that were wrong, then the stale, as far as the budget of work goes."""
        memory, tuning = self.memory, self.tuning
        self._low = np.append(self.normaliser.low, [memory.rewards.min(), 0])
        self._high = np.append(self.normaliser.high, [memory.rewards.max(), 1])
        self._ages += 1 + wrong * len(memory)
        self._credit = min(self._credit + tuning.work_per_step, tuning.work_at_once)
        affordable = max(0, -(-self._credit // memory.readings.size))  # The last goes into debt.
        oldest = np.argsort(-self._ages, kind="stable")[:affordable]
        due = oldest[self._ages[oldest] > tuning.stale_growth * len(memory)]
        if not len(due):
            return
        data = training_set(memory, self.normaliser.span, self._noise, self._noise_penalty)
        for number in due.tolist():
            some = rng.permutation(self._differences)[: tuning.differences]
            features = np.vstack([np.eye(len(self.robot.sensors)), some])
            self._trees[number] = grow(data, features, len(self.robot.actions), tuning, rng)
        self._ages[due] = 0
        self._credit -= memory.readings.size * len(due)
