"""The map: the evidence for each wall, and what happened in each cell."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from itertools import accumulate, pairwise
from typing import NamedTuple

from controller.learners.mapper.grid import HALF_STEPS, STEPS, Cell, Edge, sides
from controller.learners.mapper.tuning import TUNING

# The evidence for an edge is positive for a wall, negative for an opening, and 0 if there is none.
# Two sightings in a row overturn any number of earlier ones, and a tie counts as open.
DISPUTED, SEEN, CERTAIN = 1, 2, 3
_AFTER_OPENING = {CERTAIN: DISPUTED, SEEN: -DISPUTED, DISPUTED: -SEEN, 0: -SEEN}
_AFTER_WALL = {-CERTAIN: -DISPUTED, -SEEN: -DISPUTED, -DISPUTED: SEEN, 0: SEEN}


class Ground(Enum):
    PLAIN = "plain"
    GOAL = "goal"
    TRAP = "trap"  # An episode ends here, badly.


class Observation(NamedTuple):
    """What the robot senses in one cell, in the map's own directions."""

    walls: int
    ground: Ground
    position: Cell | None


class Trajectory(NamedTuple):
    """An episode laid on the map. Each push led to one move and the next observation."""

    observations: Sequence[Observation]
    pushes: Sequence[int]
    moves: Sequence[int]
    end: Cell

    def cells(self) -> list[Cell]:
        return list(accumulate(self.moves, initial=self.end - sum(self.moves)))

    def slips(self) -> int:
        steps = zip(self.observations, self.pushes, self.moves, strict=False)
        return sum(
            not move and not observation.walls >> push & 1 for observation, push, move in steps
        )

    def without_slips(self) -> "Trajectory":
        """From the same start, had every push through an opening moved the robot."""
        steps = zip(pairwise(self.observations), self.pushes, self.moves, strict=True)
        moves = [
            STEPS[push] if before == after and not before.walls >> push & 1 else move
            for (before, after), push, move in steps
        ]
        return self._replace(moves=moves, end=self.end + sum(moves) - sum(self.moves))

    def skips(self) -> int:
        return sum(move != 0 and move not in STEPS for move in self.moves)


def with_sighting(evidence: int, wall: int) -> int:
    return _AFTER_WALL.get(evidence, CERTAIN) if wall else _AFTER_OPENING.get(evidence, -CERTAIN)


class WallMap:
    def __init__(self, trajectories: Sequence[Trajectory] = ()) -> None:
        self.edges: dict[Edge, int] = {}
        self.cells: dict[Cell, Ground] = {}
        self.goals: list[Cell] = []
        self.starts: Counter[Cell] = Counter()
        # Openings and walls seen in each lane. Many mazes keep to every other row and column.
        self.lanes = [0] * 8
        self.revision = 0  # Rises whenever a route may have changed.
        self.clashes = 0  # Sightings that went against the evidence.
        for trajectory in trajectories:
            self.add(trajectory)

    def add(self, trajectory: Trajectory) -> None:
        cells = trajectory.cells()
        self.starts[cells[0]] += 1
        for cell, observation in zip(cells, trajectory.observations, strict=True):
            self._draw(cell, observation)
        ends = dict.fromkeys([*self.goals, trajectory.end])
        self.goals = [cell for cell in ends if self.cells[cell] is Ground.GOAL]

    def unexplored_share(self) -> float:
        """A rough share of the maze that has not been visited, from the openings left untried."""
        openings = sum(
            self.edges[cell + half] < 0 and cell + 2 * half not in self.cells
            for cell in self.cells
            for half in HALF_STEPS
        )
        unexplored = TUNING.cells_behind_an_opening * openings + TUNING.cells_overlooked
        return unexplored / (unexplored + len(self.cells))

    def usual_start(self) -> Cell:
        return self.starts.most_common(1)[0][0]

    def starts_vary(self) -> bool:
        return len(self.starts) > 1 and 2 * max(self.starts.values()) <= self.starts.total()

    def _draw(self, cell: Cell, observation: Observation) -> None:
        self.revision += self.cells.get(cell) is not observation.ground
        self.clashes += self.cells.get(cell, observation.ground) is not observation.ground
        self.cells[cell] = observation.ground
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = observation.walls >> direction & 1
            old = self.edges.get(edge, 0)
            self.lanes[2 * lane + wall] += not old
            self.edges[edge] = new = with_sighting(old, wall)
            self.revision += (old > 0) != (new > 0)
            self.clashes += old < 0 if wall else old > 0
