"""Predict with the trees, by replaying a leaf's remembered steps from new readings.

A step is replayed whole, so what moved together still moves together.
"""

from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import Floats
from controller.learners.forest.trees import Tree
from controller.learners.jit import jit

REWARD, ENDED = -2, -1  # The outputs after the next readings.

MOST_REPEATS = 16
RIVALS = 2  # The nearest of this many of a leaf's steps is replayed.
SHUFFLE = 997.0  # Multiplying by this brings up a uniform number's unused digits.


class Rules(NamedTuple):
    """How an imagined move is made."""

    scale: Floats  # [sensor]: turns a difference in readings into a distance.
    low: Floats  # [output]: the bounds of any outcome.
    high: Floats
    discount: float
    reach: float  # An action is repeated until it has gone this far, however short its steps.


class Moves(NamedTuple):
    """Imagined moves, indexed [origin, action, draw]."""

    landing: Floats  # [..., sensor]
    reward: Floats
    carry: Floats  # What the future still counts for: 0 if the task ended.
    gap: Floats  # The squared distance from the origin to the step that was replayed.


@jit()
def replay(trees: tuple[Tree, ...], origins: Floats, luck: Floats, rules: Rules) -> Moves:
    """One move for each uniform number in `luck`. The trees take turns at the draws."""
    count, actions, draws = luck.shape
    landing = np.empty((count, actions, draws, origins.shape[1]))
    moves = Moves(landing, np.zeros(luck.shape), np.ones(luck.shape), np.zeros(luck.shape))
    for draw in range(draws):
        _replay_draw(trees[draw % len(trees)], origins, luck, draw, rules, moves)
    return moves


@jit()
def _replay_draw(
    tree: Tree, origins: Floats, luck: Floats, draw: int, rules: Rules, moves: Moves
) -> None:
    sensors = origins.shape[1]
    here, outcome = np.empty(sensors), np.empty(sensors + 2)
    for origin in range(len(origins)):
        for action in range(luck.shape[1]):
            move = origin, action, draw
            chance = luck[move]
            for s in range(sensors):
                here[s] = origins[origin, s]
            for repeat in range(MOST_REPEATS):
                leaf = _find_leaf(tree, here, action)
                row, gap, chance = _pick_row(tree, leaf, here, rules.scale, chance)
                _carry_over(tree, leaf, row, here, rules, outcome)
                moves.gap[move] = moves.gap[move] if repeat else gap
                moves.reward[move] += moves.carry[move] * outcome[REWARD]
                moves.carry[move] *= rules.discount * (1 - outcome[ENDED])
                for s in range(sensors):
                    here[s] = moves.landing[origin, action, draw, s] = outcome[s]
                gone = _gap(here, origins, origin, rules.scale)
                if gone >= rules.reach**2 or gone == 0 or moves.carry[move] == 0:
                    break


@jit(inline="always")
def _gap(here: Floats, readings: Floats, row: int, scale: Floats) -> float:
    square = 0.0
    for s in range(len(here)):
        square += ((here[s] - readings[row, s]) * scale[s]) ** 2
    return square


@jit(inline="always")
def _find_leaf(tree: Tree, here: Floats, action: int) -> int:
    node = 0
    while tree.first_child[node]:
        feature, branch = tree.test[node], action
        if feature >= 0:
            value = 0.0
            for s in range(len(here)):
                value += tree.axes[feature, s] * here[s]
            branch = int(value > tree.threshold[node])
        node = tree.first_child[node] + branch
    return node


@jit(inline="always")
def _pick_row(
    tree: Tree, leaf: int, here: Floats, scale: Floats, chance: float
) -> tuple[int, float, float]:
    """A step of the leaf, its squared distance, and a fresh uniform number made from `chance`."""
    size = tree.stop[leaf] - tree.start[leaf]
    nearest, least = tree.start[leaf], np.inf
    for _ in range(RIVALS):
        row = tree.start[leaf] + min(int(chance * size), size - 1)
        chance = chance * SHUFFLE - int(chance * SHUFFLE)
        gap = _gap(here, tree.readings, row, scale)
        if gap < least:
            nearest, least = row, gap
    return nearest, least, chance


@jit(inline="always")
def _carry_over(
    tree: Tree, leaf: int, row: int, here: Floats, rules: Rules, outcome: Floats
) -> None:
    for o in range(len(outcome)):
        value = tree.outcomes[row, o]
        for s in range(len(here)):
            value += tree.slopes[leaf, o, s] * (here[s] - tree.readings[row, s])
        if o < len(here):
            value = max(value, here[o] + tree.limits[leaf, o, 0])
            value = min(value, here[o] + tree.limits[leaf, o, 1])
        outcome[o] = min(max(value, rules.low[o]), rules.high[o])
