"""An unbounded grid whose cells, and the edges between them, are plain integers.

Coordinates are doubled, so the edge on a cell's side lies one half step away and the neighbour
two. Directions are numbered as in `firmware_protocol.grid`, though the mapper's north
may be any way.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from firmware_protocol.grid import OFFSETS

Cell = int
Edge = int

ORIGIN: Cell = 0
MAX_SPAN = 100_000
_ROW = 10 * MAX_SPAN + 3

HALF_STEPS = tuple(dy * _ROW + dx for dx, dy in OFFSETS)
STEPS = tuple(2 * half_step for half_step in HALF_STEPS)
DIRECTIONS = range(len(STEPS))


def cell_at(x: int, y: int) -> Cell:
    return 2 * (y * _ROW + x)


def coordinates(cell: Cell) -> tuple[int, int]:
    y, x = divmod(cell // 2 + _ROW // 2, _ROW)
    return x - _ROW // 2, y


def opposite(direction: int) -> int:
    return (direction + 2) % 4


def blocks_apart(one: Cell, other: Cell) -> int:
    x, y = coordinates(one - other)
    return abs(x) + abs(y)


@lru_cache(maxsize=1 << 16)
def sides(cell: Cell) -> tuple[tuple[Edge, int], ...]:
    """The edge in each direction, with its lane: odd or even column (0, 1) or row (2, 3)."""
    x, y = coordinates(cell)
    lanes = (x % 2, 2 + y % 2) * 2
    return tuple((cell + half, lane) for half, lane in zip(HALF_STEPS, lanes, strict=True))


class Box(NamedTuple):
    """A rectangle of cells, with both ends included."""

    west: int
    south: int
    east: int
    north: int

    @classmethod
    def around(cls, cells: Iterable[Cell], margin: int = 0) -> "Box":
        xs, ys = zip(*map(coordinates, cells), strict=True)
        return cls(min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin)

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def holds(self, cell: Cell) -> bool:
        x, y = coordinates(cell)
        return self.west <= x <= self.east and self.south <= y <= self.north

    def rim(self) -> list[Cell]:
        """The cells just outside."""
        xs, ys = range(self.west, self.east + 1), range(self.south, self.north + 1)
        rows = [cell_at(x, y) for x in xs for y in (self.south - 1, self.north + 1)]
        return rows + [cell_at(x, y) for y in ys for x in (self.west - 1, self.east + 1)]
