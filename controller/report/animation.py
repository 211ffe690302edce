"""The last episode, animated by CSS alone, so that the page needs no script."""

from collections.abc import Sequence

from controller.report.markup import Markup, cut, figure, note, svg, tag
from controller.report.mazes import centre, maze_picture
from controller.report.story import MOST_FRAMES, Frame, Story
from firmware_protocol.description import Description
from sim.gripper import JAW_EMPTY, JAW_OPEN, GripperSettings
from sim.maze.world import MazeSettings

_SECONDS_A_FRAME = 0.5
_LONGEST_SECONDS = 40.0
_FRAMES_OF_REST = 2
_CAPTION_HEIGHT = 24  # As in style.css.

_WIDTH = 520
_MOST_GAUGES = 12
_GAUGE_LEFT, _GAUGE_WIDTH, _GAUGE_HEIGHT = 160, 290, 30

# The gripper's scene, from the top down.
_RAIL, _RAISED, _GRASPING, _BLOCK_TOP, _LOWERED, _FLOOR = 14, 50, 95, 125, 135, 185
_FINGER_LENGTH = _FLOOR - _LOWERED

Place = tuple[float, float]


class Stage:
    """Moves elements from place to place, a place for each frame."""

    def __init__(self, name: str, frames: int) -> None:
        self.name = name
        self.beats = frames + _FRAMES_OF_REST
        self.seconds = min(self.beats * _SECONDS_A_FRAME, _LONGEST_SECONDS)
        self.rules: list[str] = []

    def move(self, element: str, places: Sequence[Place], *content: str) -> Markup:
        name = f"{self.name}-{len(self.rules)}"
        shifts = [f"transform:translate({x:.2f}px,{y:.2f}px)" for x, y in places]
        stops = [f"{beat / self.beats:.3%}{{{shift}}}" for beat, shift in enumerate(shifts)]
        self.rules.append(f"@keyframes {name}{{{''.join(stops)}to{{{shifts[-1]}}}}}")
        style = f"{shifts[0]};animation-name:{name};animation-duration:{self.seconds:g}s"
        return tag(element, *content, class_="moving", style=style)


def last_episode(story: Story, name: str) -> Markup:
    """`name` must be ours, and unique in the page."""
    frames, world = story.frames, story.world
    if not frames:
        return note("No step has been taken yet.")
    stage = Stage(name, len(frames))
    cells = [frame.cell for frame in frames if frame.cell]
    remarks = [f"Only its last {MOST_FRAMES} steps are shown."] * (len(frames) > MOST_FRAMES)
    if isinstance(world, GripperSettings):
        scene = _gripper(stage, world, frames)
    elif isinstance(world, MazeSettings) and len(cells) == len(frames):
        places = [centre(world.maze, cell) for cell in cells]
        robot = stage.move("g", places, tag("circle", r=0.24, class_="robot"))
        scene = maze_picture(world.maze, cells, robot)
        if story.physical and world.sensors == "walls":
            remarks.append("Positions are by dead reckoning, which agrees with every reading.")
    else:
        scene = _gauges(stage, story.run.robot, frames)
    scroll = [(0.0, -beat * _CAPTION_HEIGHT) for beat in range(len(frames))]
    captions = stage.move("div", scroll, *(tag("div", frame.caption) for frame in frames))
    pause = tag("label", tag("input", type="checkbox"), " Pause")
    return figure(
        "The last episode",
        tag("style", Markup("".join(stage.rules))),
        scene,
        tag("div", tag("div", captions, class_="captions"), pause, class_="controls"),
        *map(note, remarks),
    )


def _gripper(stage: Stage, world: GripperSettings, frames: Sequence[Frame]) -> Markup:
    margin = max(world.hand_width, world.block_width) / 2
    scale = _WIDTH / (max(world.block_travel, world.reach) + 2 * margin)
    hand, block = world.hand_width * scale, world.block_width * scale
    finger = hand / 4
    mouth = (world.reach + margin) * scale + hand / 2

    wrists, spreads, blocks = [], [], []
    for x, block_x, jaw in (frame.readings for frame in frames):
        height = {JAW_OPEN: _RAISED, JAW_EMPTY: _LOWERED}.get(jaw, _GRASPING)
        wrists.append(((x + margin) * scale, height))
        spreads.append(0.0 if jaw == JAW_OPEN else finger if jaw == JAW_EMPTY else finger / 2)
        blocks.append(((block_x + margin) * scale, _BLOCK_TOP))

    def box(x: float, y: float, width: float, height: float, kind: str) -> Markup:
        return tag("rect", x=x, y=y, width=max(width, 0.0), height=height, rx=3, class_=kind)

    left = box(-hand / 2, 0, finger, _FINGER_LENGTH, "hand")
    right = box(hand / 2 - finger, 0, finger, _FINGER_LENGTH, "hand")
    return svg(
        _WIDTH,
        _FLOOR + 8,
        "The gripper at work",
        box(mouth, _BLOCK_TOP - 12, _WIDTH - mouth, 8, "wall"),
        box(0, _FLOOR, _WIDTH, 8, "wall"),
        stage.move("g", blocks, box(-block / 2, 0, block, _FLOOR - _BLOCK_TOP, "block")),
        stage.move(
            "g",
            wrists,
            box(-4, -_FLOOR, 8, _FLOOR, "arm"),
            box(-hand / 2, -8, hand, 14, "hand"),
            stage.move("g", [(spread, 0) for spread in spreads], left),
            stage.move("g", [(-spread, 0) for spread in spreads], right),
        ),
        box(0, 0, _WIDTH, _RAIL, "wall"),
    )


def _gauges(stage: Stage, robot: Description, frames: Sequence[Frame]) -> Markup:
    """Any robot: a slider for each sensor, over its range or else the range seen."""
    sensors, shapes = robot.sensors[:_MOST_GAUGES], []
    for axis, sensor in enumerate(sensors):
        values = [frame.readings[axis] for frame in frames]
        low, high = (sensor.low, sensor.high) if sensor.bounded else (min(values), max(values))
        y, right = (axis + 0.5) * _GAUGE_HEIGHT, _GAUGE_LEFT + _GAUGE_WIDTH
        scale = _GAUGE_WIDTH / ((high - low) or 1)
        places = [(_GAUGE_LEFT + (value - low) * scale, y) for value in values]
        shapes += [
            tag("text", cut(sensor.name, 14), x=0, y=y),
            tag("text", f"{low:.3g}", x=_GAUGE_LEFT - 12, y=y, text_anchor="end", class_="faint"),
            tag("text", f"{high:.3g}", x=right + 12, y=y, class_="faint"),
            tag("line", x1=_GAUGE_LEFT, x2=right, y1=y, y2=y, class_="track"),
            stage.move("g", places, tag("circle", r=7, class_="hand")),
        ]
    return svg(_WIDTH, len(sensors) * _GAUGE_HEIGHT, "The robot's readings", *shapes)
