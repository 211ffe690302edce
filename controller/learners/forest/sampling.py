"""Sample what an action does, by replaying one of a leaf's steps from new readings.

A step is replayed whole, so what moved together still moves together.
"""

from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import Floats, Indices
from controller.learners.forest.trees import BY_ACTION, ENDED, LEAF, REWARD, Tree
from controller.learners.jit import jit

_MOST_REPEATS = 16
_REUSE = 997.0  # Multiplying a uniform by this brings up its unused digits, for another draw.


class Rules(NamedTuple):
    scale: Floats  # [sensor]: turns a difference in readings into a distance.
    low: Floats  # [output]: the bounds of any outcome.
    high: Floats
    discount: float
    reach: float  # An action is repeated until it has gone this far, however short its steps.
    rivals: int  # The nearest of this many of a leaf's steps is replayed.


class Samples(NamedTuple):
    """Arrays are indexed [origin, action, draw]."""

    next_state: Floats  # [..., sensor]
    reward: Floats
    discount: Floats  # Of what follows: 0 if the task ended.
    remoteness: Floats  # The squared distance from the origin to the step that was replayed.


@jit()
def sample(
    tree: Tree, origins: Floats, uniforms: Floats, draws: Indices, rules: Rules, samples: Samples
) -> None:
    """Fill in some of the draws, from one tree."""
    here, outcome = np.empty(origins.shape[1]), np.empty(len(rules.low))
    for origin in range(len(origins)):
        for action in range(uniforms.shape[1]):
            for draw in draws:
                move = origin, action, draw
                uniform = uniforms[move]
                for sensor in range(len(here)):
                    here[sensor] = origins[origin, sensor]
                for repeat in range(_MOST_REPEATS):
                    leaf = _find_leaf(tree, here, action)
                    row, remoteness, uniform = _pick_row(tree, leaf, here, rules, uniform)
                    _replay(tree, leaf, row, here, rules, outcome)
                    if repeat == 0:
                        samples.remoteness[move] = remoteness
                    samples.reward[move] += samples.discount[move] * outcome[REWARD]
                    samples.discount[move] *= rules.discount * (1 - outcome[ENDED])
                    for sensor in range(len(here)):
                        here[sensor] = outcome[sensor]
                        samples.next_state[origin, action, draw, sensor] = outcome[sensor]
                    gone = _squared_distance(here, origins, origin, rules.scale)
                    if not 0 < gone < rules.reach**2 or samples.discount[move] == 0:
                        break


@jit(inline="always")
def _find_leaf(tree: Tree, here: Floats, action: int) -> int:
    node = 0
    while tree.test[node] != LEAF:
        branch = action
        if tree.test[node] != BY_ACTION:
            value = 0.0
            for sensor in range(len(here)):
                value += tree.features[tree.test[node], sensor] * here[sensor]
            branch = int(value > tree.threshold[node])
        node = tree.first_child[node] + branch
    return node


@jit(inline="always")
def _pick_row(
    tree: Tree, leaf: int, here: Floats, rules: Rules, uniform: float
) -> tuple[int, float, float]:
    """The nearest of a few of a leaf's steps, its squared distance, and a fresh uniform."""
    size = tree.stop[leaf] - tree.start[leaf]
    nearest, least = tree.start[leaf], np.inf
    for _ in range(rules.rivals):
        row = tree.start[leaf] + min(int(uniform * size), size - 1)
        uniform = uniform * _REUSE - int(uniform * _REUSE)
        square = _squared_distance(here, tree.readings, row, rules.scale)
        if square < least:
            nearest, least = row, square
    return nearest, least, uniform


@jit(inline="always")
def _replay(tree: Tree, leaf: int, row: int, here: Floats, rules: Rules, outcome: Floats) -> None:
    for output in range(len(outcome)):
        value, form = tree.outcomes[row, output], tree.forms[leaf, output]
        for sensor in range(len(here)):
            value += tree.slopes[form, output, sensor] * (here[sensor] - tree.readings[row, sensor])
        outcome[output] = min(max(value, rules.low[output]), rules.high[output])


@jit(inline="always")
def _squared_distance(here: Floats, readings: Floats, row: int, scale: Floats) -> float:
    square = 0.0
    for sensor in range(len(here)):
        square += ((here[sensor] - readings[row, sensor]) * scale[sensor]) ** 2
    return square
