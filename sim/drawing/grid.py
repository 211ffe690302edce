"""A grid of walls as a picture, one unit to a cell."""

import io
from collections.abc import Sequence

import numpy as np

from firmware_protocol.grid import SOLID, Cell, Layout
from sim.drawing.markup import Markup, data_address, svg, tag

# The walls are a bitmap, which stays small for a grid of any size.
_PIXELS = 720
_FEWEST_PIXELS_A_CELL = 4
_WALL_SHARE = 20
_FLOOR, _WALL = (247, 248, 251), (59, 66, 82)

_LONGEST_ROUTE = 5_000
_MOST_GOALS = 600


def centre(layout: Layout, cell: Cell) -> tuple[float, float]:
    return cell[0] + 0.5, layout.height - cell[1] - 0.5


def grid_picture(
    layout: Layout, route: Sequence[Cell], *on_top: str, mark_goals: bool = True
) -> Markup:
    walls = data_address("image/png", _walls(layout))
    points = " ".join("{:g},{:g}".format(*centre(layout, cell)) for cell in route[:_LONGEST_ROUTE])
    picture = svg(
        layout.width,
        layout.height,
        "The walls, and the route from S",
        tag("image", href=walls, width=layout.width, height=layout.height),
        tag("polyline", points=points, class_="route"),
        _mark(layout, layout.start, "S", "start"),
        *(_mark(layout, goal, "G", "goal") for goal in layout.goals[:_MOST_GOALS] if mark_goals),
        *on_top,
    )
    return tag("div", picture, class_="grid")


def _mark(layout: Layout, cell: Cell, letter: str, kind: str) -> Markup:
    x, y = centre(layout, cell)
    return tag("g", tag("circle", cx=x, cy=y, r=0.23), tag("text", letter, x=x, y=y), class_=kind)


def _walls(layout: Layout) -> bytes:
    from matplotlib.image import imsave  # Slow to import, and the live view never needs it.

    side = max(_FEWEST_PIXELS_A_CELL, _PIXELS // max(layout.width, layout.height))
    thickness = max(1, side // _WALL_SHARE)
    stamps = np.zeros((SOLID + 1, side, side), np.uint8)  # A cell's picture for each set of walls.
    for bits, stamp in enumerate(stamps):
        for direction in range(4):
            if bits >> direction & 1:
                np.rot90(stamp, direction)[:thickness] = 1
    stamps[SOLID] = 1
    cells = stamps[np.reshape(layout.walls, (layout.height, layout.width))[::-1]]
    bitmap = cells.swapaxes(1, 2).reshape(layout.height * side, layout.width * side)
    content = io.BytesIO()
    colours = np.array([_FLOOR, _WALL], np.uint8)
    imsave(content, colours[bitmap], format="png")
    return content.getvalue()
