"""What a learner would do in the places where the robot has lately been."""

from collections import Counter
from collections.abc import Sequence

from controller.learners.base import Learner
from controller.report.markup import Markup, cut, figure, note, svg, table, tag
from controller.report.plots import COLOURS
from controller.report.story import Story
from firmware_protocol.description import Description, Readings

_SAMPLES = 12  # A policy may be random, so it is asked several times.
_MOST_STATES = 30
_MOST_MAPS = 4
_CELLS, _CELL, _MARGIN = 14, 18, 40

Range = tuple[float, float]


def policy_table(story: Story, learner: Learner) -> Markup:
    robot, rows = story.run.robot, []
    for readings, visits in Counter(story.recent).most_common(_MOST_STATES):
        action, share = _commonest_action(learner, readings)
        spelt = ", ".join(f"{value:g}" for value in readings)
        rows.append([spelt, f"{visits:,}", robot.actions[action], f"{share:.0%}"])
    sensors = ", ".join(sensor.name for sensor in robot.sensors)
    columns = [f"Readings ({sensors})", "Visits", "Action", "How often"]
    return table("The policy, in the states lately visited most", columns, rows)


def policy_maps(story: Story, learner: Learner) -> Markup:
    """Over the first two sensors."""
    robot, recent = story.run.robot, list(story.recent)
    ranges = [(min(r[axis] for r in recent), max(r[axis] for r in recent)) for axis in (0, 1)]
    maps = [
        tag("div", tag("h4", name), _map(robot, learner, visited, ranges))
        for name, visited in _by_third_sensor(story).items()
    ]
    names = list(robot.actions)
    if len(names) > len(COLOURS):
        names[len(COLOURS) - 1 :] = ["any other"]
    keys = [
        tag("span", tag("i", style=f"background:{colour}"), name)
        for colour, name in zip(COLOURS, names, strict=False)
    ]
    explanation = (
        "Each square shows the action most often taken at the robot's latest reading there. "
        "Paler is less certain, and blank is where it has not lately been."
    )
    return figure(
        "The policy",
        tag("div", *maps, class_="maps"),
        tag("div", *keys, class_="legend"),
        note(explanation),
    )


def _by_third_sensor(story: Story) -> dict[str, list[Readings]]:
    """A third and last sensor that takes only a few values gets a map for each."""
    sensors, recent = story.run.robot.sensors, story.recent
    values = sorted({readings[-1] for readings in recent})
    if len(sensors) != 3 or len(values) > _MOST_MAPS:
        return {"": list(recent)}
    groups = {}
    for value in values:
        name = story.pictures.name_of_reading(2, value) if story.pictures else None
        name = name or f"{cut(sensors[2].name, 20)} = {value:.9g}"
        groups[name] = [readings for readings in recent if readings[2] == value]
    return groups


def _map(
    robot: Description, learner: Learner, visited: Sequence[Readings], ranges: Sequence[Range]
) -> Markup:
    side = _CELLS * _CELL
    latest = {(_bin(each[0], ranges[0]), _bin(each[1], ranges[1])): each for each in visited}
    shapes = [tag("rect", x=_MARGIN, width=side, height=side, class_="blank")]
    for (column, row), readings in latest.items():
        action, share = _commonest_action(learner, readings)
        square = tag(
            "rect",
            tag("title", f"{robot.actions[action]}, {share:.0%}"),
            x=_MARGIN + column * _CELL,
            y=side - (row + 1) * _CELL,
            width=_CELL - 1,
            height=_CELL - 1,
            fill=COLOURS[min(action, len(COLOURS) - 1)],
            opacity=share,
        )
        shapes.append(square)
    across, up = (
        f"{cut(sensor.name, 20)}, {low:.3g} to {high:.3g}"
        for sensor, (low, high) in zip(robot.sensors, ranges, strict=False)
    )
    upright = f"translate({_MARGIN - 14} {side / 2}) rotate(-90)"
    shapes += [
        tag("text", across, x=_MARGIN + side / 2, y=side + 14, class_="axis"),
        tag("text", up, transform=upright, class_="axis"),
    ]
    return svg(side + _MARGIN, side + _MARGIN * 0.7, "The action taken at each reading", *shapes)


def _bin(value: float, span: Range) -> int:
    low, high = span
    return min(int((value - low) / ((high - low) or 1) * _CELLS), _CELLS - 1)


def _commonest_action(learner: Learner, readings: Readings) -> tuple[int, float]:
    """With its share of the samples."""
    samples = Counter(learner.perform(readings, step) for step in range(1, _SAMPLES + 1))
    ((action, count),) = samples.most_common(1)
    return action, count / _SAMPLES
