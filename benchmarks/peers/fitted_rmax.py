"""Fitted R-max (Jong and Stone, 2007): a kernel model, and fitted value iteration on a lattice.

Steps near a state lend it their outcomes. Where their weight falls short of `known`, the rest goes
to the best value imaginable. Readings are scaled to [0, 1].

Interpolated values can make a loop look best for ever. So, unlike the published method, this one
may pass over an action that it has already repeated in one place, which only helps it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pydantic import Field

from controller.learners.base import Learner, Transition
from firmware_protocol import settings as config
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

Floats = NDArray[np.float64]

_LEAST_WEIGHT = 0.01
_MOST_LINKS = 128
_MOST_SWEEPS = 20
_TOLERANCE = 1e-3
_REPLAN_EVERY = 20  # Steps, while nothing new is met.


class FittedRMaxSettings(config.Settings):
    points: int = Field(16, ge=2)  # Of the lattice, along each sensor.
    breadth: float = Field(0.08, gt=0)
    known: float = Field(1.0, gt=0)
    best_value: float = 1.0
    discount: float = Field(0.97, gt=0, lt=1)
    relative: bool = True  # Whether a step lends its displacement, or its destination.
    lookahead: bool = (
        True  # Whether to act by the model at the true state, or the lattice's values.
    )
    repeats: int = Field(1000, ge=1)  # Of one action near one lattice point, in an episode.


class Rules(NamedTuple):
    points: int
    breadth: float
    known: float
    best_value: float
    discount: float
    relative: bool


class Rows(NamedTuple):
    """Kernel-weighted sums over steps, indexed [state, action]."""

    mass: Floats
    reward: Floats
    stay: Floats  # The weight of steps that changed nothing, whose loop is solved exactly.
    used: NDArray[np.int64]
    target: NDArray[np.int32]  # [..., link]
    weight: NDArray[np.float32]


def _empty_rows(states: int, actions: int) -> Rows:
    pairs, links = (states, actions), (states, actions, _MOST_LINKS)
    sums = np.zeros(pairs), np.zeros(pairs), np.zeros(pairs), np.zeros(pairs, np.int64)
    return Rows(*sums, np.zeros(links, np.int32), np.zeros(links, np.float32))


class FittedRMax(Learner):
    Settings = FittedRMaxSettings

    def __init__(self, robot: Description, settings: FittedRMaxSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "fitted rmax")
        self.rules = Rules(**settings.model_dump(include=set(Rules._fields)))
        self.low = np.array([sensor.low for sensor in robot.sensors])
        self.span = np.array([sensor.high - sensor.low for sensor in robot.sensors])
        axis = np.linspace(0, 1, settings.points)
        self.lattice = np.array(list(itertools.product(axis, repeat=len(self.low))))
        self.rows = _empty_rows(len(self.lattice), len(robot.actions))
        self.taken = np.zeros(self.rows.mass.shape, int)
        self.values = np.full(len(self.lattice), settings.best_value)
        self.steps = np.zeros((0, 2 * len(self.low) + 3))  # Before, after, action, reward, ended.

    @classmethod
    def objection(cls, robot: Description, settings: FittedRMaxSettings) -> str | None:
        return None if all(sensor.bounded for sensor in robot.sensors) else "needs bounded sensors"

    def choose(self, readings: Readings, step: int) -> int:
        point = self._scaled(readings)
        values = self._look_ahead(point) if self.settings.lookahead else self._interpolate(point)
        spent = self.taken[self._nearest(point)] // self.settings.repeats
        values[spent > spent.min()] = -np.inf
        options = np.flatnonzero(values >= values.max() - 1e-9)
        return int(options[int(self.rng.at(step) * len(options))])

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        before, after = self._scaled(readings), self._scaled(next_readings)
        step = np.hstack([before, after, action, reward, terminated])[np.newaxis]
        self.steps = np.vstack([self.steps, step])
        nearest = self._nearest(before)
        self.taken[nearest, action] += 1
        new = self.rows.mass[nearest, action] < 2 * self.rules.known
        _lend(step, self.lattice, self.rows, self.rules)
        if new or len(self.steps) % _REPLAN_EVERY == 0:
            _sweep(self.rows, np.flatnonzero(self.rows.mass.all(axis=1)), self.values, self.rules)

    def end_episode(self) -> None:
        self.taken[:] = 0

    def _nearest(self, point: Floats) -> int:
        indices = np.rint(point * (self.rules.points - 1)).astype(int)
        return int(np.ravel_multi_index(tuple(indices), [self.rules.points] * len(point)))

    def _look_ahead(self, point: Floats) -> Floats:
        rows = _empty_rows(1, len(self.robot.actions))
        _lend(self.steps, point[np.newaxis], rows, self.rules)
        return self._action_values(rows, 0)

    def _interpolate(self, point: Floats) -> Floats:
        simplex = _empty_rows(1, 1)
        _link(simplex, 0, 0, point.copy(), 1.0, self.rules.points)
        corners = simplex.target[0, 0, : simplex.used[0, 0]].tolist()
        values = [self._action_values(self.rows, corner) for corner in corners]
        return np.asarray(simplex.weight[0, 0, : len(corners)] @ np.array(values))

    def _action_values(self, rows: Rows, state: int) -> Floats:
        actions = range(len(self.robot.actions))
        return np.array(
            [_backup(rows, state, action, self.values, self.rules) for action in actions]
        )

    def _scaled(self, readings: Readings) -> Floats:
        return np.asarray((np.array(readings) - self.low) / self.span)


@njit(cache=True)
def _lend(steps: Floats, states: Floats, rows: Rows, rules: Rules) -> None:
    """Add each step to the row of each state within the kernel's reach."""
    sensors = states.shape[1]
    reach = -np.log(_LEAST_WEIGHT) * rules.breadth**2
    landing = np.empty(sensors)
    for step in range(len(steps)):
        action, reward, ended = int(steps[step, -3]), steps[step, -2], steps[step, -1]
        for state in range(len(states)):
            square = 0.0
            for s in range(sensors):
                square += (states[state, s] - steps[step, s]) ** 2
            if square > reach:
                continue
            weight, moved = np.exp(-square / rules.breadth**2), False
            for s in range(sensors):
                shift = states[state, s] - steps[step, s] if rules.relative else 0.0
                landing[s] = min(max(steps[step, sensors + s] + shift, 0.0), 1.0)
                moved |= (
                    landing[s] != states[state, s] and steps[step, sensors + s] != steps[step, s]
                )
            if not ended and not moved:
                rows.stay[state, action] += weight
            elif not ended:
                weight = _link(rows, state, action, landing, weight, rules.points)
            rows.mass[state, action] += weight
            rows.reward[state, action] += weight * reward


@njit(cache=True, inline="always")
def _link(
    rows: Rows, state: int, action: int, landing: Floats, weight: float, points: int
) -> float:
    """Share a weight among the corners of the simplex around a landing. Give what found room."""
    corner, sensors = 0, len(landing)
    for s in range(sensors):
        cell = min(int(landing[s] * (points - 1)), points - 2)
        corner, landing[s] = corner * points + cell, landing[s] * (points - 1) - cell
    previous, linked = 1.0, 0.0
    for _ in range(sensors + 1):
        axis = landing.argmax()
        fraction = max(landing[axis], 0.0)
        link = 0
        while link < rows.used[state, action] and rows.target[state, action, link] != corner:
            link += 1
        if previous > fraction and link < _MOST_LINKS:
            rows.used[state, action] = max(rows.used[state, action], link + 1)
            rows.target[state, action, link] = corner
            rows.weight[state, action, link] += weight * (previous - fraction)
            linked += weight * (previous - fraction)
        corner += points ** (sensors - 1 - axis)
        previous, landing[axis] = fraction, -1.0
    return linked


@njit(cache=True, inline="always")
def _backup(rows: Rows, state: int, action: int, values: Floats, rules: Rules) -> float:
    ahead = 0.0
    for link in range(rows.used[state, action]):
        ahead += rows.weight[state, action, link] * values[rows.target[state, action, link]]
    mass = max(rows.mass[state, action], rules.known)
    hope = (mass - rows.mass[state, action]) * rules.best_value
    total = rows.reward[state, action] + rules.discount * ahead + hope
    return float(total / (mass - rules.discount * rows.stay[state, action]))


@njit(cache=True)
def _sweep(rows: Rows, states: NDArray[np.int64], values: Floats, rules: Rules) -> None:
    """A state with an action that has no data keeps the best value, so is not among `states`."""
    for sweep in range(_MOST_SWEEPS):
        change = 0.0
        for state in states[::-1] if sweep % 2 else states[:]:
            best = -np.inf
            for action in range(rows.mass.shape[1]):
                best = max(best, _backup(rows, state, action, values, rules))
            change = max(change, abs(best - values[state]) / (1 + abs(best)))
            values[state] = best
        if change < _TOLERANCE:
            break
