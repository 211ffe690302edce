"""Searches over the maze as one hypothesis believes it to be."""

import heapq
from collections.abc import Iterable, Iterator, Mapping

from controller.learners.mapper.grid import DIRECTIONS, HALF_STEPS, STEPS, Box, Cell, Edge
from controller.learners.mapper.tuning import MOVE, TUNING
from controller.learners.mapper.wall_map import Ground, WallMap

# Moves that fail though no wall is seen, each a cell and a direction. The way back may work.
Jams = frozenset[tuple[Cell, int]]


class Belief:
    """The map with a hypothesis's amendments. An edge is open unless a wall was seen."""

    def __init__(
        self,
        wall_map: WallMap,
        edges: Mapping[Edge, int] = {},
        cells: Mapping[Cell, Ground] = {},
        jams: Jams = frozenset(),
    ) -> None:
        self.edges = {**wall_map.edges, **edges}
        self.cells = {**wall_map.cells, **cells}
        self.jams = {(cell, cell + STEPS[direction]) for cell, direction in jams}

    def blocked(self, cell: Cell, direction: int) -> bool:
        walled = self.edges.get(cell + HALF_STEPS[direction], 0) > 0
        return walled or (cell, cell + STEPS[direction]) in self.jams

    def exits(self, cell: Cell) -> list[Cell]:
        edges = self.edges
        return [cell + 2 * half for half in HALF_STEPS if edges.get(cell + half, 0) <= 0]

    def goals(self) -> list[Cell]:
        return [cell for cell, ground in self.cells.items() if ground is Ground.GOAL]

    def frontier(self) -> set[Cell]:
        return {beyond for cell in self.cells for beyond in self.exits(cell)} - self.cells.keys()

    def around_the_goal(self) -> set[Cell]:
        """The unvisited cells over which the goal may extend."""
        thin_walls = TUNING.thin_walls * len(self.cells) < sum(
            self.blocked(cell, d) and cell + STEPS[d] in self.cells
            for cell in self.cells
            for d in DIRECTIONS[:2]
        )
        found: set[Cell] = set()
        ring = set(self.goals())
        for _ in range(TUNING.goal_reach):
            ring = {
                cell + STEPS[d]
                for cell in ring
                for d in DIRECTIONS
                if thin_walls or not self.blocked(cell, d)
            }
            ring = {cell for cell in ring if cell not in self.cells and cell not in found}
            found |= ring
        return found

    def rings(self, origin: Cell) -> Iterator[dict[Cell, set[int]]]:
        """The cells one move away over visited ground, then two, each with the ways to set off."""
        reached = {origin}
        ring = {origin + STEPS[d]: {d} for d in DIRECTIONS if not self.blocked(origin, d)}
        while ring:
            yield ring
            reached.update(ring)
            inner, ring = ring, {}
            for cell, first_moves in inner.items():
                if self.cells.get(cell) is Ground.PLAIN:
                    for neighbour in self.exits(cell):
                        if neighbour not in reached and (cell, neighbour) not in self.jams:
                            ring.setdefault(neighbour, set()).update(first_moves)


class Flood:
    """The cost of the way to the goal from each cell, worked out only as far as it is asked for.

    Entering an unvisited cell costs `risk` more than a move. With no risk given, it is forbidden.
    `candidates` are unvisited cells that count as goals until they are known not to be.
    """

    def __init__(
        self,
        belief: Belief,
        risk: int | None = None,
        candidates: Iterable[Cell] = (),
        extent: Box | None = None,
    ) -> None:
        self.belief = belief
        self.risk = risk
        self.costs: dict[Cell, int] = {}
        self.queue = [(0, goal) for goal in belief.goals()]
        self.closed = {cell for cell, ground in belief.cells.items() if ground is Ground.TRAP}
        if self.queue and risk is not None:
            box = Box.around(belief.cells, margin=1)
            box = box.within(extent) if extent else box
            self.closed.update(box.rim())
            self.queue += [(risk, cell) for cell in candidates if box.holds(cell)]
        heapq.heapify(self.queue)

    def cost(self, cell: Cell) -> int | None:
        """None if there is no way."""
        costs, queue, visited = self.costs, self.queue, self.belief.cells
        jams = self.belief.jams
        while cell not in costs and queue:
            cost, nearest = heapq.heappop(queue)
            if nearest in costs:
                continue
            costs[nearest] = cost
            for neighbour in self.belief.exits(nearest):
                if neighbour in costs or neighbour in self.closed or (neighbour, nearest) in jams:
                    continue
                if neighbour in visited:
                    heapq.heappush(queue, (cost + MOVE, neighbour))
                elif self.risk is not None:
                    heapq.heappush(queue, (cost + MOVE + self.risk, neighbour))
        return costs.get(cell)

    def route(self, start: Cell) -> list[Cell]:
        """The cells of a cheapest way, which are none if there is no way."""
        route = [] if self.cost(start) is None else [start]
        while route and self.costs[route[-1]] >= MOVE:
            nearer = self.costs.keys() & self.belief.exits(route[-1])
            route.append(min(nearer, key=self.costs.__getitem__))
        return route
