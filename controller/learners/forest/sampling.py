"""Sample what an action does, by replaying one of a leaf's steps from new readings.

A step is replayed whole, so what moved together still moves together. An action that was never
tried in its leaf does nothing and earns the least, so that no plan rests on a guess. Such a sample
counts as remote, so the trees that do have evidence outweigh it.
"""

from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import ENDED, REWARD, Floats
from controller.learners.forest.trees import BY_ACTION, LEAF, Tree
from controller.learners.jit import jit

_MOST_REPEATS = 16


class Rules(NamedTuple):
    scale: Floats  # [sensor]: turns a difference in readings into a distance.
    low: Floats
    high: Floats
    least_reward: float
    discount: float
    reach: float  # An action is repeated until it has gone this far, however short its steps.


class Samples(NamedTuple):
    """Arrays are indexed [origin, action, draw]."""

    next_state: Floats  # [..., sensor]
    reward: Floats
    discount: Floats  # Of what follows: 0 if the task ended.
    remoteness: Floats  # The squared distance from the origin to the step that was replayed.
    leaf_size: Floats  # How many steps that one was drawn from.


@jit()
def sample(
    trees: tuple[Tree, ...], origins: Floats, rules: Rules, out: Samples, rng: np.random.Generator
) -> None:
    """Advance samples that start at their origins. The trees take turns at the draws."""
    count, actions, draws, sensors = out.next_state.shape
    for draw in range(draws):
        tree = trees[draw % len(trees)]
        for origin, action in np.ndindex(count, actions):
            move, here = (origin, action, draw), out.next_state[origin, action, draw]
            for repeat in range(_MOST_REPEATS):
                leaf = _find_leaf(tree, here, action)
                start, stop = tree.nodes[leaf]["start"], tree.nodes[leaf]["stop"]
                if repeat == 0:
                    out.remoteness[move], out.leaf_size[move] = start == stop, max(stop - start, 1)
                reward, ended = rules.least_reward, 0.0
                if start < stop:
                    row = start + int(rng.random() * (stop - start))
                    reward, ended = tree.outcomes[row, REWARD], tree.outcomes[row, ENDED]
                    for s in range(sensors):
                        offset = here[s] - tree.readings[row, s]
                        out.remoteness[move] += (repeat == 0) * (offset * rules.scale[s]) ** 2
                        reading = tree.outcomes[row, s] + tree.relative[leaf, s] * offset
                        here[s] = min(max(reading, rules.low[s]), rules.high[s])
                out.reward[move] += out.discount[move] * reward
                out.discount[move] *= rules.discount * (1 - ended)
                gone = 0.0
                for s in range(sensors):
                    gone += ((here[s] - origins[origin, s]) * rules.scale[s]) ** 2
                if ended or start == stop or not 0 < gone < rules.reach**2:
                    break


@jit(inline="always")
def _find_leaf(tree: Tree, here: Floats, action: int) -> int:
    number = 0
    while tree.nodes[number]["test"] != LEAF:
        node, branch = tree.nodes[number], action
        if node["test"] != BY_ACTION:
            value = 0.0
            for sensor in range(len(here)):
                value += tree.features[node["test"], sensor] * here[sensor]
            branch = int(value > node["threshold"])
        number = node["first_child"] + branch
    return number
