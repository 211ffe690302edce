"""Moves that keep failing, told apart from bad luck and barred for a while.

A failure says nothing of where a move leads, so it stays out of a learner's model and values:

    on a failure:  add it to that state and action's streak
                   odds of a jam = prior odds / (rate of chance failures) ** (streak - 1)
                   if the odds are high, bar the move; each further failure bars it for longer
    on a success:  the streak was chance, so count it towards the rate and forget it

The prior odds are those of the run's earlier streaks. With continuous sensors a state is a ball
around the first failure, which each success inside it shrinks.
"""

import math
from collections.abc import Hashable, Iterator, MutableSequence
from dataclasses import dataclass
from typing import Any

from controller.learners.features import Scale
from firmware_protocol.description import Description

_BARRING_ODDS = 4.0

# Until the run shows otherwise, one streak in five is a jam, and one move in ten fails by chance.
_PRIOR_JAMS, _PRIOR_CHANCE_STREAKS = 0.5, 2.0
_PRIOR_FAILURES, _PRIOR_MOVES = 1, 10

# A bar lasts this many steps for each jam known, so that retries stay rare however many there are.
_FIRST_BAR = 100
_BACKOFF = 4

# Radii, as the root mean square over the sensors of a share of their range.
_FIRST_RADIUS, _LEAST_REACH, _LEAST_RADIUS = 0.2, 0.05, 0.005
_REACH_MARGIN = 1.5
_MOST_DOUBTFUL_BALLS = 64

Point = tuple[float, ...]


@dataclass
class Streak:
    """Failures of one action in one state, with no success between them."""

    centre: Point
    radius: float = _FIRST_RADIUS
    extent: float = 0.0  # How far from the centre they lay.
    failures: int = 0
    bars: int = 0
    barred_until: int = 0

    @property
    def reach(self) -> float:
        """How far from the centre the failures speak for."""
        return max(_LEAST_REACH, _REACH_MARGIN * self.extent)


class Failures:
    """A state is the robot's readings. If those are all discrete, it may be anything hashable."""

    def __init__(self, robot: Description) -> None:
        self._actions = range(len(robot.actions))
        self._scale = Scale(robot)
        self._discrete = [axis for axis, sensor in enumerate(robot.sensors) if sensor.discrete]
        self._continuous = [
            axis for axis, sensor in enumerate(robot.sensors) if not sensor.discrete
        ]
        self._streaks: dict[tuple[Hashable, int], list[Streak]] = {}
        self._steps = 0
        self.jams = 0  # Streaks that have been barred.
        self._chance_streaks = 0
        self._chance_failures = 0

    def add_success(self, state: Hashable, action: int) -> None:
        self._steps += 1
        if not self._streaks:
            return
        key, point = self._locate(state)
        for streak in self._covering(key, point, action):
            distance = math.dist(point, streak.centre)
            streak.radius = distance / 2
            if distance > streak.reach:  # Too far from the failures to contradict them.
                streak.radius = max(streak.radius, streak.reach)
                continue
            self.jams -= streak.bars > 0
            self._chance_streaks += streak.failures > 0
            self._chance_failures += streak.failures
            streak.extent, streak.failures, streak.bars, streak.barred_until = 0.0, 0, 0, 0
            if streak.radius < _LEAST_RADIUS:
                self._forget(key, action, streak)

    def add_failure(self, state: Hashable, action: int) -> int:
        """Return how many times running the move has now been barred: 0 if it may be chance."""
        self._steps += 1
        key, point = self._locate(state)
        covering = self._covering(key, point, action) or [self._begin(key, point, action)]
        streak = max(covering, key=lambda each: each.failures)
        streak.failures += 1
        streak.extent = max(streak.extent, math.dist(point, streak.centre))
        self.jams -= streak.bars > 0
        if self._log_odds_of_jam(streak) < math.log(_BARRING_ODDS):
            streak.bars = streak.barred_until = 0
            return 0
        self.jams += 1
        streak.radius = min(streak.radius, streak.reach)
        streak.barred_until = self._steps + _FIRST_BAR * self.jams * _BACKOFF**streak.bars
        streak.bars += 1
        return streak.bars

    def barred(self, state: Hashable, performing: bool = False) -> list[int]:
        """The actions not to try here. A performance retries none, however long ago it failed."""
        if not self.jams:
            return []
        key, point = self._locate(state)
        return [
            action
            for action in self._actions
            if any(self._holds(each, performing) for each in self._covering(key, point, action))
        ]

    def allowed(self, state: Hashable, performing: bool = False) -> list[int]:
        """The other actions, or all of them if there are no others."""
        barred = self.barred(state, performing)
        return [action for action in self._actions if action not in barred] or barred

    def mask(
        self, scores: MutableSequence[float], state: Hashable, fill: float, performing: bool
    ) -> bool:
        """Overwrite the scores of the actions that are not allowed. Say whether there were any."""
        if not self.jams:
            return False
        excluded = set(self._actions).difference(self.allowed(state, performing))
        for action in excluded:
            scores[action] = fill
        return bool(excluded)

    def barred_moves(self, performing: bool = False) -> Iterator[tuple[Any, int]]:
        """Each barred state and action, of a robot whose sensors are all discrete."""
        for move, (streak,) in self._streaks.items() if self.jams else ():
            if self._holds(streak, performing):
                yield move

    def _holds(self, streak: Streak, performing: bool) -> bool:
        return streak.bars > 0 if performing else self._steps < streak.barred_until

    def _log_odds_of_jam(self, streak: Streak) -> float:
        prior = (self.jams + _PRIOR_JAMS) / (self._chance_streaks + _PRIOR_CHANCE_STREAKS)
        rate = (self._chance_failures + _PRIOR_FAILURES) / (self._steps + _PRIOR_MOVES)
        return math.log(prior) - (streak.failures - 1) * math.log(rate)

    def _locate(self, state: Any) -> tuple[Hashable, Point]:
        """A state's discrete part, which must match exactly, and its continuous part."""
        if not self._continuous:
            return state, ()
        root = math.sqrt(len(self._continuous))
        point = tuple(self._scale.apply(axis, state[axis]) / root for axis in self._continuous)
        return tuple(round(state[axis]) for axis in self._discrete), point

    def _covering(self, key: Hashable, point: Point, action: int) -> list[Streak]:
        streaks = self._streaks.get((key, action), ())
        return [each for each in streaks if math.dist(point, each.centre) <= each.radius]

    def _begin(self, key: Hashable, point: Point, action: int) -> Streak:
        doubtful = [each for each in self._streaks.get((key, action), ()) if not each.bars]
        if len(doubtful) >= _MOST_DOUBTFUL_BALLS:
            self._forget(key, action, doubtful[0])
        streak = Streak(point)
        self._streaks.setdefault((key, action), []).append(streak)
        return streak

    def _forget(self, key: Hashable, action: int, streak: Streak) -> None:
        self._streaks[key, action].remove(streak)
        if not self._streaks[key, action]:
            del self._streaks[key, action]


# What a learner that keeps `Failures` adds to its `state_classes`.
FAILURE_CLASSES = Failures, Scale, Streak
