"""Choose the places to plan on: readings that the robot has had, and some that it might have."""

import numpy as np

from controller.learners.forest.arrays import Floats
from controller.learners.forest.geometry import spread_out
from controller.learners.forest.model import Model

FIRST_PLACES, PLACES_A_STEP = 100, 1.5
MOST_PAIRS = 2800  # Of a place and an action.
MOST_PLACES = 900
CLOSEST = 0.015

# Places lie closer together where the robot has been lately.
RECENT_FAVOUR, RECENT_STEPS = 4.0, 300

IMAGINED_SHARE = 0.6
GENERATIONS = 6  # Each is imagined from the one before,
LEAP = 2.0  # and this many spacings beyond it.
DRAWS = 2


def choose_places(model: Model, rng: np.random.Generator) -> tuple[Floats, float]:
    """Readings spread evenly over what seems reachable, and the spacing of the real ones."""
    memory, ruler = model.memory, model.ruler
    most = min(MOST_PLACES, MOST_PAIRS // len(model.robot.actions))
    budget = min(int(FIRST_PLACES + PLACES_A_STEP * memory.size), most)

    seen = memory.readings[::-1]
    weights = (1 + RECENT_FAVOUR / (1 + np.arange(len(seen)) / RECENT_STEPS)).astype(np.float32)
    real = int(budget * (1 - IMAGINED_SHARE))
    picked, spacing = spread_out(ruler.points(seen), weights, 0, real, CLOSEST)

    places = newest = seen[picked]
    for generations_left in range(GENERATIONS, 0, -1):
        moves = model.imagine(newest, DRAWS, LEAP * spacing, rng)
        pool = np.vstack([places, moves.landing[moves.carry > 0]])
        count = (budget - len(places)) // generations_left
        even = np.ones(len(pool), np.float32)
        picked, _ = spread_out(ruler.points(pool), even, len(places), count, CLOSEST)
        newest = pool[picked]
        places = np.vstack([places, newest])
    return places, spacing
