"""What `smooth` has learned, for the report: above all, its forecasts against what happened."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from controller.learners.base import Table
from controller.learners.smooth.model import Model
from controller.learners.smooth.objective import Stance
from firmware_protocol.description import Description, Readings

CHECKS_KEPT = 200
_STEPS_SHOWN = 10


class Check(NamedTuple):
    """A forecast that was made before its step was seen. Each tuple ends with the reward."""

    action: int
    before: Readings
    forecast: Readings
    happened: Readings


def accuracy(robot: Description, checks: Sequence[Check]) -> Table:
    _, before, forecast, happened = (np.array(column) for column in zip(*checks, strict=True))
    misses, changes = np.abs(forecast - happened).mean(0), np.abs(before - happened).mean(0)
    return Table(
        f"Its forecasts of the last {len(checks):,} steps, each made beforehand",
        ["Quantity", "Mean miss", "Mean miss of forecasting no change"],
        [
            [name, f"{miss:.3g}", f"{change:.3g}"]
            for name, miss, change in zip(_names(robot), misses, changes, strict=True)
        ],
    )


def latest(robot: Description, checks: Sequence[Check]) -> Table:
    rows = []
    for action, _, forecast, happened in checks[-_STEPS_SHOWN:]:
        pairs = zip(forecast, happened, strict=True)
        rows.append([robot.actions[action], *(f"{one:.3g} → {other:.3g}" for one, other in pairs)])
    return Table("The last steps: forecast → what happened", ["Action", *_names(robot)], rows)


def findings(robot: Description, model: Model, stance: Stance) -> Table:
    names, angles = _names(robot), model.features.angles
    turning = [f"{names[k]} and {names[k + 1]}" for k in angles.pairs]
    turning += [names[k] for k in angles.wrapping]
    return Table(
        "What it has concluded",
        ["Question", "Answer"],
        [
            ["Which model forecasts best?", model.dynamics.name],
            ["Which sensors read angles?", ", ".join(turning) or "none"],
            ["What is it doing?", stance.value],
            ["How often has the robot seemed to change?", str(model.changes_noticed)],
        ],
    )


def _names(robot: Description) -> list[str]:
    return [*(sensor.name for sensor in robot.sensors), "reward"]
