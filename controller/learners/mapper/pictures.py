"""What the mapper has learned, for the report."""

from collections.abc import Sequence

from controller.learners.base import Map, Table
from controller.learners.mapper.grid import DIRECTIONS, STEPS, Box, Cell, cell_at, coordinates
from controller.learners.mapper.routes import Belief, Flood
from controller.learners.mapper.senses import Senses
from controller.learners.mapper.wall_map import WallMap
from controller.learners.mapper.wiring import Wiring
from firmware_protocol import grid as layout

_ON_THE_PAGE = ("up", "right", "down", "left")


def draw_map(wall_map: WallMap, extent: Box | None) -> Map:
    """The cells visited, with all others solid, and the best known route from the usual start."""
    belief, start = Belief(wall_map), wall_map.usual_start()
    box = extent if extent and max(extent) < layout.MAX_SIDE else Box.around(wall_map.cells)

    def on_page(cell: Cell) -> layout.Cell:
        x, y = coordinates(cell)
        return x - box.west, y - box.south

    def walls(cell: Cell) -> int:
        exits = wall_map.cells.keys() & belief.exits(cell) if cell in wall_map.cells else ()
        return sum(1 << d for d in DIRECTIONS if cell + STEPS[d] not in exits)

    xs, ys = range(box.west, box.east + 1), range(box.south, box.north + 1)
    maze = layout.Layout(
        width=len(xs),
        height=len(ys),
        walls=tuple(walls(cell_at(x, y)) for y in ys for x in xs),
        start=on_page(start),
        goals=tuple(map(on_page, wall_map.goals)),
    )
    route = Flood(belief).route(start)
    return Map("The maze as far as it was explored", maze, [on_page(cell) for cell in route])


def tabulate_wiring(wiring: Wiring, senses: Senses, actions: Sequence[str]) -> Table:
    rows = []
    for action, direction in zip(actions, wiring.directions, strict=True):
        bit = wiring.facing[direction]
        sensor = senses.sensors[senses.wall_sensors[bit]]
        at_a_wall = sensor.low if wiring.inverted >> bit & 1 else sensor.high
        rows.append((action, _ON_THE_PAGE[direction], f"{sensor.name} reads {at_a_wall:g}"))
    return Table("The wiring", ("Action", "Way on the map", "Blocked when"), rows)
