"""A maze's walls, start and goals. Cell (0, 0) is the south-west corner."""

import random
from collections import deque
from dataclasses import dataclass

Cell = tuple[int, int]

DIRECTIONS = ("north", "east", "south", "west")
OFFSETS = ((0, 1), (1, 0), (0, -1), (-1, 0))
SOLID = 0b1111


@dataclass(frozen=True)
class Layout:
    """`walls[y * width + x]` has bit d set where direction d is blocked."""

    width: int
    height: int
    walls: tuple[int, ...]
    start: Cell
    goals: tuple[Cell, ...]

    def index(self, cell: Cell) -> int:
        return cell[1] * self.width + cell[0]

    def contains(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height

    def exits(self, cell: Cell) -> list[Cell]:
        walls = self.walls[self.index(cell)]
        return [
            (cell[0] + dx, cell[1] + dy)
            for direction, (dx, dy) in enumerate(OFFSETS)
            if not walls >> direction & 1
        ]

    def distances(self) -> dict[Cell, int]:
        """Moves to the nearest goal, from each cell that has a way there."""
        distances = dict.fromkeys(self.goals, 0)
        frontier = deque(self.goals)
        while frontier:
            cell = frontier.popleft()
            for neighbour in self.exits(cell):
                if neighbour not in distances:
                    distances[neighbour] = distances[cell] + 1
                    frontier.append(neighbour)
        return distances


def layout_of_floor(
    width: int, height: int, floor: set[Cell], start: Cell, goals: tuple[Cell, ...]
) -> Layout:
    """A maze whose walls are whole cells: every one that is not floor."""
    walls = tuple(
        sum(1 << d for d, (dx, dy) in enumerate(OFFSETS) if (x + dx, y + dy) not in floor)
        if (x, y) in floor
        else SOLID
        for y in range(height)
        for x in range(width)
    )
    return Layout(width, height, walls, start, goals)


def random_layout(rooms: int, loops: float, seed: int) -> Layout:
    """A depth-first maze of rooms x rooms, with the share `loops` of its inner walls removed."""
    rng = random.Random(seed)
    side = 2 * rooms + 1
    inside = range(1, side - 1)
    floor = {(1, 1)}
    trail = [(1, 1)]
    while trail:
        x, y = trail[-1]
        unvisited = [
            (dx, dy)
            for dx, dy in OFFSETS
            if x + 2 * dx in inside and y + 2 * dy in inside
            if (x + 2 * dx, y + 2 * dy) not in floor
        ]
        if unvisited:
            dx, dy = rng.choice(unvisited)
            trail.append((x + 2 * dx, y + 2 * dy))
            floor |= {(x + dx, y + dy), trail[-1]}
        else:
            trail.pop()
    inner_walls = [(x, y) for x in inside for y in inside if (x + y) % 2 and (x, y) not in floor]
    floor.update(rng.sample(inner_walls, round(loops * len(inner_walls))))
    return layout_of_floor(side, side, floor, (1, 1), ((side - 2, side - 2),))
