"""The last episode, animated."""

from collections.abc import Sequence

from controller.report.markup import Markup, cut, figure, note, svg, tag
from controller.report.story import Story
from firmware_protocol.description import Description
from sim.drawing.pictures import Episode, Frame, Pictures, Scene
from sim.drawing.stage import Stage

_CAPTION_HEIGHT = 24  # As in style.css.

_WIDTH = 520
_MOST_GAUGES = 12
_GAUGE_LEFT, _GAUGE_WIDTH, _GAUGE_HEIGHT = 160, 290, 30


def last_episode(story: Story, name: str) -> Markup:
    """`name` goes into CSS unescaped, and must be unique in the page."""
    frames, pictures = story.frames, story.pictures
    if not frames:
        return note("No step has been taken yet.")
    stage = Stage(name, len(frames), (pictures or Pictures).seconds_a_frame)
    scene = _world_scene(stage, story) or _gauges(stage, story.run.robot, frames)
    scroll = [(0.0, -frame * _CAPTION_HEIGHT) for frame in range(len(frames))]
    captions = stage.move(scroll, *(tag("div", each) for each in story.captions), element="div")
    pause = tag("label", tag("input", type="checkbox"), " Pause")
    return figure(
        "The last episode",
        tag("style", Markup("".join(stage.rules))),
        scene.svg,
        tag("div", tag("div", captions, class_="captions"), pause, class_="controls"),
        note(f"Only its last {len(frames) - 1} steps are shown.") if story.abridged else "",
        note(scene.remark) if scene.remark else "",
    )


def _world_scene(stage: Stage, story: Story) -> Scene | None:
    if story.pictures is None:
        return None
    clamp = story.pictures.settings.describe().clamp  # A real robot's ranges may be wider.
    frames = [Frame(clamp(readings), pose) for readings, pose in story.frames]
    own_goal = not story.run.config.objective.given
    return story.pictures.animation(stage, Episode(frames, story.physical, own_goal))


def _gauges(stage: Stage, robot: Description, frames: Sequence[Frame]) -> Scene:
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
            stage.move(places, tag("circle", r=7, class_="body")),
        ]
    return Scene(svg(_WIDTH, len(sensors) * _GAUGE_HEIGHT, "The robot's readings", *shapes))
