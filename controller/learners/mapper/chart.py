"""The map: the evidence for each wall, and what happened in each cell."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from enum import Enum
from itertools import accumulate
from typing import NamedTuple

from controller.learners.mapper.grid import Cell, Edge, sides

# An edge's evidence counts sightings of a wall, less those of an opening. The cap lets a few
# new sightings overturn any number of old ones.
CERTAIN = 2


class Ground(Enum):
    PLAIN = "plain"
    GOAL = "goal"
    TRAP = "trap"  # An episode ends here, badly.


class Sight(NamedTuple):
    """What the robot senses in one cell, in the map's own directions."""

    walls: int
    ground: Ground
    position: Cell | None


class Trail(NamedTuple):
    """An episode laid on the map. Each push in a direction led to one move and the next sight."""

    sights: Sequence[Sight]
    pushes: Sequence[int]
    moves: Sequence[int]
    end: Cell

    def cells(self) -> list[Cell]:
        return list(accumulate(self.moves, initial=self.end - sum(self.moves)))


def with_sighting(evidence: int, wall: int) -> int:
    return min(evidence + 1, CERTAIN) if wall else max(evidence - 1, -CERTAIN)


class Chart:
    def __init__(self, trails: Sequence[Trail] = ()) -> None:
        self.edges: dict[Edge, int] = {}
        self.cells: dict[Cell, Ground] = {}
        self.goals: list[Cell] = []
        self.starts: Counter[Cell] = Counter()
        # Openings and walls seen in each lane. Many mazes keep to every other row and column.
        self.lanes = [0] * 8
        self.revision = 0
        self.clashes = 0
        for trail in trails:
            self.add(trail)

    def add(self, trail: Trail) -> None:
        cells = trail.cells()
        self.starts[cells[0]] += 1
        for cell, sight in zip(cells, trail.sights, strict=True):
            self._draw(cell, sight)
        ends = dict.fromkeys([*self.goals, trail.end])
        self.goals = [cell for cell in ends if self.cells[cell] is Ground.GOAL]

    def copy(self) -> "Chart":
        return deepcopy(self)

    def usual_start(self) -> Cell:
        return self.starts.most_common(1)[0][0]

    def starts_vary(self) -> bool:
        return len(self.starts) > 1 and 2 * max(self.starts.values()) <= self.starts.total()

    def _draw(self, cell: Cell, sight: Sight) -> None:
        self.revision += self.cells.get(cell) is not sight.ground
        self.clashes += self.cells.get(cell, sight.ground) is not sight.ground
        self.cells[cell] = sight.ground
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = sight.walls >> direction & 1
            if edge not in self.edges:
                self.lanes[2 * lane + wall] += 1
            old = self.edges.get(edge, 0)
            self.edges[edge] = new = with_sighting(old, wall)
            self.revision += (old > 0) != (new > 0)
            self.clashes += old < 0 if wall else old > 0
