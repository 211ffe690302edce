"""A trained learner as it performs, kept from getting stuck.

In training, a move that does nothing is soon unlearned. A performance learns nothing, and could
repeat it for ever. So late training is the yardstick: a performance that stands still for much
longer, or takes much longer to its goal, makes moves at random until it is free.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from statistics import fmean, median_low, stdev
from typing import NamedTuple

from controller.figures import LATE_EPISODES, Figures
from controller.journal import Journal
from controller.learners.base import Learner, Transition
from controller.learners.failures import Failures
from controller.run_statistics import RunStatistics
from controller.runs.recall import recall
from controller.steps import Step
from firmware_protocol.description import Readings
from firmware_protocol.rng import CounterRng
from firmware_protocol.task import TaskKind

_LATE_STEPS = 1000

# The chance of a random move in an episode that is overdue.
_EPSILON = 0.25

# Standing still pays if this many such steps show it, by this many standard errors.
_FEWEST_RESTS, _LUCK = 10, 3


class Patience(NamedTuple):
    """What a performance may do before it counts as stuck."""

    still_steps: int  # In a row, with no change in the readings.
    resting_actions: Sequence[int]  # These may be repeated for ever, since standing still pays.
    episode_steps: int | None


class Performer(Learner):
    """Drive it as any learner. The learner inside only ever performs and follows."""

    def __init__(self, learner: Learner, patience: Patience, failures: Failures, seed: int) -> None:
        self.learner = learner
        self.patience = patience
        self._failures = failures  # Those of this performance alone.
        self._rng = CounterRng(seed, "performer")
        self.end_episode()

    def choose(self, readings: Readings, step: int) -> int:
        action = self.learner.perform(readings, step)
        patience, allowed = self.patience, self._failures.allowed(readings)
        stalled = len(self._idle) >= patience.still_steps and action not in patience.resting_actions
        overdue = patience.episode_steps is not None and self._length >= patience.episode_steps
        if (
            (stalled and action in self._idle)
            or (overdue and self._rng.at(2 * step) < _EPSILON)
            or action in self._failures.barred(readings)
        ):
            safe = [each for each in self.learner.safe_actions(readings) if each in allowed]
            untried = [each for each in safe if each != action and each not in self._idle]
            options = untried or safe or allowed
            return options[int(self._rng.at(2 * step + 1) * len(options))]
        return action

    def observe(self, transition: Transition) -> None:
        self._failures.add_success(transition.readings, transition.action)
        self._length += 1
        resting = transition.action in self.patience.resting_actions
        if transition.next_readings == transition.readings and not resting:
            self._idle.append(transition.action)
        else:
            self._idle.clear()
        self.learner.follow(transition)

    def follow(self, transition: Transition) -> None:
        self.observe(transition)

    def observe_failure(self, readings: Readings, action: int) -> None:
        self._failures.add_failure(readings, action)

    def forget_plan(self) -> None:
        self.learner.forget_plan()

    def end_episode(self) -> None:
        self._length = 0
        # The latest actions, as long as they have changed nothing and are not paid for it.
        self._idle: deque[int] = deque(maxlen=self.patience.still_steps)
        self.learner.end_episode()


def recall_performer(journal: Journal, trained: RunStatistics) -> Performer:
    """The run's learner, at the start of an episode. `trained` are the journal's statistics."""
    config, robot = journal.header.config, journal.header.robot
    figures = Figures(trained, config.declared_kind() or trained.shown_kind())
    late = list(islice(journal.steps(), max(0, trained.steps - _LATE_STEPS), None))
    patience = _patience(figures, late, range(len(robot.actions)))
    return Performer(recall(journal), patience, Failures(robot), config.seed)


def with_slack(usual_steps: int) -> int:
    """The steps after which something has gone on for much longer than usual."""
    return 2 * usual_steps + 3


def _patience(figures: Figures, late: Sequence[Step], actions: Sequence[int]) -> Patience:
    episodes = [list(steps) for _, steps in groupby(late, lambda step: step.episode)]
    resting, longest = actions, None
    if figures.kind == TaskKind.GOAL:
        episodes = [each for each in episodes if each[-1].outcome and each[-1].outcome.terminated]
        resting, longest = (), max(figures.late_lengths(), default=None)
    elif figures.kind == TaskKind.EARN:
        resting = _paid_for_resting(late)
    standstills = [_longest_standstill(each, resting) for each in episodes[-LATE_EPISODES:]]
    still = median_low(standstills or [0])
    return Patience(with_slack(still), resting, longest and with_slack(longest))


def _stands_still(step: Step) -> bool:
    return step.outcome is not None and step.outcome.readings == step.readings


def _longest_standstill(steps: Iterable[Step], resting: Sequence[int]) -> int:
    runs = groupby(steps, lambda step: _stands_still(step) and step.action not in resting)
    return max((len(list(run)) for still, run in runs if still), default=0)


def _paid_for_resting(steps: Sequence[Step]) -> list[int]:
    """The actions that have earned at least the mean reward while changing nothing."""
    paid = [(step, step.outcome.reward) for step in steps if step.outcome]
    mean = fmean([reward for _, reward in paid] or [0.0])
    earned = defaultdict(list)
    for step, reward in paid:
        if _stands_still(step):
            earned[step.action].append(reward)
    return [
        action
        for action, rewards in sorted(earned.items())
        if len(rewards) >= _FEWEST_RESTS
        and fmean(rewards) - _LUCK * stdev(rewards) / math.sqrt(len(rewards)) >= mean
    ]
