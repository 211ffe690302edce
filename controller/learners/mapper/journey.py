"""One episode under way: what the robot has sensed, and where on the chart that puts it."""

import math
from collections import Counter

from controller.learners.mapper.chart import CERTAIN, Chart, Ground, Sight, Trail
from controller.learners.mapper.faults import Faults
from controller.learners.mapper.grid import ORIGIN, Cell, opposite, sides
from controller.learners.mapper.tracker import ELSEWHERE, Tracker

# Weights, in episodes, of "it starts somewhere new": at first, and as starts cover the whole maze.
_NEW_START = 0.2
_EVENNESS = 30

# Doubt grows whenever a step is less likely than it would be to a robot that knew nothing. Too
# much of it is an upset, after which the robot may be anywhere.
_BLIND_GUESS = 0.15
_MOST_DOUBT = 6.0
_DOUBT_WHILE_LOST = 2.5
_RELOCATION = 0.1

_MOST_UPSETS = 6
_UPSETS_PER_CELL = 0.05


class Journey:
    def __init__(self, chart: Chart, faults: Faults, sight: Sight) -> None:
        self.chart = chart
        self.unexplored = chart.unexplored_share() if sight.position is None else 0.0
        self.slips = 0  # Those already counted among the faults.
        self.sights = [sight]
        self.pushes: list[int] = []
        self.tracker = Tracker(chart, faults)
        self.tracker.place(self._starts(sight), sight)
        self.start = self.tracker.leader.cell
        self.visits = Counter([self.tracker.leader.cell])
        self.doubt = 0.0
        self.upsets = 0

    @property
    def cell(self) -> Cell:
        """Where the robot most likely is."""
        return self.tracker.leader.cell

    def advance(self, push: int, sight: Sight) -> None:
        self.pushes.append(push)
        self.sights.append(sight)
        chance = self.tracker.advance(push, sight)
        if sight.position is None:
            self._weigh_doubt(chance, sight)
        self.visits[self.tracker.leader.cell] += 1

    def trail(self) -> Trail:
        leader = self.tracker.leader
        return Trail(self.sights, self.pushes, leader.path(), leader.cell)

    def unbroken(self) -> bool:
        """Whether the leading guess has followed the robot on the chart all the way."""
        return not self.tracker.leader.lost and not self.tracker.leader.relocated

    def routine(self) -> bool:
        """Whether the robot is on known ground, on its way to a known goal, and all goes well."""
        charted = self.tracker.leader.cell in self.chart.cells
        return charted and bool(self.chart.goals) and not self.doubt and not self.upsets

    def bewildered(self) -> bool:
        """Whether the chart has failed so often that the robot would be better off without it."""
        cells = len(self.chart.cells)
        return cells > 0 and self.upsets > _MOST_UPSETS + cells * _UPSETS_PER_CELL

    def contradicts(self, earlier: Chart) -> bool:
        """Whether the robot's cell is not as an earlier chart was certain that it would be."""
        tracker, leader, ground = self.tracker, self.tracker.leader, self.sights[-1].ground
        overturned = any(
            abs(old := earlier.edges.get(edge, 0)) == CERTAIN
            and old * tracker.evidence(leader, edge) < 0
            for edge, _ in sides(leader.cell)
        )
        ended_elsewhere = ground is not Ground.PLAIN and leader.cell not in earlier.cells
        changed = earlier.cells.get(leader.cell, ground) is not ground
        return overturned or changed or self.upsets > 0 or (ended_elsewhere and leader.lost)

    def count_faults(self) -> None:
        """Add the latest step to the robot's record, as the leading guess sees it."""
        leader, faults, push = self.tracker.leader, self.tracker.faults, self.pushes[-1]
        before, after = self.sights[-2:]
        if not before.walls >> push & 1 and leader.moves:
            # The first slip needs proof: a move would have left the way back open.
            proven = after.walls >> opposite(push) & 1 or after.position is not None
            faults.free_pushes += 1
            if before == after and (proven or (faults.slips and leader.moves[0] == 0)):
                self.slips += 1
                faults.slips += 1
        for direction, (edge, _) in enumerate(sides(leader.cell)):
            evidence = self.chart.edges.get(edge, 0)
            if abs(evidence) == CERTAIN:
                faults.checked_readings += 1
                faults.misreadings += (evidence > 0) != (after.walls >> direction & 1)

    def _starts(self, sight: Sight) -> dict[Cell, float]:
        if sight.position is not None or not self.chart.cells:
            return {sight.position or ORIGIN: 1.0}
        # The more of the maze the starts have covered, the less their counts say about the next.
        starts = self.chart.starts
        others = len(starts) - 1
        elsewhere = _NEW_START + others * (1 + _EVENNESS * others / len(self.chart.cells))
        total = starts.total() + elsewhere
        weights = self._anywhere(elsewhere / total)
        for cell, count in starts.items():
            weights[cell] += count / total
        return weights

    def _anywhere(self, weight: float) -> dict[Cell, float]:
        cells, unexplored = self.chart.cells, self.unexplored
        charted = dict.fromkeys(cells, weight * (1 - unexplored) / len(cells))
        return charted | dict.fromkeys(ELSEWHERE, weight * unexplored / len(ELSEWHERE))

    def _weigh_doubt(self, chance: float, sight: Sight) -> None:
        """A robot that is off the chart keeps looking for itself on it."""
        lost = self.tracker.leader.lost
        self.doubt += _DOUBT_WHILE_LOST if lost else math.log(_BLIND_GUESS / chance)
        self.doubt = max(self.doubt, 0.0)
        if self.doubt > _MOST_DOUBT:
            if self.chart.cells:
                self.tracker.place(self._anywhere(_RELOCATION), sight)
            self.doubt = 0.0
            self.upsets += not lost
