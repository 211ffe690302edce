"""One-step Q-learning, the baseline of both papers: a table, or linear in Kimura's features.

    for each step, with features x and Q(x, a) = w_a . x:
        take a random action with chance epsilon, and otherwise the one with the highest Q
        target = r + discount * max Q(x', .), or just r if the task ended
        w_a <- w_a + rate * (target - Q(x, a)) x

Watkins and Dayan, "Q-learning", Machine Learning 1992.

The methods that train keep to the subset of Python described in `sim.world`.
"""

import math

from pydantic import Field

from controller.learners.base import Learner, Transition
from controller.learners.failures import Failures
from controller.learners.features import FeatureSettings
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

# Rate and discount: Kwon's for a table, Kimura's otherwise.
_TABULAR_DEFAULTS = (0.5, 0.9)
_LINEAR_DEFAULTS = (0.05, 0.7)


class QSettings(FeatureSettings):
    rate: float | None = Field(None, gt=0, le=1)
    discount: float | None = Field(None, ge=0, le=1)
    epsilon: float = Field(0.1, ge=0, le=1)


class Q(Learner):
    version = 2
    Settings = QSettings
    follower: "Q"  # Set by `follow` alone, so that a new learner can be compiled.

    def __init__(self, robot: Description, settings: QSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        tabular = settings.features_for(robot) == "table"
        rate, discount = _TABULAR_DEFAULTS if tabular else _LINEAR_DEFAULTS
        self.rate = rate if settings.rate is None else settings.rate
        self.discount = discount if settings.discount is None else settings.discount
        self.epsilon = settings.epsilon
        self.rng = CounterRng(seed, "q")
        self.features = settings.build_features(robot)
        self.weights = [0.0] * (len(robot.actions) * self.features.size)
        self.q = [0.0] * len(robot.actions)
        self.tabular = tabular
        self.failures = Failures(robot)
        self.least_reward, self.most_reward = math.inf, -math.inf  # Of steps that go on.
        self.following = False

    @classmethod
    def objection(cls, robot: Description, settings: QSettings) -> str | None:
        return settings.objection(robot)

    def choose(self, readings: Readings, step: int) -> int:
        return self.epsilon_greedy(readings, self.rng.at(step), self.epsilon, False)

    def perform(self, readings: Readings, step: int) -> int:
        if self.following:
            return self.follower.perform(readings, step)
        # Greedy linear Q often repeats a move that does nothing; exploring is its only way out.
        epsilon = 0.0 if self.tabular else self.epsilon
        return self.epsilon_greedy(readings, self.rng.at(step), epsilon, True)

    def follow(self, transition: Transition) -> None:
        """Linear Q gets out of loops by unlearning them, so a copy learns until the episode ends.

        A policy that runs by itself is paid no rewards, so this needs every step to pay alike.
        """
        if self.tabular or self.least_reward != self.most_reward:
            return
        if not self.following:
            self.follower, self.following = Q(self.robot, self.settings, self.seed), True
            self.follower.weights, self.follower.failures = self.weights.copy(), self.failures
        self.follower.update(transition._replace(reward=self.least_reward))

    def end_episode(self) -> None:
        self.following = False

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def observe(self, transition: Transition) -> None:
        self.failures.add_success(transition.readings, transition.action)
        if not transition.terminated:
            self.least_reward = min(self.least_reward, transition.reward)
            self.most_reward = max(self.most_reward, transition.reward)
        self.update(transition)

    def update(self, transition: Transition) -> None:
        target = transition.reward
        if not transition.terminated:
            target += self.discount * self.evaluate(transition.next_readings, False)
        self.features.encode(transition.readings)
        error = target - self.features.dot(self.weights, transition.action)
        # With many features a larger rate would overshoot the target and diverge.
        squared_norm = self.features.squared_norm()
        rate = self.rate if self.rate * squared_norm <= 1.0 else 1.0 / squared_norm
        self.features.add(self.weights, transition.action, rate * error)

    def observe_failure(self, readings: Readings, action: int) -> None:
        self.failures.add_failure(readings, action)

    def evaluate(self, readings: Readings, performing: bool = False) -> float:
        """Set the features and `q` for these readings, and return the highest value."""
        self.features.encode(readings)
        best = -math.inf
        for action in range(len(self.q)):
            self.q[action] = value = self.features.dot(self.weights, action)
            if value > best:
                best = value
        if self.failures.mask(self.q, readings, -math.inf, performing):
            return max(self.q)
        return best

    def epsilon_greedy(
        self, readings: Readings, draw: float, epsilon: float, performing: bool
    ) -> int:
        if draw >= epsilon:
            best = self.evaluate(readings, performing)
            return self.break_tie(best, (draw - epsilon) / (1.0 - epsilon))
        for action in range(len(self.q)):  # To explore, let every allowed action tie.
            self.q[action] = 0.0
        self.failures.mask(self.q, readings, -math.inf, performing)
        return self.break_tie(0.0, draw / epsilon)

    def break_tie(self, best: float, draw: float) -> int:
        """Pick by the draw: always taking the first would waste five times the steps."""
        ties = 0
        for value in self.q:
            ties += value == best
        skip = int(draw * ties)
        for action in range(len(self.q)):
            skip -= self.q[action] == best
            if skip < 0:
                return action
        return 0
