"""Corrects the trajectories of finished episodes, for a robot that senses no position."""

import math
from collections.abc import Sequence

from controller.learners.mapper.faults import FaultRates
from controller.learners.mapper.grid import HALF_STEPS, ORIGIN, STEPS, Cell, Edge
from controller.learners.mapper.tracker import Tracker
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import Trajectory, WallMap
from firmware_protocol.rng import CounterRng


class Retracing:
    """Follows an episode backwards from the goal, which needs no knowledge of its start."""

    def __init__(self, trajectory: Trajectory, wall_map: WallMap, faults: FaultRates) -> None:
        self.trajectory = trajectory
        self.left = len(trajectory.pushes)
        self.tracker = Tracker(wall_map, faults)
        beside = {goal + step: TUNING.beside_the_goal for goal in wall_map.goals for step in STEPS}
        self.tracker.place(
            beside | dict.fromkeys(wall_map.goals or [ORIGIN], 1.0), trajectory.observations[-1]
        )

    def work(self, allowance: int) -> None:
        while self.left and allowance > 0:
            self.left -= 1
            push, observation = (
                self.trajectory.pushes[self.left],
                self.trajectory.observations[self.left],
            )
            self.tracker.advance(push, observation, backwards=True)
            allowance -= len(self.tracker.hypotheses)

    def result(self) -> Trajectory:
        """Steps that have not been undone keep the moves that they had."""
        leader = self.tracker.leader
        undone = [-move for move in reversed(leader.path())]
        moves = [*self.trajectory.moves[: self.left], *undone]
        return self.trajectory._replace(moves=moves, end=leader.cell + sum(undone))


def retraced(trajectory: Trajectory, wall_map: WallMap, faults: FaultRates) -> Trajectory:
    """A trajectory that reached the goal, laid on the map as well as one decision's time allows."""
    retracing = Retracing(trajectory, wall_map, faults)
    retracing.work(TUNING.most_work_at_once)
    return retracing.result()


class Redrawing:
    """Lays trajectories on an empty map, a little at a time. Short ones slip less, so go first."""

    def __init__(self, trajectories: list[Trajectory], faults: FaultRates, rng: CounterRng) -> None:
        self.trajectories = trajectories.copy()
        self.faults = faults
        lengths = [len(trajectory.moves) * (1 + rng.uniform()) for trajectory in trajectories]
        self.order = sorted(range(len(trajectories)), key=lengths.__getitem__)
        self.wall_map = WallMap()
        self.drawn: list[Trajectory] = []
        self.retracing: Retracing | None = None

    @property
    def finished(self) -> bool:
        return len(self.drawn) == len(self.trajectories)

    def work(self) -> None:
        if self.finished:
            return
        trajectory = self.trajectories[self.order[len(self.drawn)]]
        self.retracing = self.retracing or Retracing(trajectory, self.wall_map, self.faults)
        self.retracing.work(TUNING.work_per_step)
        if not self.retracing.left:
            self._draw(self.retracing.result())
            self.retracing = None

    def result(self) -> list[Trajectory]:
        """The trajectories as now drawn, in their first order."""
        return [self.drawn[self.order.index(index)] for index in range(len(self.drawn))]

    def _draw(self, trajectory: Trajectory) -> None:
        self.drawn.append(trajectory)
        mended = shortened(self.drawn, self.faults)
        if mended is self.drawn:
            self.wall_map.add(trajectory)
        else:
            self.drawn, self.wall_map = mended, WallMap(mended)


def misfit(trajectories: Sequence[Trajectory], faults: FaultRates) -> float:
    """Minus the log of the chance that the episodes went as these trajectories say."""
    wall_map = WallMap(trajectories)
    # The walls' own chance, where each lane has an unknown share of them.
    maze = sum(
        math.lgamma(openings + walls + 1) - math.lgamma(openings + 0.5) - math.lgamma(walls + 0.5)
        for openings, walls in zip(wall_map.lanes[::2], wall_map.lanes[1::2], strict=True)
    )
    return (
        maze * TUNING.maze_weight
        - sum(trajectory.slips() for trajectory in trajectories) * math.log(faults.slip)
        - wall_map.clashes * math.log(faults.misreading)
        + sum(trajectory.skips() for trajectory in trajectories) * TUNING.skip_cost
        + len(wall_map.goals) * TUNING.goal_cost
    )


def shortened(trajectories: list[Trajectory], faults: FaultRates) -> list[Trajectory]:
    """Cut out the cells that the last trajectory skipped, where all then fit better."""
    skips = [i for i, move in enumerate(trajectories[-1].moves) if move and move not in STEPS]
    for index in skips[::-1][: TUNING.most_cuts]:
        last = trajectories[-1]
        edges = _crossed(last.cells()[index], last.pushes[index], last.moves[index])
        if len(edges) > 1:
            cuts = set(edges[1:]), set(edges[:-1])
            options = [
                trajectories,
                *([_without(trajectory, cut) for trajectory in trajectories] for cut in cuts),
            ]
            trajectories = min(options, key=lambda option: misfit(option, faults))
    return trajectories


def _crossed(cell: Cell, push: int, move: int) -> list[Edge]:
    return [cell + HALF_STEPS[push] + k * STEPS[push] for k in range(move // STEPS[push])]


def _without(trajectory: Trajectory, cut: set[Edge]) -> Trajectory:
    moves = [
        move - STEPS[push] * len(cut.intersection(_crossed(cell, push, move)))
        for cell, push, move in zip(
            trajectory.cells(), trajectory.pushes, trajectory.moves, strict=False
        )
    ]
    return trajectory._replace(moves=moves)
