"""Whether a robot's successful episode could have happened in a given maze.

The Viterbi algorithm finds the likeliest path through the maze for the episode's actions and
readings. Nearly any episode has such a path, given enough slips and misreadings, so the test is
how many the path needs. A corridor that is one cell longer looks just like one slip.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from firmware_protocol.description import Readings
from firmware_protocol.grid import OFFSETS, Cell, Layout

# A real robot slips and misreads, whatever its task says: once, or on these shares of its steps.
_TOLERATED_SLIPS, _TOLERATED_MISREADINGS = 1 / 8, 1 / 4
_TOLERATED_DEVIATIONS = 3

# The search assumes at least this rate of each, and drops paths this far behind its best.
_LEAST_RATE = 0.03
_BEAM_NATS = 20.0


class _Path(NamedTuple):
    """From some step to the end. `cost` is the negative log-likelihood."""

    cost: float = 0.0
    moves: int = 0
    slips: int = 0
    misreadings: int = 0


def could_happen(
    layout: Layout,
    starts: Collection[Cell],
    slip: float,
    noise: float,
    first_readings: Readings,
    steps: Sequence[tuple[int, Readings]],
) -> bool:
    """It searches backwards, since a maze has few goals but may have a start in every cell."""
    slip_cost, misreading_cost = (-math.log(max(rate, _LEAST_RATE)) for rate in (slip, noise / 4))
    goals = set(layout.goals)

    def sensing(paths: dict[Cell, _Path], readings: Readings) -> dict[Cell, _Path]:
        for cell, (cost, moves, slips, misreadings) in paths.items():
            wrong = _wrong_sensors(layout, cell, readings)
            paths[cell] = _Path(cost + wrong * misreading_cost, moves, slips, misreadings + wrong)
        worst = min(paths.values(), default=_Path()).cost + _BEAM_NATS
        return {cell: path for cell, path in paths.items() if path.cost <= worst}

    paths = dict.fromkeys(goals, _Path())
    for action, readings in reversed(steps):
        earlier: dict[Cell, _Path] = {}
        for cell, (cost, moves, slips, misreadings) in sensing(paths, readings).items():
            for origin, moved, slipped in _origins(layout, cell, action):
                path = _Path(
                    cost + slipped * slip_cost, moves + moved, slips + slipped, misreadings
                )
                if origin not in goals:  # The episode would have ended there.
                    earlier[origin] = min(path, earlier.get(origin, path))
        paths = earlier
    return any(
        path.slips <= _tolerated(path.moves + path.slips, slip, _TOLERATED_SLIPS)
        and path.misreadings <= _tolerated(len(steps) + 1, noise, _TOLERATED_MISREADINGS)
        for cell, path in sensing(paths, first_readings).items()
        if cell in starts
    )


def _origins(layout: Layout, cell: Cell, action: int) -> Iterator[tuple[Cell, bool, bool]]:
    """Each cell from which the action may lead here, and whether it then moved or slipped."""
    walls, (dx, dy) = layout.walls[layout.index(cell)], OFFSETS[action]
    yield cell, False, not walls >> action & 1
    if not walls >> (action + 2) % 4 & 1:
        yield (cell[0] - dx, cell[1] - dy), True, False


def _wrong_sensors(layout: Layout, cell: Cell, readings: Readings) -> int:
    """The readings are the four walls, after x and y if the robot senses those."""
    walls = layout.walls[layout.index(cell)]
    true = (*cell, *(walls >> direction & 1 for direction in range(4)))[-len(readings) :]
    return sum(expected != read for expected, read in zip(true, readings, strict=True))


def _tolerated(trials: int, rate: float, share: float) -> float:
    by_chance = trials * rate + _TOLERATED_DEVIATIONS * math.sqrt(trials * rate * (1 - rate))
    return max(1, share * trials, math.ceil(by_chance))
