"""One episode under way: what the robot has sensed, and where on the chart that puts it."""

import math
from collections import Counter

from controller.learners.mapper.chart import CERTAIN, Chart, Sight, Trail
from controller.learners.mapper.grid import ORIGIN, Cell, sides
from controller.learners.mapper.tracker import ELSEWHERE, Faults, Tracker

_OFF_THE_CHART = 0.2  # The chance that a robot which could be anywhere is on no charted cell.

# Doubt grows whenever a step is less likely than it would be to a robot that knew nothing.
_BLIND_GUESS = 0.15
_MOST_DOUBT = 5.0
_DOUBT_WHILE_LOST = 2.0
_MOST_UPSETS = 6
_UPSETS_PER_CELL = 0.05
_RELOCATION = 0.1  # The weight of "it could be anywhere" once there is too much doubt.


class Journey:
    def __init__(self, chart: Chart, faults: Faults, sight: Sight) -> None:
        self.chart = chart
        self.sights = [sight]
        self.pushes: list[int] = []
        self.tracker = Tracker(chart, faults)
        self.tracker.place(self._starts(sight), sight)
        self.start = self.tracker.leader.cell
        self.visits = Counter([self.tracker.leader.cell])
        self.doubt = 0.0
        self.upsets = 0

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

    def bewildered(self) -> bool:
        """Whether the chart has failed so often that the robot would be better off without it."""
        cells = len(self.chart.cells)
        return cells > 0 and self.upsets > _MOST_UPSETS + cells * _UPSETS_PER_CELL

    def contradicts(self, earlier: Chart) -> bool:
        """Whether the robot's cell is not as an earlier chart was certain that it would be."""
        tracker, leader, ground = self.tracker, self.tracker.leader, self.sights[-1].ground
        overturned = any(
            earlier.edges.get(edge, 0) * (tracker.evidence(leader, edge) or 0) <= -CERTAIN
            and abs(earlier.edges[edge]) == CERTAIN
            for edge, _ in sides(leader.cell)
        )
        ended_elsewhere = ground is not Ground.PLAIN and leader.cell not in earlier.cells
        changed = earlier.cells.get(leader.cell, ground) is not ground
        return overturned or changed or self.upsets > 0 or (ended_elsewhere and leader.lost)

    def count_faults(self) -> None:
        """Add the latest step to the robot's record, as the leading guess sees it."""
        tracker, leader = self.tracker, self.tracker.leader
        faults, push = tracker.faults, self.pushes[-1]
        before, after = self.sights[-2:]
        if not before.walls >> push & 1 and leader.moves:
            stayed = leader.moves[0] == 0
            faults.free_pushes += 1
            faults.slips += stayed and before == after
        for direction, (edge, _) in enumerate(sides(leader.cell)):
            evidence = self.chart.edges.get(edge, 0)
            if abs(evidence) == CERTAIN:
                faults.checked_readings += 1
                faults.misreadings += (evidence > 0) != (after.walls >> direction & 1)

    def _starts(self, sight: Sight) -> dict[Cell, float]:
        if sight.position is not None or not self.chart.cells:
            return {sight.position or ORIGIN: 1.0}
        starts = self.chart.starts
        new_start = (len(starts) - 0.8) / starts.total()
        weights = self._anywhere(new_start)
        for cell, count in starts.items():
            weights[cell] += (1 - new_start) * count / starts.total()
        return weights

    def _anywhere(self, weight: float) -> dict[Cell, float]:
        cells = self.chart.cells
        charted = dict.fromkeys(cells, weight * (1 - _OFF_THE_CHART) / len(cells))
        return charted | dict.fromkeys(ELSEWHERE, weight * _OFF_THE_CHART / len(ELSEWHERE))

    def _weigh_doubt(self, chance: float, sight: Sight) -> None:
        lost = self.tracker.leader.lost
        self.doubt += _DOUBT_WHILE_LOST if lost else math.log(_BLIND_GUESS / chance)
        self.doubt = max(self.doubt, 0.0)
        if self.doubt > _MOST_DOUBT:
            if self.chart.cells:
                self.tracker.place(self._anywhere(_RELOCATION), sight)
            self.doubt = 0.0
            self.upsets += not lost
