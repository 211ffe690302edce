"""Exploration within a model: of moves that are untried, little tried, or tried only singly."""

import numpy as np
from numpy.typing import NDArray

from controller.learners.automaton.history import Floats, History, Ints
from controller.learners.automaton.pomdp import Pomdp
from controller.learners.automaton.tuning import TUNING


def prize_chances(pomdp: Pomdp, rng: np.random.Generator) -> Floats:
    """For each state and action, a chance that it leads straight to the prize.

    The doubts are random, as in Thompson sampling, so that one move is checked at a time.
    """
    blocked, entered = _dead_ends(pomdp)
    tries = pomdp.tries + TUNING.wall_tries * (blocked & ~entered)
    doubts = TUNING.doubt / (tries + 1) ** 2 * rng.exponential(size=tries.shape)
    chances: Floats = np.minimum(TUNING.hope * pomdp.unknown + doubts, 0.9)
    return chances[:, :-1]


def push(pomdp: Pomdp, history: History, path: Ints, has_won: bool) -> int | None:
    """The last action, if it should be repeated although it seems to do nothing.

    What looks like a dead end may be a long corridor, so each push doubles the tries.
    """
    actions, longest = history.steps["action"], TUNING.longest_push
    action, state, run = int(actions[-1]), path[-1], 0
    if action == history.reset:
        return None
    while run <= longest and actions[-1 - run] == action and path[-2 - run] == state:
        run += 1
    earlier = pomdp.tries[state, action] - run
    if not 0 < run <= min(earlier, longest) or (has_won and earlier > longest):
        return None
    blocked, entered = _dead_ends(pomdp)
    return action if blocked[state, action] and entered[state, action] else None


def _dead_ends(pomdp: Pomdp) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """By state and action: whether it stays put, and whether it also leads into the state."""
    edges = pomdp.edges[pomdp.edges["chance"] > 0.5]
    marks = np.zeros((2, *pomdp.tries.shape), bool)
    marks[1 * (edges["source"] != edges["target"]), edges["target"], edges["action"]] = True
    return marks[0], marks[1]
