"""Value iteration on a graph of places, with a second value for what exploring might bring."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.learners.forest.arrays import Floats, Indices, Singles
from controller.learners.jit import jit

TOUCHING = 1e-9  # Added to a squared distance before dividing by it.
FAINTEST_LINK = 1e-6
RIM = 1.1  # In squared distances to the last neighbour.

# The share of a bonus that survives each move towards it.
PATIENCE = 0.88


class Links(NamedTuple):
    """Where each action leads from each place, indexed [place, action]."""

    reward: Floats
    stay: Floats  # The discounted chance of staying put.
    used: Indices  # How many links there are.
    target: NDArray[np.uint16]  # [..., link]
    weight: Singles  # [..., link]: the discounted chance of reaching the target.


class Bonus(NamedTuple):
    """What exploring is worth. A plan collects one bonus only, so no loop can farm them."""

    arriving: Floats  # [place]
    trying: Floats  # [place, action]
    idling: bool  # Whether to try even actions that seem to do nothing.


class Values(NamedTuple):
    worth: Floats  # [place]: the discounted reward to expect.
    lure: Floats  # [place]: what the best bonus adds to that, net of the detour.
    merit: Floats  # [place, action]: both together.


@jit(error_model="numpy")
def connect(links: Links, places: Indices, carry: Floats, near: Indices, gaps: Floats) -> None:
    """Share each move's `carry` among the places `near` its landing, the nearest taking most.

    Arrays are indexed [origin, action, draw, rank], and `gaps` are squared distances.
    """
    shares = np.zeros(len(links.reward))
    for origin, place in enumerate(places):
        for action in range(carry.shape[1]):
            used = 0
            for draw in range(carry.shape[2]):
                total, rim = 0.0, RIM * (gaps[origin, action, draw, -1] + TOUCHING)
                for rank in range(near.shape[3]):
                    total += _closeness(gaps[origin, action, draw, rank], rim)
                for rank in range(near.shape[3]):
                    target = near[origin, action, draw, rank]
                    closeness = _closeness(gaps[origin, action, draw, rank], rim)
                    share = carry[origin, action, draw] * closeness / total
                    if share > FAINTEST_LINK:
                        if shares[target] == 0 and target != place:
                            links.target[place, action, used] = target
                            used += 1
                        shares[target] += share
            links.used[place, action] = used
            links.stay[place, action], shares[place] = shares[place], 0
            for link in range(used):
                target = links.target[place, action, link]
                links.weight[place, action, link], shares[target] = shares[target], 0


@jit(error_model="numpy")
def _closeness(gap: float, rim: float) -> float:
    """Shepard's weight. It fades out towards the rim, so values change smoothly between places."""
    return (1 / math.sqrt(gap + TOUCHING) - 1 / math.sqrt(rim)) ** 2


@jit(error_model="numpy", fastmath={"reassoc", "contract"})
def sweep(
    links: Links, bonus: Bonus, order: Indices, values: Values, sweeps: int, tolerance: float
) -> None:
    """Back up the places in `order` until they settle.

    Staying put is solved exactly, so an action that does nothing is worth nothing.
    """
    for _ in range(sweeps):
        change = 0.0
        for place in order:
            best_worth = best_merit = -np.inf
            for action in range(links.reward.shape[1]):
                worth, lure = links.reward[place, action], 0.0
                for link in range(links.used[place, action]):
                    target = links.target[place, action, link]
                    worth += links.weight[place, action, link] * values.worth[target]
                    lure += links.weight[place, action, link] * values.lure[target]
                stay = links.stay[place, action]
                once = worth + stay * values.worth[place]
                worth /= 1 - stay
                lure *= PATIENCE / (1 - PATIENCE * stay)
                trial = (once if bonus.idling else worth) + bonus.trying[place, action]
                merit = values.merit[place, action] = max(worth + lure, trial)
                best_worth, best_merit = max(best_worth, worth), max(best_merit, merit)
            lure = max(best_merit - best_worth, bonus.arriving[place])
            moved = abs(best_worth - values.worth[place]) + abs(lure - values.lure[place])
            values.worth[place], values.lure[place] = best_worth, lure
            change = max(change, moved)
        if change <= tolerance:
            break
