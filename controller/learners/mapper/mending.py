"""Second thoughts about where a finished episode went, for a robot that senses no position."""

import math
from collections.abc import Sequence

from controller.learners.mapper.chart import Chart, Trail
from controller.learners.mapper.faults import Faults
from controller.learners.mapper.grid import HALF_STEPS, ORIGIN, STEPS, Cell, Edge
from controller.learners.mapper.tracker import Tracker
from firmware_protocol.rng import CounterRng

_BESIDE_THE_GOAL = 0.25  # The weight of a goal's neighbour as the place where a trail ended.

# Work is counted in guesses followed for one step.
_MOST_WORK_AT_ONCE = 700
_WORK_PER_STEP = 40
_MOST_CUTS = 2

# Minus the log of the chance of a skipped cell, and of one more goal cell.
_SKIP_COST = 6.0
_MAZE_WEIGHT = 2.0  # Counting the maze twice keeps slips from being drawn as new corridors.
_GOAL_COST = 6.0


class Retracing:
    """Follows an episode backwards from the goal, which needs no knowledge of its start."""

    def __init__(self, trail: Trail, chart: Chart, faults: Faults) -> None:
        self.trail = trail
        self.left = len(trail.pushes)
        self.tracker = Tracker(chart, faults)
        beside = {goal + step: _BESIDE_THE_GOAL for goal in chart.goals for step in STEPS}
        self.tracker.place(beside | dict.fromkeys(chart.goals or [ORIGIN], 1.0), trail.sights[-1])

    def work(self, allowance: int) -> None:
        while self.left and allowance > 0:
            self.left -= 1
            push, sight = self.trail.pushes[self.left], self.trail.sights[self.left]
            self.tracker.advance(push, sight, backwards=True)
            allowance -= len(self.tracker.guesses)

    def result(self) -> Trail:
        """Steps that have not been undone keep the moves that they had."""
        leader = self.tracker.leader
        undone = [-move for move in reversed(leader.path())]
        moves = [*self.trail.moves[: self.left], *undone]
        return self.trail._replace(moves=moves, end=leader.cell + sum(undone))


def retraced(trail: Trail, chart: Chart, faults: Faults) -> Trail:
    """A trail that reached the goal, laid on the chart as well as one decision's time allows."""
    retracing = Retracing(trail, chart, faults)
    retracing.work(_MOST_WORK_AT_ONCE)
    return retracing.result()


class Redrawing:
    """Lays trails on an empty chart, a little at a time. Short ones, with fewer slips, go first."""

    def __init__(self, trails: list[Trail], faults: Faults, rng: CounterRng) -> None:
        self.trails = trails.copy()
        self.faults = faults
        lengths = [len(trail.moves) * (1 + rng.uniform()) for trail in trails]
        self.order = sorted(range(len(trails)), key=lengths.__getitem__)
        self.chart = Chart()
        self.drawn: list[Trail] = []
        self.retracing: Retracing | None = None

    @property
    def finished(self) -> bool:
        return len(self.drawn) == len(self.trails)

    def work(self) -> None:
        if self.finished:
            return
        trail = self.trails[self.order[len(self.drawn)]]
        self.retracing = self.retracing or Retracing(trail, self.chart, self.faults)
        self.retracing.work(_WORK_PER_STEP)
        if not self.retracing.left:
            self._draw(self.retracing.result())
            self.retracing = None

    def result(self) -> list[Trail]:
        """The trails as now drawn, in their first order."""
        return [self.drawn[self.order.index(index)] for index in range(len(self.drawn))]

    def _draw(self, trail: Trail) -> None:
        self.drawn.append(trail)
        mended = shortened(self.drawn, self.faults)
        if mended is self.drawn:
            self.chart.add(trail)
        else:
            self.drawn, self.chart = mended, Chart(mended)


def misfit(trails: Sequence[Trail], faults: Faults) -> float:
    """Minus the log of the chance that the episodes went as these trails say."""
    chart = Chart(trails)
    # The walls' own chance, where each lane has an unknown share of them.
    maze = sum(
        math.lgamma(openings + walls + 1) - math.lgamma(openings + 0.5) - math.lgamma(walls + 0.5)
        for openings, walls in zip(chart.lanes[::2], chart.lanes[1::2], strict=True)
    )
    return (
        maze * _MAZE_WEIGHT
        - sum(trail.slips() for trail in trails) * math.log(faults.slip)
        - chart.clashes * math.log(faults.misreading)
        + sum(trail.skips() for trail in trails) * _SKIP_COST
        + len(chart.goals) * _GOAL_COST
    )


def shortened(trails: list[Trail], faults: Faults) -> list[Trail]:
    """Cut out the cells that the last trail skipped, where all trails then fit better."""
    skips = [i for i, move in enumerate(trails[-1].moves) if move and move not in STEPS]
    for index in skips[::-1][:_MOST_CUTS]:
        last = trails[-1]
        edges = _crossed(last.cells()[index], last.pushes[index], last.moves[index])
        if len(edges) > 1:
            cuts = set(edges[1:]), set(edges[:-1])
            options = [trails, *([_without(trail, cut) for trail in trails] for cut in cuts)]
            trails = min(options, key=lambda option: misfit(option, faults))
    return trails


def _crossed(cell: Cell, push: int, move: int) -> list[Edge]:
    return [cell + HALF_STEPS[push] + k * STEPS[push] for k in range(move // STEPS[push])]


def _without(trail: Trail, cut: set[Edge]) -> Trail:
    moves = [
        move - STEPS[push] * len(cut.intersection(_crossed(cell, push, move)))
        for cell, push, move in zip(trail.cells(), trail.pushes, trail.moves, strict=False)
    ]
    return trail._replace(moves=moves)
