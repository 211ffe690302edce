"""Small text pictures of a robot at work."""

from drivers.contract import Driver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Readings
from firmware_protocol.grid import SOLID, Cell, Layout
from sim.gripper import JAW_EMPTY, JAW_OPEN, GripperSettings
from sim.maze.files import draw_maze
from sim.maze.world import Maze, MazeSettings

_RAIL_COLUMNS = 48

# A large maze is shown through a window on the robot.
_WINDOW_COLUMNS, _WINDOW_ROWS = 17, 10


def picture(world: object, driver: Driver, readings: Readings) -> str:
    if isinstance(world, GripperSettings):
        return _gripper(world, readings)
    if isinstance(world, MazeSettings):
        if world.sensors == "position":
            return _maze(world.maze, (int(readings[0]), int(readings[1])))
        if isinstance(driver, SimulatorDriver) and isinstance(driver.world, Maze):
            y, x = divmod(driver.world.cell, world.maze.width)
            return _maze(world.maze, (x, y))
        north, east, south, west = readings
        across = ["+   +", "+---+"]
        sides = f"{' |'[int(west)]} @ {' |'[int(east)]}"
        return f"{across[int(north)]}\n{sides}\n{across[int(south)]}"
    return _readings(driver.description, readings)


def _gripper(world: GripperSettings, readings: Readings) -> str:
    hand, block, jaw = readings
    margin = max(world.hand_width, world.block_width) / 2
    scale = _RAIL_COLUMNS / (world.block_travel + 2 * margin)

    def row(centre: float, width: float, ends: str, fill: str) -> str:
        start = round((centre - width / 2 + margin) * scale)
        shape = ends[0] + fill * (round(width * scale) - 2) + ends[1]
        return f"|{' ' * start + shape:<{_RAIL_COLUMNS}.{_RAIL_COLUMNS}}|"

    fingers = {JAW_OPEN: "/\\", JAW_EMPTY: "\\/"}.get(jaw, "||")
    floor = "+" + "-" * _RAIL_COLUMNS + "+"
    return "\n".join(
        [row(hand, world.hand_width, fingers, "="), row(block, world.block_width, "[]", "#"), floor]
    )


def _maze(layout: Layout, robot: Cell) -> str:
    columns = _window(robot[0], _WINDOW_COLUMNS, layout.width)
    rows = _window(robot[1], _WINDOW_ROWS, layout.height)
    if layout.walls[0] != SOLID:  # Thin walls, rather than a border of solid cells.
        return draw_maze(layout, columns, rows, robot)
    marks = {layout.start: "S "} | dict.fromkeys(layout.goals, "G ") | {robot: "@ "}
    return "\n".join(
        "".join(
            "##" if layout.walls[layout.index((x, y))] == SOLID else marks.get((x, y), "  ")
            for x in columns
        )
        for y in reversed(rows)
    )


def _window(centre: int, span: int, size: int) -> range:
    first = max(0, min(centre - span // 2, size - span))
    return range(first, min(first + span, size))


def _readings(robot: Description, readings: Readings) -> str:
    pairs = zip(robot.sensors, readings, strict=True)
    return "  ".join(f"{sensor.name} {value:.3g}" for sensor, value in pairs)
