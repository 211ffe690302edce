"""The four questions that make up a step, and the ground on which the record can answer them.

Does the move fail? If not, what do the sensors read? Given that, does the task end? And if it goes
on, what is the reward? Each is answered by a `Resampler` of its own.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from sim.fitting import Flags, Floats
from sim.learned.record import Record, Space
from sim.learned.resampler import Examples, Resampler, spread
from sim.learned.stored import Rule, Rules, Trend

Question = Callable[[Record, Space, Trend], Examples]

# Further than any two readings are apart, once they are standardised.
_APART = 1e6

# A step is covered within this many times the gap that 95% of recorded steps have to their nearest.
_REACH = 1.5


def failure_examples(record: Record, space: Space, trend: Trend) -> Examples:
    return Examples(record.contexts, record.failed[:, None].astype(float))


def reading_examples(record: Record, space: Space, trend: Trend) -> Examples:
    done = record.done
    if trend == "copy":
        return Examples(done.contexts, done.after)
    before = space.readings(done.contexts)
    changes = space.change(before, done.after)
    return Examples(done.contexts, changes, ~space.labels, space.low - before, space.high - before)


def ending_examples(record: Record, space: Space, trend: Trend) -> Examples:
    done = record.done
    return Examples(space.after(done.contexts, done.after), done.terminated[:, None].astype(float))


def reward_examples(record: Record, space: Space, trend: Trend) -> Examples:
    done = record.done
    going = done if done.terminated.all() else done[~done.terminated]
    return Examples(space.after(going.contexts, going.after), going.rewards[:, None])


def resampler(question: Question, rule: Rule, record: Record, space: Space) -> Resampler:
    built = Resampler(question(record, space, rule.trend), rule.history, rule.trend)
    built.weigh(np.array(rule.weights))
    return built


class Motion:
    """The readings that follow each context."""

    def __init__(self, rule: Rule, record: Record, space: Space) -> None:
        self._space, self._copies = space, rule.trend == "copy"
        self._resampler = resampler(reading_examples, rule, record, space)

    def draw(self, contexts: Floats, uniforms: Floats) -> Floats:
        drawn, before = self._resampler.draw(contexts, uniforms), self._space.readings(contexts)
        after = np.where(self._space.fixed, before, drawn) if self._copies else before + drawn
        return self._space.possible(after)


class Ground:
    """The contexts that are near a recorded one, with the same action and the same labels."""

    def __init__(self, record: Record, space: Space, history: int) -> None:
        exact = np.ones(space.width, bool)
        exact[: space.sensors] = space.labels
        # With a history the last change counts too, since it stands for a speed.
        self._scales: Floats = np.array([np.where(exact, _APART, 1), ~exact * (history > 0)], float)
        self._scales[:, ~exact] /= spread(record.contexts[:, :2, ~exact])
        points = self._points(record.contexts)
        self._tree = KDTree(points)
        gaps = np.asarray(self._tree.query(points, k=[2])[0])
        self._radius = _REACH * np.quantile([0, *gaps[gaps < _APART]], 0.95)

    def covers(self, contexts: Floats) -> Flags:
        return np.asarray(self._tree.query(self._points(contexts))[0] <= self._radius)

    def _points(self, contexts: Floats) -> Floats:
        return (contexts[:, :2] * self._scales).reshape(len(contexts), -1)


class Model:
    """It keeps no state of its own, and answers for many contexts at once."""

    def __init__(self, rules: Rules, record: Record, space: Space) -> None:
        self.space = space
        self.ground = Ground(record, space, rules.readings.history)
        self.motion = Motion(rules.readings, record, space)
        self._failure = resampler(failure_examples, rules.failure, record, space)
        self._ending = resampler(ending_examples, rules.ending, record, space)
        self._reward = resampler(reward_examples, rules.reward, record, space)
        self._penalty, self._done = rules.penalty, record.done
        rewards = reward_examples(record, space, "copy").targets
        self._reward_range = rewards.min(), rewards.max()

    def fails(self, contexts: Floats, uniforms: Floats) -> Flags:
        return self._failure.draw(contexts, uniforms)[:, 0] > 0

    def judge(self, after: Floats, uniforms: Floats, covered: Flags) -> tuple[Floats, Flags]:
        """The rewards and `terminated`, from the contexts after the steps and two draws each."""
        like = self._ending.pick(after, uniforms[0])
        terminated = self._done.terminated[like]
        # Clipped first too, or a trend that promises more than was ever paid would pay the penalty.
        rewards = self._reward.draw(after, uniforms[1])[:, 0].clip(*self._reward_range)
        rewards = (rewards - self._penalty * ~covered).clip(*self._reward_range)
        return np.where(terminated, self._done.rewards[like], rewards), terminated
