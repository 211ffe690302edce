"""The crawler from the side, with the floor sliding under it. A pose is the distance travelled."""

import itertools
import math

from firmware_protocol.description import Readings
from sim.crawler.world import (
    FOREARM,
    SHOULDER_HEIGHT,
    UPPER_ARM,
    Crawler,
    CrawlerSettings,
    angles,
    drag,
    foot,
)
from sim.drawing.canvas import Canvas
from sim.drawing.markup import Markup, box, svg, tag
from sim.drawing.pictures import Episode, Frame, Pictures, Pose, Scene
from sim.drawing.stage import Stage

_BODY_LENGTH, _WHEEL_RADIUS = 14.0, 2.0
_CM_BETWEEN_MARKS = 10

_WIDTH, _HEIGHT, _PIXELS_A_CM = 520, 200, 11
_FLOOR, _SHOULDER_X = 160, 270


class CrawlerPictures(Pictures[CrawlerSettings]):
    seconds_a_frame = 0.25

    def text(self, frame: Frame) -> str:
        shoulder_angle, elbow_angle = self._angles(frame.readings)
        upper, (foot_x, foot_height) = (
            math.radians(shoulder_angle),
            foot(shoulder_angle, elbow_angle),
        )
        elbow = UPPER_ARM * math.cos(upper), SHOULDER_HEIGHT + UPPER_ARM * math.sin(upper)
        canvas = Canvas((-_BODY_LENGTH - 2, -1.4), (16.9, 12.6), columns=48)
        canvas.segment((-_BODY_LENGTH - 2, -1.4), (17, -1.4), "-")
        for height in (1.4, 2.8, 4.2, 5.6):
            canvas.segment((-_BODY_LENGTH, height), (0, height), "#")
        canvas.write((-_BODY_LENGTH + 1, 0), "(_)")
        canvas.segment((0, SHOULDER_HEIGHT), elbow, "*")
        canvas.segment(elbow, (foot_x, max(foot_height, 0)), "*")
        canvas.write(elbow, "o")
        return f"{canvas}\n{frame.pose[0]:z,.0f} cm from the start" if frame.pose else str(canvas)

    def animation(self, stage: Stage, episode: Episode) -> Scene:
        joints = [self._angles(frame.readings) for frame in episode.frames]
        distances = [0.0, *itertools.accumulate(map(drag, joints, joints[1:]))]
        forearm = stage.move([(_px(UPPER_ARM), 0, -elbow) for _, elbow in joints], _limb(FOREARM))
        shoulder_place = _px(_BODY_LENGTH), _px(_WHEEL_RADIUS - SHOULDER_HEIGHT)
        arm = stage.move(
            [(*shoulder_place, -shoulder) for shoulder, _ in joints], _limb(UPPER_ARM), forearm
        )
        axle = _SHOULDER_X - _px(_BODY_LENGTH), _FLOOR - _px(_WHEEL_RADIUS)
        body = stage.move(
            [(*axle, -_pitch(*each)) for each in joints],
            box(
                -8, shoulder_place[1] - 8, _px(_BODY_LENGTH) + 16, _px(SHOULDER_HEIGHT) + 6, "body"
            ),
            tag("circle", r=_px(_WHEEL_RADIUS), class_="wall"),
            arm,
        )
        floor = stage.move([(-_px(each), 0) for each in distances], *_marks(distances))
        picture = svg(
            _WIDTH, _HEIGHT, "The crawler at work", box(0, _FLOOR, _WIDTH, 6, "wall"), floor, body
        )
        return Scene(picture, "Distances are worked out from the arm's readings, without slip.")

    def pose(self, world: Crawler) -> Pose:
        return (world.travelled,)

    def _angles(self, readings: Readings) -> tuple[float, float]:
        return (readings[0], readings[1]) if self.settings.analog else angles(*readings)


def _pitch(shoulder_angle: float, elbow_angle: float) -> float:
    """The degrees by which a foot that is pressed on the floor tips the body about its axle."""
    x, height = foot(shoulder_angle, elbow_angle)
    return math.degrees(math.atan2(max(-height, 0), _BODY_LENGTH + x))


def _limb(length: float) -> Markup:
    return tag("g", box(-5, -5, _px(length) + 5, 10, "link"), tag("circle", r=8, class_="load"))


def _marks(distances: list[float]) -> list[Markup]:
    """A ruler along all of the floor that comes into view."""
    view = _WIDTH / _PIXELS_A_CM
    first = math.floor((min(distances) - view) / _CM_BETWEEN_MARKS) * _CM_BETWEEN_MARKS
    marks = []
    for cm in range(first, math.ceil(max(distances) + view), _CM_BETWEEN_MARKS):
        x = _SHOULDER_X + _px(cm)
        label = tag("text", f"{cm} cm", x=x, y=_FLOOR + 26, class_="axis")
        marks += [box(x - 1, _FLOOR, 2, 16, "wall"), label]
    return marks


def _px(cm: float) -> float:
    return cm * _PIXELS_A_CM
