"""Random mazes."""

import random

from firmware_protocol.grid import OFFSETS, Layout, layout_of_floor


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
