"""An occupancy map of edges: the evidence for each wall, and what happened in each cell."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from sim.mapping.lattice import (
    HALF_STEPS,
    Cell,
    Edge,
    Pose,
    cell_of,
    coordinates,
    heading_of,
)
from sim.mapping.tuning import TRACKING

# The evidence for an edge is its sightings as a wall, less those as an opening. It stops at this
# many either way, so that a change is soon noticed. A tie counts as open.
CERTAIN = 2

# A wall sensor's reading: what to add to the pose to get the edge, the direction, and 1 for a wall.
Sighting = tuple[int, int, int]


class Ground(IntEnum):
    PLAIN = 1
    GOAL = 2
    TRAP = 3  # An episode ends here, badly.


def wall_chances(error: float) -> dict[int, float]:
    """The probability of a wall by the evidence, if that share of readings is wrong."""
    odds = error / (1 - error)
    return {n: 1 / (1 + odds**n) for n in range(-CERTAIN - 1, CERTAIN + 2)}


class View(NamedTuple):
    """An observation as the map needs it."""

    sightings: Sequence[Sequence[Sighting]]  # By heading.
    ground: Ground
    repeated: bool  # Whether the walls read as they did a step ago.
    wall_chances: Mapping[int, float]


class WallMap(NamedTuple):
    """A map is never changed, so hypotheses can share one."""

    edges: Mapping[Edge, int] = {}
    cells: Mapping[Cell, Ground] = {}  # Those visited.
    goals: tuple[Cell, ...] = ()
    starts: Mapping[Pose, int] = {}  # How many episodes began in each.
    lanes: Sequence[int] = (0,) * 16  # The openings, and then the walls, first seen in each lane.
    repeats: int = 0  # The cells that looked like the one before, when first visited.
    signature: int = 0  # A hash of the walls and the cells, which is all that a route depends on.

    def blocked(self, edge: Edge) -> bool:
        return self.edges.get(edge, 0) > 0

    def frontier(self) -> set[Cell]:
        """The unvisited cells that no known wall parts from a visited one."""
        sides = ((cell, half) for cell in self.cells for half in HALF_STEPS)
        beyond = {cell + 2 * half for cell, half in sides if not self.blocked(cell + half)}
        return beyond - self.cells.keys()

    def usual_start(self) -> Pose:
        return max(self.starts, key=self.starts.__getitem__)

    def new_start_chance(self) -> float:
        """The share of episodes that have begun somewhere new."""
        episodes = sum(self.starts.values())
        return (len(self.starts) - 1 + TRACKING.new_start) / episodes if episodes else 1.0

    def start_chance(self, pose: Pose) -> float:
        """That the next episode begins in this pose, because earlier ones did."""
        share = self.starts[pose] / sum(self.starts.values()) if pose in self.starts else 0.0
        return share * (1 - self.new_start_chance())

    def with_start(self, pose: Pose) -> "WallMap":
        return self._replace(starts={**self.starts, pose: self.starts.get(pose, 0) + 1})

    def repeat_chance(self) -> float:
        """That a new cell looks like the one before it, as in rooms and long corridors."""
        return (self.repeats + 1) / (len(self.cells) + 3)

    def likelihood(self, pose: Pose, view: View) -> float:
        """The probability of seeing this from that pose."""
        chances = view.wall_chances
        error, seen, unseen = chances[-1], 1.0, 1.0
        for offset, direction, wall in view.sightings[heading_of(pose)]:
            evidence = self.edges.get(pose + offset)
            if evidence is None:
                lane, prior = _lane(pose, direction), TRACKING.lane_prior
                alike, unlike = self.lanes[lane + wall], self.lanes[lane + 1 - wall]
                unseen *= error + (1 - 2 * error) * (alike + prior) / (alike + unlike + 2 * prior)
            else:
                seen *= error + (1 - 2 * error) * chances[evidence if wall else -evidence]
        cell = cell_of(pose)
        if cell in self.cells:
            return seen * unseen * (1.0 if self.cells[cell] is view.ground else chances[-CERTAIN])
        repeat = self.repeat_chance()
        return seen * (repeat * view.repeated + (1 - repeat) * unseen)

    def updated(self, pose: Pose, view: View, crossed: Edge | None) -> "WallMap":
        """The map after seeing this, and after driving across an edge, if the robot did."""
        edges, cells, goals, starts, lanes, repeats, signature = self
        cell, changes = cell_of(pose), {}
        for offset, direction, wall in view.sightings[heading_of(pose)]:
            evidence, vote = edges.get(pose + offset), 2 * wall - 1
            if evidence is None:
                lanes = list(lanes)
                lanes[_lane(pose, direction) + wall] += 1
            if evidence != vote * CERTAIN:
                changes[pose + offset] = (evidence or 0) + vote
        if crossed is not None and changes.get(crossed, edges.get(crossed)) != -CERTAIN:
            changes[crossed] = -CERTAIN
        if not changes and cells.get(cell) is view.ground:
            return self
        for edge, evidence in changes.items():
            if (evidence > 0) != self.blocked(edge):
                signature ^= hash((edge,))
        if cells.get(cell) is not view.ground:
            signature ^= hash((cell, cells.get(cell, 0))) ^ hash((cell, view.ground))
            cells, repeats = {**cells, cell: view.ground}, repeats + view.repeated
            goals = tuple(each for each in (*goals, cell) if cells[each] is Ground.GOAL)
        return WallMap({**edges, **changes}, cells, goals, starts, lanes, repeats, signature)


def _lane(pose: Pose, direction: int) -> int:
    """Many mazes keep their corridors to every other row and column, so walls are counted by the
    parity of the cell and the axis of the sensor. An unnoticed slip then shows as a break in step.
    """
    x, y = coordinates(pose)
    return 8 * (x % 2) + 4 * (y % 2) + 2 * (direction % 2)
