"""The beam from the side. A pose is the beam's angle in degrees."""

from sim.ball_beam.world import (
    HALF_LENGTH,
    TICK_SECONDS,
    TICKS_A_STEP,
    BallBeam,
    BallBeamSettings,
)
from sim.drawing.markup import box, svg, tag
from sim.drawing.pictures import Episode, Frame, Pictures, Pose, Scene
from sim.drawing.stage import Stage

_HALF_COLUMNS = 24

_WIDTH, _HEIGHT, _PIVOT_Y = 520, 150, 70
_PIXELS_A_CM, _BALL_RADIUS = 8, 13


class BallBeamPictures(Pictures[BallBeamSettings]):
    seconds_a_frame = TICKS_A_STEP * TICK_SECONDS

    def text(self, frame: Frame) -> str:
        position = frame.readings[0]
        column = round(_HALF_COLUMNS * (1 + position / HALF_LENGTH))
        tilt = f", tilt {frame.pose[0]:+z.1f} deg" if frame.pose else ""
        stand = f"{' ' * _HALF_COLUMNS}A   {position:+z5.1f} cm{tilt}"
        return f"{' ' * column}O\n{'=' * (2 * _HALF_COLUMNS + 1)}\n{stand}"

    def animation(self, stage: Stage, episode: Episode) -> Scene:
        frames, half, middle = episode.frames, HALF_LENGTH * _PIXELS_A_CM, _WIDTH / 2
        ball = stage.move(
            [(frame.readings[0] * _PIXELS_A_CM, -_BALL_RADIUS - 4) for frame in frames],
            tag("circle", r=_BALL_RADIUS, class_="load"),
        )
        beam = stage.move(
            [(middle, _PIVOT_Y, frame.pose[0] if frame.pose else 0.0) for frame in frames],
            box(-half, -4, 2 * half, 8, "body"),
            ball,
        )
        base = _HEIGHT - 8
        corners = f"{middle},{_PIVOT_Y} {middle - 26},{base} {middle + 26},{base}"
        stand = tag("polygon", points=corners, class_="link")
        floor = box(0, base, _WIDTH, 8, "wall")
        picture = svg(_WIDTH, _HEIGHT, "The ball on its beam", stand, floor, beam)
        if all(frame.pose for frame in frames):
            return Scene(picture)
        return Scene(picture, "The beam is drawn level, since no sensor reads its angle.")

    def pose(self, world: BallBeam) -> Pose:
        return (world.degrees,)

    def replay_world(self, seed: int, physical: bool) -> BallBeam | None:
        return None if physical else self.settings.build(seed)
