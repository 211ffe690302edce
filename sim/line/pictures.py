"""The line follower's sensors and, in a simulator, its place on the loop: x, y and heading."""

import math
from collections.abc import Sequence

from sim.drawing.canvas import Canvas
from sim.drawing.markup import Markup, box, svg, tag
from sim.drawing.pictures import Episode, Frame, Pictures, Pose, Scene
from sim.drawing.stage import Stage
from sim.line.world import (
    SENSOR_PITCH,
    SENSORS,
    SENSORS_AHEAD,
    TAPE_WIDTH,
    LineFollower,
    LineSettings,
    tape_at,
)

_TAPE = [tape_at(math.tau * point / 180) for point in range(180)]
_HALF_WIDTH, _HALF_HEIGHT = 58, 36
_SHADES = " .:+#"

_WIDTH, _PIXELS_A_CM = 520, 4
_MAP_HEIGHT = 2 * _HALF_HEIGHT * _PIXELS_A_CM
_LAMPS_HEIGHT, _LAMP_PITCH, _LAMP_RADIUS = 70, 46, 15


class LinePictures(Pictures[LineSettings]):
    seconds_a_frame = 0.15

    def text(self, frame: Frame) -> str:
        shades = (_SHADES[round(value * (len(_SHADES) - 1))] for value in frame.readings)
        sensors = f"left {''.join(f'[{shade * 2}]' for shade in shades)} right"
        if frame.pose is None:
            return sensors
        x, y, _ = frame.pose
        canvas = Canvas((-_HALF_WIDTH, -_HALF_HEIGHT), (_HALF_WIDTH, _HALF_HEIGHT), columns=44)
        for point in _TAPE:
            canvas.write(point, ".")
        canvas.write((x, y), "@")
        return f"{canvas}\n{sensors}"

    def animation(self, stage: Stage, episode: Episode) -> Scene:
        poses = [frame.pose for frame in episode.frames if frame.pose]
        label, remark = "The line follower at work", "A sensor is dark where it is over the tape."
        if len(poses) < len(episode.frames):
            lamps = _lamps(stage, episode.frames, top=0)
            remark += " The robot's place on the loop is not known."
            return Scene(svg(_WIDTH, _LAMPS_HEIGHT, label, *lamps), remark)
        shapes = [*_map(stage, poses), *_lamps(stage, episode.frames, top=_MAP_HEIGHT)]
        return Scene(svg(_WIDTH, _MAP_HEIGHT + _LAMPS_HEIGHT, label, *shapes), remark)

    def pose(self, world: LineFollower) -> Pose:
        return world.x, world.y, world.heading

    def replay_world(self, seed: int, physical: bool) -> LineFollower | None:
        return None if physical else self.settings.build(seed)


def _map(stage: Stage, poses: Sequence[Pose]) -> list[Markup]:
    points = " ".join("{:.1f},{:.1f}".format(*_place(*point)) for point in _TAPE)
    half_row = SENSORS * SENSOR_PITCH * _PIXELS_A_CM / 2
    ahead = SENSORS_AHEAD * _PIXELS_A_CM
    robot = stage.move(
        [(*_place(x, y), -math.degrees(heading)) for x, y, heading in poses],
        box(-8, -half_row - 3, 16, 2 * half_row + 6, "link"),
        box(-12, -half_row + 4, ahead + 12, 2 * half_row - 8, "body"),
        box(ahead - 3, -half_row, 6, 2 * half_row, "load"),
    )
    width = TAPE_WIDTH * _PIXELS_A_CM
    return [tag("polygon", points=points, stroke_width=width, class_="outline"), robot]


def _lamps(stage: Stage, frames: Sequence[Frame], top: float) -> list[Markup]:
    shapes = []
    for sensor in range(SENSORS):
        x, y = _WIDTH / 2 + (sensor - SENSORS // 2) * _LAMP_PITCH, top + _LAMP_RADIUS + 10
        darkness = [f"opacity:{frame.readings[sensor]:.2f}" for frame in frames]
        shapes += [
            tag("circle", cx=x, cy=y, r=_LAMP_RADIUS, class_="outline"),
            stage.animate(darkness, tag("circle", cx=x, cy=y, r=_LAMP_RADIUS, class_="wall")),
            tag("text", f"ir{sensor}", x=x, y=y + _LAMP_RADIUS + 14, class_="axis"),
        ]
    return shapes


def _place(x: float, y: float) -> tuple[float, float]:
    return _WIDTH / 2 + x * _PIXELS_A_CM, _MAP_HEIGHT / 2 - y * _PIXELS_A_CM
