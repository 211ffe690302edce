"""The discounted sum of gradients: Kimura, Yamamura and Kobayashi, section 3.

Each action k has a unit p_k = sigmoid(W_k . x). Actions are drawn in proportion to p, the trace D
sums the discounted gradients of |A - P|^2, and a reward r adds r D to W.
"""

import math

from pydantic import Field

from controller.learners.base import Learner, Transition
from controller.learners.features import FeatureSettings
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

# Keeps exp() finite and every p above zero.
_LEAST_ACTIVATION = -500.0

# After a rehearsal, W fades at every step once a reward is this many times later than usual.
_PATIENCE = 5.0
_FADE = 0.995
_WAIT_SMOOTHING = 0.1


class DsgSettings(FeatureSettings):
    beta: float = Field(0.7, ge=0, le=1)
    step_size: float = Field(1.0, gt=0)


class Dsg(Learner):
    Settings = DsgSettings

    def __init__(self, robot: Description, settings: DsgSettings, seed: int) -> None:
        self.beta = settings.beta
        self.step_size = settings.step_size
        self.rng = CounterRng(seed, "dsg")
        self.features = settings.build_features(robot)
        self.weights = [0.0] * (len(robot.actions) * self.features.size)  # W
        self.trace = [0.0] * len(self.weights)  # D
        self.largest_reward = 0.0
        self.waited = 0  # Steps since the last reward.
        self.usual_wait = 0.0
        self.rehearsed = False
        self.p = [0.0] * len(robot.actions)
        self.analysed = [math.nan] * len(robot.sensors)  # The readings that p belongs to.

    @classmethod
    def objection(cls, robot: Description, settings: DsgSettings) -> str | None:
        return settings.objection(robot)

    def choose(self, readings: Readings, step: int) -> int:
        self.analyse(readings)
        total = 0.0
        for p in self.p:
            total += p
        spin = self.rng.at(step) * total
        for action in range(len(self.p) - 1):
            spin -= self.p[action]
            if spin < 0.0:
                return action
        return len(self.p) - 1

    def observe(self, transition: Transition) -> None:
        self.analyse(transition.readings)
        trace, beta, features = self.trace, self.beta, self.features
        for i in range(len(trace)):
            trace[i] *= beta
        for k in range(len(self.p)):
            p = self.p[k]
            slope = 2.0 * ((1.0 if k == transition.action else 0.0) - p) * p * (1.0 - p)
            features.add(trace, k, slope)
        self.waited += 1
        if transition.reward != 0.0:
            self.reinforce(transition.reward)
        elif self.rehearsed and self.waited > _PATIENCE * self.usual_wait:
            self.unlearn()

    def reinforce(self, reward: float) -> None:
        # The reward is the step size, and steps much over 1 saturate the units for good.
        self.largest_reward = max(self.largest_reward, abs(reward))
        r = self.step_size * reward / self.largest_reward
        for i in range(len(self.weights)):
            self.weights[i] += r * self.trace[i]
        self.analysed[0] = math.nan
        self.usual_wait += _WAIT_SMOOTHING * (self.waited - self.usual_wait)
        self.waited = 0

    def end_rehearsal(self) -> None:
        self.rehearsed = self.usual_wait > 0.0

    def unlearn(self) -> None:
        """Not in the paper. Habits that this robot never rewards would otherwise stay for ever."""
        for i in range(len(self.weights)):
            self.weights[i] *= _FADE
        self.analysed[0] = math.nan

    def end_episode(self) -> None:
        for i in range(len(self.trace)):
            self.trace[i] = 0.0

    def analyse(self, readings: Readings) -> None:
        """Set the features and p for these readings, unless choosing has just done so."""
        fresh = False
        for axis in range(len(readings)):
            if self.analysed[axis] != readings[axis]:
                self.analysed[axis] = readings[axis]
                fresh = True
        if fresh:
            features, p = self.features, self.p
            features.encode(readings)
            for k in range(len(p)):
                activation = features.dot(self.weights, k)
                p[k] = 1.0 / (1.0 + math.exp(-max(activation, _LEAST_ACTIVATION)))
