"""The discounted sum of gradients (DSG): a policy gradient with an eligibility trace.

    for each step, with features x:
        p_k = sigmoid(W_k . x) for each action k, and an action is drawn in proportion to p
        D_k <- beta D_k + 2 (A_k - p_k) p_k (1 - p_k) x     A_k is 1 for the action taken, else 0
        W   <- W + r D                                      r is the reward

That rule is for rare prizes. Its gradient does not average zero, so a reward at every step locks in
whatever the policy happens to do, and a penalty saturates the units. Such rewards get the authors'
later rule instead, with the recent mean reward b as a baseline:

        D   <- beta D + the gradient of log(the chance of the action taken)
        W   <- W + (r - b) D                                an ending forfeits b / (1 - beta)

Kimura, Yamamura and Kobayashi, "Reinforcement learning with delayed rewards on continuous state
space", section 3; and "Reinforcement learning by stochastic hill climbing on discounted reward",
ICML 1995.

The methods that train keep to the subset of Python described in `sim.world`.
"""

import math

from pydantic import Field

from controller.learners.base import Learner, Transition
from controller.learners.failures import Failures
from controller.learners.features import FeatureSettings
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

# Keeps exp() finite and every p above zero.
_LEAST_ACTIVATION = -500.0

# The baseline follows the last few rewards, and so stands in for the state's value. A slower one
# leaves enough noise in the gradient to saturate the units at random.
_BASELINE_RATE = 0.25
_LONGEST_HORIZON = 100.0  # Stands in for 1 / (1 - beta) as beta nears 1.

# After a rehearsal or a jam, W decays at every step once a reward is this many times overdue.
_OVERDUE = 5.0
_DECAY = 0.995
_WAIT_SMOOTHING = 0.1


class DsgSettings(FeatureSettings):
    beta: float = Field(0.7, ge=0, le=1)
    step_size: float = Field(1.0, gt=0)


class Dsg(Learner):
    version = 2
    Settings = DsgSettings

    def __init__(self, robot: Description, settings: DsgSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.beta = settings.beta
        self.horizon = 1 / max(1 - settings.beta, 1 / _LONGEST_HORIZON)
        self.step_size = settings.step_size
        self.rng = CounterRng(seed, "dsg")
        self.features = settings.build_features(robot)
        self.weights = [0.0] * (len(robot.actions) * self.features.size)  # W
        self.trace = [0.0] * len(self.weights)  # D
        self.p = [0.0] * len(robot.actions)
        self.evaluated = [math.nan] * len(robot.sensors)  # The readings that p belongs to.
        self.failures = Failures(robot)

        self.steps = 0
        self.prizes = 0  # Rewards of steps that did not end the task.
        self.uses_baseline = False
        self.baseline = 0.0
        self.largest_reward = 0.0

        self.waited = 0  # Steps since the last reward.
        self.usual_wait = 0.0
        self.policy_in_doubt = False

    @classmethod
    def objection(cls, robot: Description, settings: DsgSettings) -> str | None:
        return settings.objection(robot)

    def choose(self, readings: Readings, step: int) -> int:
        return self.sample(readings, step, False)

    def perform(self, readings: Readings, step: int) -> int:
        return self.sample(readings, step, True)

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def observe(self, transition: Transition) -> None:
        readings, action, reward, _, terminated = transition
        self.failures.add_success(readings, action)
        self.steps += 1
        if reward != 0.0:
            self.choose_rule(reward, terminated)
        self.update_trace(readings, action)
        self.waited += 1
        if self.uses_baseline:
            reward = self.advantage(reward, terminated)
        if reward != 0.0:
            self.reinforce(reward)
        elif self.policy_in_doubt and self.waited > _OVERDUE * self.usual_wait:
            self.decay_weights()

    def observe_failure(self, readings: Readings, action: int) -> None:
        if self.failures.add_failure(readings, action):
            self.policy_in_doubt = self.usual_wait > 0.0

    def end_episode(self) -> None:
        for i in range(len(self.trace)):
            self.trace[i] = 0.0

    def end_rehearsal(self) -> None:
        self.policy_in_doubt = self.usual_wait > 0.0

    def sample(self, readings: Readings, step: int, performing: bool) -> int:
        self.evaluate(readings)
        if self.failures.mask(self.p, readings, 0.0, performing):
            self.evaluated[0] = math.nan
        remainder = self.rng.at(step) * self.total_p()
        for action in range(len(self.p) - 1):
            remainder -= self.p[action]
            if remainder < 0.0:
                return action
        return len(self.p) - 1

    def choose_rule(self, reward: float, terminated: bool) -> None:
        """Leave the paper's rule for good at the first penalty, or once most steps pay."""
        self.prizes += not terminated
        if reward < 0.0 or 2 * self.prizes > self.steps:
            self.uses_baseline = True

    def update_trace(self, readings: Readings, action: int) -> None:
        self.evaluate(readings)
        trace, beta, features = self.trace, self.beta, self.features
        for i in range(len(trace)):
            trace[i] *= beta
        total = self.total_p() if self.uses_baseline else 1.0
        for k in range(len(self.p)):
            p, taken = self.p[k], 1.0 if k == action else 0.0
            error = taken - p / total if self.uses_baseline else 2.0 * (taken - p) * p
            features.add(trace, k, error * (1.0 - p))

    def advantage(self, reward: float, terminated: bool) -> float:
        if not terminated:
            self.baseline += max(1 / self.steps, _BASELINE_RATE) * (reward - self.baseline)
        forfeit = self.baseline * self.horizon
        self.largest_reward = max(self.largest_reward, abs(forfeit))
        return reward - (forfeit if terminated else self.baseline)

    def reinforce(self, reward: float) -> None:
        # The reward scales the step, and steps much over 1 saturate the units for good.
        self.largest_reward = max(self.largest_reward, abs(reward))
        r = self.step_size * reward / self.largest_reward
        if self.uses_baseline:  # An activation then moves as far with many features as with one.
            r /= self.features.squared_norm()
        for i in range(len(self.weights)):
            self.weights[i] += r * self.trace[i]
        self.evaluated[0] = math.nan
        self.usual_wait += _WAIT_SMOOTHING * (self.waited - self.usual_wait)
        self.waited = 0

    def decay_weights(self) -> None:
        """Not in the paper, whose rule cannot unlearn a policy that no longer earns anything."""
        for i in range(len(self.weights)):
            self.weights[i] *= _DECAY
        self.evaluated[0] = math.nan

    def total_p(self) -> float:
        total = 0.0
        for p in self.p:
            total += p
        return total

    def evaluate(self, readings: Readings) -> None:
        """Set the features and p for these readings, unless choosing has just done so."""
        changed = False
        for axis in range(len(readings)):
            if self.evaluated[axis] != readings[axis]:
                self.evaluated[axis] = readings[axis]
                changed = True
        if changed:
            features, p = self.features, self.p
            features.encode(readings)
            for k in range(len(p)):
                activation = features.dot(self.weights, k)
                p[k] = 1.0 / (1.0 + math.exp(-max(activation, _LEAST_ACTIVATION)))
