"""What the forest has learned, as tables for the report."""

import numpy as np

from controller.learners.base import Table
from controller.learners.forest.arrays import Floats
from controller.learners.forest.model import Model
from controller.learners.forest.planner import Planner

LONGEST_PLAN = 20
DRAWS = 32


def effects(model: Model) -> Table:
    memory, robot = model.memory, model.robot
    changes = memory.landings - memory.readings
    rows = []
    for action, name in enumerate(robot.actions):
        taken = memory.actions == action
        if taken.any():
            means = np.append(changes[taken].mean(axis=0), memory.rewards[taken].mean())
            rows.append([name, str(taken.sum()), *_texts(means)])
    columns = ["action", "steps", *(sensor.name for sensor in robot.sensors), "reward"]
    return Table("Mean change in each reading, over the steps remembered", columns, rows)


def plan(planner: Planner, start: Floats, rng: np.random.Generator) -> Table:
    """The best action at each step, followed by its most typical imagined outcome."""
    model, robot = planner.model, planner.model.robot
    rows, readings = [], start
    for step in range(1, LONGEST_PLAN + 1):
        action = int(planner.merits(readings, rng).argmax())
        rows.append([str(step), *_texts(readings), robot.actions[action]])
        moves = model.imagine(readings[np.newaxis], DRAWS, 0.0, rng)
        landings = moves.landing[0, action]
        oddness = abs(landings - np.median(landings, axis=0)) @ model.ruler.scale
        if moves.carry[0, action, oddness.argmin()] == 0:
            break
        readings = landings[oddness.argmin()]
        planner.visit(readings, False, rng)
        planner.solve(False)
    columns = ["step", *(sensor.name for sensor in robot.sensors), "action"]
    return Table("How it expects the next episode to begin", columns, rows)


def _texts(numbers: Floats) -> list[str]:
    return [f"{number:.3g}" for number in numbers]
