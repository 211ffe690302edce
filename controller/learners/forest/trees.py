"""Grow one randomised tree, which sorts remembered steps into leaves of like behaviour.

A step's outputs are the next readings, the reward, and 1 if the task ended. A leaf predicts each
in whichever form leaves the least variance: absolute (a wall stops the hand), relative (a stride)
or linear in the readings (a swing). A node's cost is the description length of its outputs, in
nats, and a split must save more than its price. Above the split by action, all actions pool
their evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import Floats, Indices
from controller.learners.forest.tuning import Tuning
from controller.learners.jit import jit

REWARD, ENDED = -2, -1  # The outputs after the next readings.
ABSOLUTE, RELATIVE, LINEAR = range(FORMS := 3)
LEAF, BY_ACTION = -1, -2  # What a node tests, when it is not a feature.

_MOST_NODES = 1024  # Past this, nodes split only by action.
_ROUNDING = 1e-6  # Values this close, in proportion, cannot be told apart.
_EXACT = 1e-3  # Forms that leave less variance than this tie.


class TrainingSet(NamedTuple):
    readings: Floats  # [step, sensor], oldest first.
    actions: Indices
    outcomes: Floats  # [step, output]
    slopes: Floats  # [form, output, sensor]: how each form follows the readings.
    residuals: Floats  # [step, form and output], in units too small to be worth explaining.
    noise_penalty: Floats  # [output]: multiplies the price of fitting it.


class Tree(NamedTuple):
    """Arrays are indexed by node first, unless they say otherwise."""

    test: Indices  # A feature, LEAF or BY_ACTION.
    threshold: Floats
    first_child: Indices  # Siblings are numbered in a row.
    start: Indices  # A node's steps are rows start to stop of `readings` and `outcomes`.
    stop: Indices
    forms: Indices  # [node, output]
    features: Floats  # [feature, sensor]: each is a weighted sum of the readings.
    slopes: Floats  # [form, output, sensor]
    readings: Floats  # [row, sensor]
    outcomes: Floats  # [row, output]


class Workspace(NamedTuple):
    """What a tree needs only while it grows. The numbers are those of `Tuning`."""

    values: Floats  # [feature, step]
    orders: Indices  # The steps by each feature and, last, by age. A node owns a slice of each.
    parent: Indices
    pooled: Indices  # 1 until an ancestor splits by action.
    action_count: int
    cuts: int
    split_price: float
    action_price: float
    form_price: float
    change_price: float
    gap_favour: float
    jitter: float


def grow(
    data: TrainingSet, features: Floats, actions: int, tuning: Tuning, rng: np.random.Generator
) -> Tree:
    steps, sensors = data.readings.shape
    room = (min(2 * steps, _MOST_NODES) + 2) * (actions + 1)
    values = np.einsum("fs,ns->fn", features, data.readings, order="C")
    work = Workspace(
        values=values,
        orders=np.vstack([np.argsort(values, kind="stable"), np.arange(steps)]),
        parent=np.zeros(room, np.int64),
        pooled=np.ones(room, np.int64),
        action_count=actions,
        **{name: getattr(tuning, name) for name in Workspace._fields if hasattr(tuning, name)},
    )
    by_node = {
        "test": np.full(room, LEAF),
        "threshold": np.zeros(room),
        "first_child": np.zeros(room, np.int64),
        "start": np.zeros(room, np.int64),
        "stop": np.full(room, steps),
        "forms": np.full((room, sensors + 2), RELATIVE),
    }
    tree = Tree._make([*by_node.values(), features, data.slopes, data.readings, data.outcomes])
    nodes, rows = _grow(tree, work, data, rng), work.orders[-1]
    trimmed = {name: array[:nodes].copy() for name, array in by_node.items()}
    return tree._replace(readings=data.readings[rows], outcomes=data.outcomes[rows], **trimmed)


@jit(error_model="numpy")
def _grow(tree: Tree, work: Workspace, data: TrainingSet, rng: np.random.Generator) -> int:
    """Split the nodes in order of their making, and give their number."""
    node, nodes = 0, 1
    while node < nodes:
        parent = work.parent[node]
        untried = tree.start[node] == tree.stop[node]
        if untried:  # An action never tried here is guessed from the others.
            tree.start[node], tree.stop[node] = tree.start[parent], tree.stop[parent]
        rows = work.orders[-1, tree.start[node] : tree.stop[node]]
        total = np.zeros((2, data.residuals.shape[1]))
        for row in rows:
            _add(total, data.residuals, row)
        _choose_forms(total, len(rows), tree.forms[parent], tree.forms[node], work.form_price)
        if not untried:
            _choose_test(tree, work, data, node, total, nodes < _MOST_NODES, rng)
        if tree.test[node] != LEAF:
            nodes += _split(tree, work, data.actions, node, nodes)
        node += 1
    return nodes


@jit(error_model="numpy")
def _choose_forms(total: Floats, count: int, usual: Indices, forms: Indices, price: float) -> None:
    """Each output keeps its parent's form unless another is clearly better."""
    for output in range(len(forms)):
        least, inherited = math.inf, usual[output]
        for form in range(FORMS):
            variance = _variance(total, form * len(forms) + output, count)
            cost = count / 2 * math.log(variance + _EXACT) + price * (form != inherited)
            if cost < least:
                least, forms[output] = cost, form


@jit(error_model="numpy")
def _choose_test(
    tree: Tree,
    work: Workspace,
    data: TrainingSet,
    node: int,
    total: Floats,
    has_room: bool,
    rng: np.random.Generator,
) -> None:
    """Give a node the split that saves most. If none pays, it may still drop outdated steps."""
    start, stop = tree.start[node], tree.stop[node]
    rows, cost = work.orders[-1, start:stop], _cost(total, stop - start)
    freedom, noisiest = 0.0, 1.0  # Freedom counts the outputs that could be fitted by chance.
    for output, penalty in enumerate(data.noise_penalty):
        variance = _least_variance(total, output, len(rows))
        freedom += penalty * variance / (1 + variance)
        noisiest = max(noisiest, penalty)
    price = freedom + work.split_price * math.log(len(rows))
    best = 0.0
    if has_room and cost * (1 + work.gap_favour) > price:
        for feature in range(len(work.values)):
            order, values = work.orders[feature, start:stop], work.values[feature]
            saving, low, high = _best_cut(order, values, data.residuals, total, work)
            appeal = saving * (1 - work.jitter * rng.random())
            if saving > price and appeal > best:
                best, tree.test[node] = appeal, feature
                tree.threshold[node] = low + (high - low) * (rng.random() + rng.random()) / 2
    if work.pooled[node]:
        saving = cost - _cost_by_action(rows, data.actions, data.residuals, work.action_count)
        saving -= work.action_price * freedom * (work.action_count - 1)
        if tree.test[node] == LEAF or work.gap_favour * saving > best * math.sqrt(noisiest):
            tree.test[node] = BY_ACTION
    if tree.test[node] == LEAF:
        tree.start[node] += _outdated(rows, data.residuals, total, price + work.change_price)


@jit(error_model="numpy")
def _best_cut(
    rows: Indices, values: Floats, residuals: Floats, total: Floats, work: Workspace
) -> tuple[float, float, float]:
    """The best cut of rows sorted by `values`: its saving, and the values on either side."""
    below, above = np.zeros(total.shape), np.empty(total.shape)
    cost, width = _cost(total, len(rows)), values[rows[-1]] - values[rows[0]]
    stride, due, best = len(rows) / work.cuts, 0.0, (0.0, 0.0, 0.0)
    for size in range(1, len(rows)):
        _add(below, residuals, rows[size - 1])
        low, high = values[rows[size - 1]], values[rows[size]]
        gap = (high - low) / width
        distinct = high - low > _ROUNDING * (abs(low) + abs(high))
        if distinct and (size >= due or gap > 1 / work.cuts):
            saving = cost - _cost_of_cut(below, size, total, len(rows), above)
            saving *= 1 + work.gap_favour * max(gap - 2 / len(rows), 0)  # Less a chance gap.
            due = size + stride
            if saving > best[0]:
                best = saving, low, high
    return best


@jit(error_model="numpy")
def _outdated(rows: Indices, residuals: Floats, total: Floats, price: float) -> int:
    """How many of a leaf's oldest steps to ignore, since three or more newer ones differ."""
    older, newer = np.zeros(total.shape), np.empty(total.shape)
    least, outdated = _cost(total, len(rows)) - price, 0
    for size in range(1, len(rows) - 2):
        _add(older, residuals, rows[size - 1])
        cost = _cost_of_cut(older, size, total, len(rows), newer)
        if cost < least:
            least, outdated = cost, size
    return outdated


@jit()
def _split(tree: Tree, work: Workspace, actions: Indices, node: int, first_child: int) -> int:
    """Deal a node's steps out to new children, keeping every order sorted. Give their number."""
    test, start, stop = tree.test[node], tree.start[node], tree.stop[node]
    children = work.action_count if test == BY_ACTION else 2
    branch, edges = np.empty(len(actions), np.int64), np.full(children + 1, start)
    for row in work.orders[-1, start:stop]:
        if test == BY_ACTION:
            branch[row] = actions[row]
        else:
            branch[row] = work.values[test, row] > tree.threshold[node]
        for later in range(branch[row] + 1, children + 1):
            edges[later] += 1
    for order in work.orders:
        free = edges.copy()
        for row in order[start:stop].copy():
            order[free[branch[row]]] = row
            free[branch[row]] += 1
    tree.first_child[node] = first_child
    for number, child in enumerate(range(first_child, first_child + children)):
        tree.start[child], tree.stop[child] = edges[number], edges[number + 1]
        work.parent[child], work.pooled[child] = node, work.pooled[node] * (test != BY_ACTION)
    return children


@jit(error_model="numpy")
def _cost_by_action(rows: Indices, actions: Indices, residuals: Floats, action_count: int) -> float:
    cost = 0.0
    for action in range(action_count):
        moments, count = np.zeros((2, residuals.shape[1])), 0
        for row in rows:
            if actions[row] == action:
                _add(moments, residuals, row)
                count += 1
        cost += _cost(moments, count) if count else 0.0
    return cost


@jit(error_model="numpy")
def _cost_of_cut(part: Floats, size: int, total: Floats, count: int, rest: Floats) -> float:
    for power in range(2):
        for column in range(total.shape[1]):
            rest[power, column] = total[power, column] - part[power, column]
    return _cost(part, size) + _cost(rest, count - size)


@jit(error_model="numpy")
def _cost(moments: Floats, count: int) -> float:
    volume = 1.0
    for output in range(moments.shape[1] // FORMS):
        volume *= 1 + _least_variance(moments, output, count)
    return count / 2 * math.log(volume)


@jit(error_model="numpy")
def _least_variance(moments: Floats, output: int, count: int) -> float:
    least, outputs = math.inf, moments.shape[1] // FORMS
    for form in range(FORMS):
        least = min(least, _variance(moments, form * outputs + output, count))
    return least


@jit(error_model="numpy")
def _variance(moments: Floats, column: int, count: int) -> float:
    share = 1 / count
    return max(float(moments[1, column] * share - (moments[0, column] * share) ** 2), 0.0)


@jit(inline="always")
def _add(moments: Floats, residuals: Floats, row: int) -> None:
    """Moments are each column's sum, and its sum of squares."""
    for column in range(residuals.shape[1]):
        residual = residuals[row, column]
        moments[0, column] += residual
        moments[1, column] += residual * residual
