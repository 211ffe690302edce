"""A maze's walls, slip and sensor errors."""

import math
from collections import Counter
from statistics import fmean
from typing import Any

import numpy as np

from firmware_protocol.description import Description
from firmware_protocol.grid import DIRECTIONS, MAX_SIDE, OFFSETS, Cell, Layout
from sim.fitting import Fidelity, Fit, Fitter, Floats, Steps
from sim.maze.files import draw_maze
from sim.maze.survey import Edge, edge, locate
from sim.maze.world import MazeSettings

# The task's own maze fills the gaps only if it agrees with this share of the walls seen.
_AGREEMENT = 0.9

# A floor on the likelihood of a step, so that one impossible step cannot decide a score.
_LEAST_LIKELIHOOD = 1e-4

_SIDES = range(len(OFFSETS))


class MazeFitter(Fitter):
    error_meaning = "mean surprise in bits"

    def __init__(self, robot: Description, task: object) -> None:
        super().__init__(robot, task)
        self.initial = task if isinstance(task, MazeSettings) else None

    @property
    def prior(self) -> dict[str, Any] | None:
        return dict(self.initial) if self.initial else None

    @staticmethod
    def suits(robot: Description) -> bool:
        walls = [f"wall_{side}" for side in DIRECTIONS]
        named = [sensor.name for sensor in robot.sensors] in (walls, ["x", "y", *walls])
        from_zero = all(sensor.low == 0 and sensor.high < MAX_SIDE for sensor in robot.sensors)
        return named and from_zero and robot.discrete and robot.actions == DIRECTIONS

    def fit(self, steps: Steps) -> Fit:
        robot, initial = self.robot, self.initial
        path = locate(steps)
        observations = [(cells[1], steps.after[i, -4:]) for i, cells in enumerate(path)]
        observations += [(path[i][0], steps.before[i, -4:]) for i in np.flatnonzero(steps.first)]
        votes: Counter[Edge] = Counter()
        for cell, bits in observations:
            votes.update({edge(cell, side): 1 if bits[side] else -1 for side in _SIDES})
        attempts = [
            (edge(a, action), a != b) for (a, b), action in zip(path, steps.actions, strict=True)
        ]
        walls = {way: count > 0 for way, count in votes.items()}
        walls |= {way: False for way, moved in attempts if moved}

        starts = Counter(path[i][0] for i in np.flatnonzero(steps.first))
        goals = {path[i][1] for i in np.flatnonzero(steps.terminated)}
        located = len(robot.sensors) > len(OFFSETS)
        size = (int(robot.sensors[0].high) + 1, int(robot.sensors[1].high) + 1) if located else None
        layout, undetermined = _lay_out(walls, starts.most_common(1)[0][0], goals, size, initial)

        slips = [not moved for way, moved in attempts if not walls[way]]
        misread = [
            any(bits[s] != walls[edge(cell, s)] for s in _SIDES) for cell, bits in observations
        ]
        if starts.total() == 1:
            undetermined.append(
                "random_start: there was only one episode, so the start is taken as fixed"
            )
        settings = {
            "kind": "maze",
            "sensors": "position" if located else "walls",
            "slip": round(min(fmean(slips or [0]), 0.99), 3),
            "noise": round(fmean(misread), 3),
            "random_start": max(starts.values()) <= starts.total() / 2,
            "layout": draw_maze(layout),
        }
        flaw = None if layout.goals else "the robot never reached the goal, so its place is unknown"
        return Fit(settings, undetermined, flaw)

    def fidelity(self, settings: dict[str, Any], steps: Steps, scored_from: int) -> Fidelity:
        """A step is explained if it was not too unlikely, given those before it."""
        bayes, likelihoods = _BayesFilter(MazeSettings.model_construct(**settings)), []
        for index, action in enumerate(steps.actions):
            if steps.first[index]:
                bayes.restart()
                bayes.sense(steps.before[index])
            bayes.move(action)
            likelihoods.append(min(max(bayes.sense(steps.after[index]), _LEAST_LIKELIHOOD), 1.0))
        scored = likelihoods[scored_from:]
        explained = fmean(likelihood > 10 * _LEAST_LIKELIHOOD for likelihood in scored)
        return Fidelity(
            explained, round(fmean(math.log2(1 / likelihood) for likelihood in scored), 6)
        )


def _lay_out(
    walls: dict[Edge, bool],
    start: Cell,
    goals: set[Cell],
    size: tuple[int, int] | None,
    initial: MazeSettings | None,
) -> tuple[Layout, list[str]]:
    """Make a layout of the walls seen. With no `size`, its bounds are those of the floor seen."""
    surveyed = _floor(walls)
    unseen = sum(any(edge(cell, side) not in walls for side in _SIDES) for cell in surveyed)
    undetermined = []
    assumed, assumed_goals = _assumed(initial, start if size is None else None)
    agreement = fmean(assumed.get(way, True) == wall for way, wall in walls.items())
    if agreement >= _AGREEMENT:
        if not goals:
            undetermined.append("the goal: it was never reached, so it stays where the task has it")
        visited = {cell for cell in surveyed if all(edge(cell, s) in walls for s in _SIDES)}
        goals = goals | (assumed_goals - visited if goals <= assumed_goals else set())
        walls = assumed | walls
    if unseen:
        fate = "stays as the task has it" if agreement >= _AGREEMENT else "is taken as a dead end"
        undetermined.append(
            f"walls: {unseen} cells were seen but not entered; what lies there {fate}"
        )

    xs, ys = zip(*_floor(walls), start, strict=True)
    west, south = (0, 0) if size else (min(xs), min(ys))
    width, height = size or (max(xs) - west + 1, max(ys) - south + 1)

    def blocked(x: int, y: int, side: int) -> bool:
        inside = 0 <= x + OFFSETS[side][0] < width and 0 <= y + OFFSETS[side][1] < height
        return not inside or walls.get(edge((x + west, y + south), side), True)

    masks = (
        sum(blocked(x, y, side) << side for side in _SIDES)
        for y in range(height)
        for x in range(width)
    )
    marks = [(x - west, y - south) for x, y in (start, *sorted(goals))]
    return Layout(width, height, tuple(masks), marks[0], tuple(marks[1:])), undetermined


def _floor(walls: dict[Edge, bool]) -> set[Cell]:
    """The cells on either side of an opening."""
    openings = [way for way, wall in walls.items() if not wall]
    return {((x + side) // 2, (y + side) // 2) for x, y in openings for side in (0, 1)}


def _assumed(
    initial: MazeSettings | None, start: Cell | None
) -> tuple[dict[Edge, bool], set[Cell]]:
    """The task's walls and goals, moved to put its start on `start` if that is given."""
    if initial is None:
        return {}, set()
    maze = initial.maze
    dx, dy = (start[0] - maze.start[0], start[1] - maze.start[1]) if start else (0, 0)
    walls = {
        edge((x + dx, y + dy), side): bool(maze.walls[maze.index((x, y))] >> side & 1)
        for x, y in maze.distances()
        for side in _SIDES
    }
    return walls, {(x + dx, y + dy) for x, y in maze.goals}


class _BayesFilter:
    """A belief over the robot's cell."""

    def __init__(self, world: MazeSettings) -> None:
        self.world = world
        self.cells = np.arange(len(world.maze.walls))
        self.bits = np.array(world.maze.walls)[:, None] >> np.arange(4) & 1
        jumps = np.array([world.maze.index(offset) for offset in OFFSETS])
        self.targets = self.cells[:, None] + jumps * (1 - self.bits)
        self.anywhere = np.full(len(self.cells), 1 / len(self.cells))
        self.belief: Floats = self.anywhere

    def restart(self) -> None:
        at_start = 1.0 * (self.cells == self.world.maze.index(self.world.maze.start))
        self.belief = self.anywhere if self.world.random_start else at_start

    def move(self, action: int) -> None:
        moved = np.bincount(self.targets[:, action], self.belief, len(self.cells))
        self.belief = self.world.slip * self.belief + (1 - self.world.slip) * moved

    def sense(self, readings: Floats) -> float:
        """Update the belief with a reading, and return that reading's likelihood."""
        by_wrong_bits = np.array([1 - self.world.noise, self.world.noise / 4, 0, 0, 0])
        fits = by_wrong_bits[(self.bits != readings[-4:]).sum(axis=1)]
        if len(readings) > 4:
            fits *= self.cells == readings[0] + self.world.maze.width * readings[1]
        likelihood = float(self.belief @ fits)
        # After a step that this maze finds impossible, the belief spreads over every cell again.
        belief = (self.belief + _LEAST_LIKELIHOOD**2 * self.anywhere) * (
            fits + _LEAST_LIKELIHOOD**3
        )
        self.belief = belief / belief.sum()
        return likelihood
