"""The POMDP of a model whose states each show one reading, their label, unless it is misread."""

import numpy as np

from controller.learners.automaton.history import START, Floats, History, Ints, Records, normalised
from controller.learners.automaton.pomdp import EDGE, Pomdp
from controller.learners.automaton.tuning import MOST_STATES, TUNING


def labelled_pomdp(history: History, path: Ints, labels: Ints, predictions: Floats) -> Pomdp:
    """`predictions` has each move's chance of staying, expected state, and chance of any other."""
    steps, visits = history.steps, np.bincount(path, minlength=len(labels))
    tries, earned = history.totals(path, len(labels))
    stay, expected, unknown = predictions
    unknown[START, -1] = TUNING.start_scatter / (tries[START, -1] + 1)
    unknown += (1 - stay - unknown) * (expected > 0) * (visits[expected.astype(int)] == 0)

    wrong = history.distances[labels[path], steps["reading"]].sum()
    emission = history.emission((wrong + 0.05) / (len(path) * len(history.sizes) + 3))
    emission = np.ascontiguousarray(emission[:, labels] * (visits > 0))

    # An untried move is expected to cost what it has in states with the same label.
    label_tries, label_earned = history.totals(labels[path], len(emission))
    costs = np.minimum(label_earned / np.maximum(label_tries, 1), 0)[labels]
    rewards = np.where(tries, earned / np.maximum(tries, 1), costs)
    edges = _edges(history, path, stay.ravel(), expected.astype(int).ravel(), unknown.ravel())
    return Pomdp(edges, emission, visits / max(len(path), 1), unknown, tries, rewards)


def _edges(history: History, path: Ints, stay: Floats, expected: Ints, unknown: Floats) -> Records:
    """Those that the path took, and for each move one that stays and one that is expected."""
    actions, moves = history.reset + 1, np.arange(len(stay))
    taken = history.sources(path) * actions + history.steps["action"]
    keys = np.r_[taken, moves, moves] * MOST_STATES + np.r_[path, moves // actions, expected]
    keys, numbers = np.unique(keys, return_inverse=True)
    (move, target), edges = np.divmod(keys, MOST_STATES), np.zeros(len(keys), EDGE)
    source, action = np.divmod(move, actions)
    np.add.at(edges["grades"], (numbers[: len(path)], history.steps["grade"]), 1)

    # A branch taken once hardly counts, as it is often a flaw in the model.
    uses = edges["grades"].sum(axis=1) * (target != source)
    usual = (target == expected[move]) & (target != START)
    branches = np.maximum(uses - 0.9 * (source != START), 0) * ~usual
    branches /= np.bincount(move, uses)[move] + 1e-9
    shares = np.where(usual, 1 - np.bincount(move, branches)[move], branches)

    edges["source"], edges["action"], edges["target"] = source, action, target
    edges["chance"] = np.where(target == source, stay[move], shares * (1 - stay - unknown)[move])
    edges["grades"] += history.concentration * history.grade_shares()[action]
    edges["grades"] = normalised(edges["grades"], 1)
    return edges[edges["chance"] > 1e-12]
