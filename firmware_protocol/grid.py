"""A grid of cells with walls, a start and goals. Cell (0, 0) is the south-west corner."""

from collections import deque
from dataclasses import dataclass

Cell = tuple[int, int]

DIRECTIONS = ("north", "east", "south", "west")
OFFSETS = ((0, 1), (1, 0), (0, -1), (-1, 0))
SOLID = 0b1111

MAX_SIDE = 512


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
