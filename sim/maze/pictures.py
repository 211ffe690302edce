"""A maze from above. A pose is the robot's cell."""

from collections.abc import Sequence

from firmware_protocol.grid import SOLID, Cell, Layout
from sim.drawing.grid import centre, grid_picture
from sim.drawing.markup import Markup, tag
from sim.drawing.pictures import Episode, Frame, Pose, RoutePictures, Scene
from sim.drawing.stage import Stage
from sim.maze.files import draw_maze
from sim.maze.world import Maze, MazeSettings

# In the terminal, a large maze is shown through a window on the robot.
_WINDOW_COLUMNS, _WINDOW_ROWS = 17, 10

_WIDEST_LABELLED = 13


class MazePictures(RoutePictures[MazeSettings]):
    def text(self, frame: Frame) -> str:
        if cell := self._cell(frame):
            return _window_on(self.settings.maze, cell)
        north, east, south, west = map(int, frame.readings)
        across = ["+   +", "+---+"]
        return f"{across[north]}\n{' |'[west]} @ {' |'[east]}\n{across[south]}"

    def animation(self, stage: Stage, episode: Episode) -> Scene | None:
        layout = self.settings.maze
        cells = [cell for frame in episode.frames if (cell := self._cell(frame))]
        if len(cells) < len(episode.frames):
            return None
        places = [centre(layout, cell) for cell in cells]
        robot = stage.move(places, tag("circle", r=0.24, class_="robot"))
        picture = grid_picture(layout, cells, robot, mark_goals=episode.own_goal)
        if episode.physical and self.settings.sensors == "walls":
            remark = "Positions are by dead reckoning, which agrees with every reading."
            return Scene(picture, remark)
        return Scene(picture)

    def route(self, poses: Sequence[Pose]) -> Scene:
        layout, cells = self.settings.maze, [(int(x), int(y)) for x, y in poses]
        if self.settings.sensors != "walls" or max(layout.width, layout.height) > _WIDEST_LABELLED:
            return Scene(grid_picture(layout, cells))
        return Scene(
            grid_picture(layout, cells, *_wall_readings(layout)),
            "Each cell shows all that it senses there: walls to the north, east, south, west.",
        )

    def pose(self, world: Maze) -> Pose:
        return world.cell % world.width, world.cell // world.width

    def replay_world(self, seed: int, physical: bool) -> Maze | None:
        """For a real robot this is dead reckoning, which needs a known start."""
        settings = self.settings
        if settings.sensors == "position" or (physical and settings.random_start):
            return None
        world = settings.build(seed)
        if physical:
            world.slip = world.noise = 0.0
        return world

    def _cell(self, frame: Frame) -> Cell | None:
        place = frame.readings if self.settings.sensors == "position" else frame.pose
        return (int(place[0]), int(place[1])) if place else None


def _window_on(layout: Layout, robot: Cell) -> str:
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


def _window(middle: int, span: int, size: int) -> range:
    first = max(0, min(middle - span // 2, size - span))
    return range(first, min(first + span, size))


def _wall_readings(layout: Layout) -> list[Markup]:
    labels = []
    for cell in layout.distances():
        north_first = f"{layout.walls[layout.index(cell)]:04b}"[::-1]
        x, y = centre(layout, cell)
        labels.append(tag("text", north_first, x=x, y=y - 0.33, class_="percept"))
    return labels
