"""A micromouse: it counts its moves, writes down the walls, and floods the map from the goal.

It is told the simulator's wiring, but not where the goal is. It trusts every move and reading.
"""

from collections import deque
from collections.abc import Iterable

from controller.learners.base import Learner, Transition
from firmware_protocol import settings as config
from firmware_protocol.description import Description, Readings
from firmware_protocol.grid import OFFSETS, Cell
from firmware_protocol.rng import CounterRng


class Odometry(Learner):
    def __init__(self, robot: Description, settings: config.Settings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "odometry")
        self.walls: dict[Cell, Readings] = {}
        self.goals: set[Cell] = set()
        self.cell: Cell | None = None
        self.heading: int | None = None
        self.flood: dict[Cell, int] = {}

    def choose(self, readings: Readings, step: int) -> int:
        cell = self._enter(readings, (0, 0)) if self.cell is None else self.cell
        ways = {d: _beside(cell, d) for d, wall in enumerate(readings[-4:]) if not wall}
        if not self.flood:
            self.flood = self._distances(self.goals or self._frontier(), cell)
        nearer = [d for d in ways if self.flood.get(ways[d], -1) == self.flood.get(cell, -1) - 1]
        if self.heading in nearer:
            return self.heading
        options = nearer or list(ways) or list(range(len(OFFSETS)))
        return options[int(self.rng.at(step) * len(options))]

    def observe(self, transition: Transition) -> None:
        readings, action, _, next_readings, terminated = transition
        cell = self._enter(readings, (0, 0)) if self.cell is None else self.cell
        cell = self._enter(next_readings, cell if readings[action - 4] else _beside(cell, action))
        self.heading = action
        if terminated:
            self.goals.add(cell)
        elif cell in self.goals:
            self.goals.remove(cell)
            self.flood = {}

    def end_episode(self) -> None:
        self.cell, self.heading, self.flood = None, None, {}

    def _enter(self, readings: Readings, reckoned: Cell) -> Cell:
        """Note the walls here. A map that proves wrong is thrown away, as the count is off."""
        located = self.robot.senses_state
        self.cell = (int(readings[0]), int(readings[1])) if located else reckoned
        walls = readings[-4:]
        if not located and self.walls.get(self.cell, walls) != walls:
            self.walls, self.goals = {}, set()
        if self.walls.get(self.cell) != walls:
            self.walls[self.cell], self.flood = walls, {}
        return self.cell

    def _open(self, cell: Cell, direction: int) -> bool:
        if cell in self.walls:
            return not self.walls[cell][direction]
        beyond = self.walls.get(_beside(cell, direction))
        return beyond is None or not beyond[direction - 2]

    def _frontier(self) -> set[Cell]:
        exits = {_beside(c, d) for c, walls in self.walls.items() for d in range(4) if not walls[d]}
        return exits - self.walls.keys()

    def _distances(self, targets: Iterable[Cell], until: Cell) -> dict[Cell, int]:
        """Unseen edges count as open, up to one cell beyond what has been seen."""
        xs, ys = (range(min(axis) - 1, max(axis) + 2) for axis in zip(*self.walls, strict=True))
        distances = dict.fromkeys(targets, 0)
        queue = deque(distances)
        while queue and until not in distances:
            cell = queue.popleft()
            for direction in range(len(OFFSETS)):
                x, y = neighbour = _beside(cell, direction)
                unreached = neighbour not in distances and x in xs and y in ys
                if unreached and self._open(neighbour, (direction + 2) % 4):
                    distances[neighbour] = distances[cell] + 1
                    queue.append(neighbour)
        return distances


def _beside(cell: Cell, direction: int) -> Cell:
    dx, dy = OFFSETS[direction]
    return cell[0] + dx, cell[1] + dy
