"""One episode under way: what the robot has sensed, and where on the map that puts it."""

import math
from collections import Counter

from controller.learners.mapper.faults import FaultRates
from controller.learners.mapper.grid import ORIGIN, Cell, opposite, sides
from controller.learners.mapper.tracker import ELSEWHERE, Tracker
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import CERTAIN, Ground, Observation, Trajectory, WallMap


class Journey:
    def __init__(self, wall_map: WallMap, faults: FaultRates, observation: Observation) -> None:
        self.wall_map = wall_map
        self.unexplored = wall_map.unexplored_share() if observation.position is None else 0.0
        self.slips = 0  # Those already counted among the faults.
        self.observations = [observation]
        self.pushes: list[int] = []
        self.tracker = Tracker(wall_map, faults)
        self.tracker.place(self._starts(observation), observation)
        self.start = self.tracker.leader.cell
        self.visits = Counter([self.tracker.leader.cell])
        self.doubt = 0.0
        self.relocalisations = 0

    @property
    def cell(self) -> Cell:
        """Where the robot most likely is."""
        return self.tracker.leader.cell

    def advance(self, push: int, observation: Observation) -> None:
        self.pushes.append(push)
        self.observations.append(observation)
        chance = self.tracker.advance(push, observation)
        if observation.position is None:
            self._weigh_doubt(chance, observation)
        self.visits[self.tracker.leader.cell] += 1

    def trajectory(self) -> Trajectory:
        leader = self.tracker.leader
        return Trajectory(self.observations, self.pushes, leader.path(), leader.cell)

    def unbroken(self) -> bool:
        """Whether the leading hypothesis has followed the robot on the map all the way."""
        return not self.tracker.leader.lost and not self.tracker.leader.relocated

    def routine(self) -> bool:
        """Whether the robot is on known ground, on its way to a known goal, and all goes well."""
        mapped = self.tracker.leader.cell in self.wall_map.cells
        return mapped and bool(self.wall_map.goals) and not self.doubt and not self.relocalisations

    def map_invalid(self) -> bool:
        """Whether the map has failed so often that the robot would be better off without it."""
        cells = len(self.wall_map.cells)
        return (
            cells > 0
            and self.relocalisations
            > TUNING.most_relocalisations + cells * TUNING.relocalisations_per_cell
        )

    def contradicts(self, earlier: WallMap) -> bool:
        """Whether the robot's cell is not as an earlier map was certain that it would be."""
        tracker, leader, ground = self.tracker, self.tracker.leader, self.observations[-1].ground
        overturned = any(
            abs(old := earlier.edges.get(edge, 0)) == CERTAIN
            and old * tracker.evidence(leader, edge) < 0
            for edge, _ in sides(leader.cell)
        )
        ended_elsewhere = ground is not Ground.PLAIN and leader.cell not in earlier.cells
        changed = earlier.cells.get(leader.cell, ground) is not ground
        return (
            overturned or changed or self.relocalisations > 0 or (ended_elsewhere and leader.lost)
        )

    def count_faults(self) -> None:
        """Add the latest step to the robot's record, as the leading hypothesis sees it."""
        leader, faults, push = self.tracker.leader, self.tracker.faults, self.pushes[-1]
        before, after = self.observations[-2:]
        if not before.walls >> push & 1 and leader.moves:
            # The first slip needs proof: a move would have left the way back open.
            proven = after.walls >> opposite(push) & 1 or after.position is not None
            faults.free_pushes += 1
            if before == after and (proven or (faults.slips and leader.moves[0] == 0)):
                self.slips += 1
                faults.slips += 1
        for direction, (edge, _) in enumerate(sides(leader.cell)):
            evidence = self.wall_map.edges.get(edge, 0)
            if abs(evidence) == CERTAIN:
                faults.checked_readings += 1
                faults.misreadings += (evidence > 0) != (after.walls >> direction & 1)

    def _starts(self, observation: Observation) -> dict[Cell, float]:
        if observation.position is not None or not self.wall_map.cells:
            return {observation.position or ORIGIN: 1.0}
        # The more of the maze the starts have covered, the less their counts say about the next.
        starts = self.wall_map.starts
        others = len(starts) - 1
        elsewhere = TUNING.new_start + others * (
            1 + TUNING.evenness * others / len(self.wall_map.cells)
        )
        total = starts.total() + elsewhere
        weights = self._anywhere(elsewhere / total)
        for cell, count in starts.items():
            weights[cell] += count / total
        return weights

    def _anywhere(self, weight: float) -> dict[Cell, float]:
        cells, unexplored = self.wall_map.cells, self.unexplored
        mapped = dict.fromkeys(cells, weight * (1 - unexplored) / len(cells))
        return mapped | dict.fromkeys(ELSEWHERE, weight * unexplored / len(ELSEWHERE))

    def _weigh_doubt(self, chance: float, observation: Observation) -> None:
        """A robot that is off the map keeps looking for itself on it."""
        lost = self.tracker.leader.lost
        self.doubt += TUNING.doubt_while_lost if lost else math.log(TUNING.chance_level / chance)
        self.doubt = max(self.doubt, 0.0)
        if self.doubt > TUNING.most_doubt:
            if self.wall_map.cells:
                self.tracker.place(self._anywhere(TUNING.relocation), observation)
            self.doubt = 0.0
            self.relocalisations += not lost
