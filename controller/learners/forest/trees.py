"""Grow one randomised tree, which sorts remembered steps into leaves of like behaviour.

A step's outcome is a row: the next readings, then the reward, then 1 if the task ended. A leaf
carries each of these outputs over to new readings in whichever of three forms varies least:
absolute (a wall stops the hand), relative (a stride) or linear in all the readings (a swing).

The tree chooses when to split by action. Splits above that point pool every action's evidence.
Costs are in nats: what it takes to describe a node's outcomes. A split must save its price.

Compiled functions here call nothing in other files, because Numba's cache would miss edits there.
"""

import math
from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import Floats, Indices
from controller.learners.jit import jit

ABSOLUTE, RELATIVE, LINEAR = range(3)
FORMS = 3

# What a node tests, when it is not a feature.
LEAF, BY_ACTION = -1, -2

MAX_SPLIT_NODES = 1024
CUTS_TRIED = 24  # Along one feature, besides every wide gap.
WIDE_GAP = 0.1
PROMISING, CLOSER_LOOK = 0.85, 8  # Near this share of the best saving, cuts come this much closer.
ROUNDING = 1e-6  # Values this close, in proportion, cannot be told apart.
TINY = 1e-100

# Prices, in nats.
PRICE_PER_LOG_STEP = 0.6
PRICE_PER_ACTION = 3.0
PRICE_OF_NEW_FORM = 1.5
PRICE_OF_FORGETTING = 6.0
NOISE_PRICE_POWER = 1.7  # Noisy outputs offer more chance patterns, so splits cost more.

# Cuts through wide gaps generalise best. Splitting by action is the widest gap of all.
GAP_FAVOUR = 2.0
ACTION_FAVOUR = 2.0
JITTER = 0.7  # Up to this share of a saving is ignored at random, so that trees differ.

LINEAR_HANDICAP = 8.0  # A fitted slope must beat the plain forms by this factor.
RIDGE = 1e-3
EXACT = 1e-3  # Forms that leave less variance than this tie.
STRETCH = 1.5  # A leaf's plain forms predict at most this times the largest change in it.
FEWEST_NEW_STEPS = 3  # It takes this many to show that the world has changed.


class Lessons(NamedTuple):
    """The steps to learn from, oldest first."""

    readings: Floats  # [step, sensor]
    actions: Indices
    outcomes: Floats  # [step, output]
    resolution: Floats  # [output]: a deviation too small to be worth explaining.
    distrust: Floats  # [output]: 1, or more where the reading is mostly noise.
    action_count: int


class Tree(NamedTuple):
    """Arrays are indexed by node first, unless they say otherwise."""

    axes: Floats  # [feature, sensor]: a feature is a weighted sum of the readings.
    test: Indices  # A feature, LEAF or BY_ACTION.
    threshold: Floats
    first_child: Indices  # Siblings are numbered in a row. A leaf has 0.
    start: Indices  # A node's steps are rows start to stop of the last two arrays.
    stop: Indices
    slopes: Floats  # [node, output, sensor]: how the outcome follows the readings.
    limits: Floats  # [node, sensor, 2]: the least and the greatest change to predict.
    readings: Floats  # [row, sensor]
    outcomes: Floats  # [row, output]


class Bench(NamedTuple):
    """What a tree needs only while it grows."""

    features: Floats  # [feature, step]
    orders: Indices  # The steps by each feature and, last, by age. A node owns a slice of each.
    residuals: Floats  # [step, output and form], in units of the output's resolution.
    parent: Indices
    forms: Indices  # [node, output]
    pooled: Indices  # 1 until an ancestor splits by action.


def grow(lessons: Lessons, axes: Floats, rng: np.random.Generator) -> Tree:
    (steps, sensors), outputs = lessons.readings.shape, lessons.outcomes.shape[1]
    room = (min(2 * steps, MAX_SPLIT_NODES) + 2) * (lessons.action_count + 1)
    features = np.einsum("fs,ns->fn", axes, lessons.readings, order="C")
    bench = Bench(
        features=features,
        orders=np.vstack([np.argsort(features, kind="stable"), np.arange(steps)]),
        residuals=np.empty((steps, FORMS * outputs)),
        parent=np.zeros(room, np.int64),
        forms=np.full((room, outputs), RELATIVE),
        pooled=np.ones(room, np.int64),
    )
    tree = Tree(
        axes=axes,
        test=np.full(room, LEAF),
        threshold=np.zeros(room),
        first_child=np.zeros(room, np.int64),
        start=np.zeros(room, np.int64),
        stop=np.full(room, steps),
        slopes=np.empty((room, outputs, sensors)),
        limits=np.zeros((room, sensors, 2)),
        readings=lessons.readings,
        outcomes=lessons.outcomes,
    )
    nodes = _grow(tree, bench, lessons, rng)
    rows = bench.orders[-1]
    by_node = (column[:nodes].copy() for column in tree[1:-2])
    return Tree._make([axes, *by_node, lessons.readings[rows], lessons.outcomes[rows]])


@jit(error_model="numpy")
def _grow(tree: Tree, bench: Bench, lessons: Lessons, rng: np.random.Generator) -> int:
    node, nodes = 0, 1
    while node < nodes:
        parent = bench.parent[node]
        untried = tree.start[node] == tree.stop[node]
        if untried:  # An action never tried here is guessed from the others.
            tree.start[node], tree.stop[node] = tree.start[parent], tree.stop[parent]
        rows = bench.orders[-1, tree.start[node] : tree.stop[node]]
        _fit_slopes(lessons, rows, tree.slopes, node, parent)
        _fill_residuals(lessons, rows, tree.slopes[node], bench.residuals)
        total = _moments(bench.residuals, rows)
        _choose_forms(total, len(rows), bench.forms[parent], bench.forms[node])
        if not untried:
            _choose_test(tree, bench, lessons, node, total, nodes < MAX_SPLIT_NODES, rng)
        if tree.test[node] == LEAF:
            _finish_leaf(tree, bench, lessons, node)
        else:
            nodes += _split(tree, bench, lessons, node, nodes)
        node += 1
    return nodes


@jit(error_model="numpy")
def _choose_test(
    tree: Tree,
    bench: Bench,
    lessons: Lessons,
    node: int,
    total: Floats,
    has_room: bool,
    rng: np.random.Generator,
) -> None:
    """Give a node the split that saves most. If none pays, it may still drop outdated steps."""
    orders = bench.orders[:, tree.start[node] : tree.stop[node]]
    rows = bench.orders[-1, tree.start[node] : tree.stop[node]]
    cost, freedom = _cost(total, len(rows)), _freedom(total, len(rows), lessons.distrust)
    price = freedom + PRICE_PER_LOG_STEP * math.log(len(rows))
    best = 0.0
    if has_room and cost * (1 + GAP_FAVOUR) > price:
        for feature, values in enumerate(bench.features):
            saving, threshold = _best_cut(orders[feature], values, bench.residuals, total, rng)
            appeal = saving * (1 - JITTER * rng.random())
            if saving > price and appeal > best:
                best, tree.test[node], tree.threshold[node] = appeal, feature, threshold
    if bench.pooled[node]:
        saving = cost - _cost_by_action(rows, bench.residuals, lessons)
        saving -= PRICE_PER_ACTION * freedom * (lessons.action_count - 1)
        if tree.test[node] == LEAF or ACTION_FAVOUR * saving > best * lessons.distrust.max():
            tree.test[node] = BY_ACTION
    if tree.test[node] == LEAF:
        tree.start[node] += _outdated(rows, bench.residuals, total, price + PRICE_OF_FORGETTING)


@jit()
def _split(tree: Tree, bench: Bench, lessons: Lessons, node: int, first_child: int) -> int:
    """Deal a node's steps out to new children, keeping every order sorted. Give their number."""
    test, start, stop = tree.test[node], tree.start[node], tree.stop[node]
    children = lessons.action_count if test == BY_ACTION else 2
    branch = np.empty(len(lessons.actions), np.int64)
    edges = np.full(children + 1, start)
    for row in bench.orders[-1, start:stop]:
        if test == BY_ACTION:
            branch[row] = lessons.actions[row]
        else:
            branch[row] = bench.features[test, row] > tree.threshold[node]
        for later in range(branch[row] + 1, children + 1):
            edges[later] += 1
    for order in bench.orders:
        free = edges.copy()
        for row in order[start:stop].copy():
            order[free[branch[row]]] = row
            free[branch[row]] += 1
    tree.first_child[node] = first_child
    for number in range(children):
        child = first_child + number
        tree.start[child], tree.stop[child] = edges[number], edges[number + 1]
        bench.parent[child] = node
        bench.pooled[child] = bench.pooled[node] * (test != BY_ACTION)
    return children


@jit()
def _finish_leaf(tree: Tree, bench: Bench, lessons: Lessons, leaf: int) -> None:
    """Write the plain forms as slopes, and limit them to changes like those seen."""
    outputs, sensors = tree.slopes[leaf].shape
    for o in range(outputs):
        for s in range(sensors):
            if bench.forms[leaf, o] != LINEAR:
                tree.slopes[leaf, o, s] = bench.forms[leaf, o] == RELATIVE and o == s
    for s in range(sensors):
        greatest = math.inf if bench.forms[leaf, s] == LINEAR else 0.0
        least = -greatest
        for row in bench.orders[-1, tree.start[leaf] : tree.stop[leaf]]:
            change = STRETCH * (lessons.outcomes[row, s] - lessons.readings[row, s])
            least, greatest = min(least, change), max(greatest, change)
        tree.limits[leaf, s, 0], tree.limits[leaf, s, 1] = least, greatest


@jit(error_model="numpy")
def _best_cut(
    rows: Indices, values: Floats, residuals: Floats, total: Floats, rng: np.random.Generator
) -> tuple[float, float]:
    """The best cut of rows sorted by `values`: its saving, and a threshold within its gap."""
    below, above = np.zeros(total.shape), np.empty(total.shape)
    cost, width = _cost(total, len(rows)), values[rows[-1]] - values[rows[0]]
    stride = max(1.0, len(rows) / CUTS_TRIED)
    due, best, threshold = stride * rng.random(), 0.0, 0.0
    for size in range(1, len(rows)):
        _add(below, residuals, rows[size - 1])
        low, high = values[rows[size - 1]], values[rows[size]]
        gap = (high - low) / width
        if (size >= due or gap > WIDE_GAP) and high - low > ROUNDING * (
            abs(low) + abs(high) + TINY
        ):
            saving = cost - _cost_of_cut(below, size, total, len(rows), above)
            saving *= 1 + GAP_FAVOUR * max(gap - 2 / len(rows), 0)  # Few rows leave gaps by chance.
            due = size + (stride / CLOSER_LOOK if saving > PROMISING * best else stride)
            if saving > best:
                best, threshold = saving, low + (high - low) * rng.uniform(0.05, 0.95)
    return best, threshold


@jit(error_model="numpy")
def _outdated(rows: Indices, residuals: Floats, total: Floats, price: float) -> int:
    """How many of a leaf's oldest steps to ignore, because the newer ones behave differently."""
    older, newer = np.zeros(total.shape), np.empty(total.shape)
    least, outdated = _cost(total, len(rows)) - price, 0
    for size in range(1, len(rows) - FEWEST_NEW_STEPS + 1):
        _add(older, residuals, rows[size - 1])
        cost = _cost_of_cut(older, size, total, len(rows), newer)
        if cost < least:
            least, outdated = cost, size
    return outdated


@jit(error_model="numpy")
def _cost_by_action(rows: Indices, residuals: Floats, lessons: Lessons) -> float:
    cost = 0.0
    for action in range(lessons.action_count):
        moments, count = np.zeros((2, residuals.shape[1])), 0
        for row in rows:
            if lessons.actions[row] == action:
                _add(moments, residuals, row)
                count += 1
        cost += _cost(moments, count) if count else 0.0
    return cost


@jit(error_model="numpy", inline="always")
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
def _freedom(moments: Floats, count: int, distrust: Floats) -> float:
    """Roughly how many outputs still vary, and so could be fitted by chance."""
    freedom = 0.0
    for output in range(len(distrust)):
        variance = _least_variance(moments, output, count)
        freedom += variance / (1 + variance) * distrust[output] ** NOISE_PRICE_POWER
    return freedom


@jit(error_model="numpy")
def _choose_forms(moments: Floats, count: int, inherited: Indices, forms: Indices) -> None:
    """Each output keeps its parent's form unless another is clearly better."""
    for output in range(len(forms)):
        least, usual = math.inf, inherited[output]
        for form in range(FORMS):
            variance = _variance(moments, FORMS * output + form, count)
            cost = count / 2 * math.log(variance + EXACT) + PRICE_OF_NEW_FORM * (form != usual)
            if cost < least:
                least, forms[output] = cost, form


@jit(error_model="numpy", inline="always")
def _least_variance(moments: Floats, output: int, count: int) -> float:
    least = math.inf
    for form in range(FORMS):
        least = min(least, _variance(moments, FORMS * output + form, count))
    return least


@jit(error_model="numpy", inline="always")
def _variance(moments: Floats, column: int, count: int) -> float:
    share = 1 / count
    return max(float(moments[1, column] * share - (moments[0, column] * share) ** 2), 0.0)


@jit()
def _moments(residuals: Floats, rows: Indices) -> Floats:
    """Each column's sum, and its sum of squares."""
    moments = np.zeros((2, residuals.shape[1]))
    for row in rows:
        _add(moments, residuals, row)
    return moments


@jit(inline="always")
def _add(moments: Floats, residuals: Floats, row: int) -> None:
    for column in range(residuals.shape[1]):
        residual = residuals[row, column]
        moments[0, column] += residual
        moments[1, column] += residual * residual


@jit(error_model="numpy")
def _fill_residuals(lessons: Lessons, rows: Indices, slopes: Floats, residuals: Floats) -> None:
    """What each form leaves unexplained, measured from the first step to keep precision."""
    outputs, sensors = slopes.shape
    readings, outcomes, first = lessons.readings, lessons.outcomes, rows[0]
    handicap = LINEAR_HANDICAP * (1 + sensors / len(rows))
    for row in rows:
        for o in range(outputs):
            unit = 1 / lessons.resolution[o]
            outcome = outcomes[row, o] - outcomes[first, o]
            moved = readings[row, o] - readings[first, o] if o < sensors else 0.0
            fitted = 0.0
            for s in range(sensors):
                fitted += slopes[o, s] * (readings[row, s] - readings[first, s])
            residuals[row, FORMS * o + ABSOLUTE] = outcome * unit
            residuals[row, FORMS * o + RELATIVE] = (outcome - moved) * unit * lessons.distrust[o]
            residuals[row, FORMS * o + LINEAR] = (outcome - fitted) * unit * handicap


@jit(error_model="numpy")
def _fit_slopes(lessons: Lessons, rows: Indices, slopes: Floats, node: int, parent: int) -> None:
    """Ridge regression of the change on the readings. Too few steps keep their parent's fit."""
    outputs, sensors = slopes[node].shape
    inherits = node > 0 and len(rows) < 2 * (sensors + 2)
    system = _normal_equations(lessons, rows[:0] if inherits else rows)
    _eliminate(system)
    for o in range(outputs):
        for s in range(sensors):
            fitted = (o == s) + system[s, sensors + o]
            slopes[node, o, s] = slopes[parent, o, s] if inherits else fitted


@jit(error_model="numpy")
def _normal_equations(lessons: Lessons, rows: Indices) -> Floats:
    """Covariances of the readings with [readings, changes]. Endings are jumps, so are left out."""
    readings, outcomes = lessons.readings, lessons.outcomes
    sensors, outputs = readings.shape[1], outcomes.shape[1]
    width, count = sensors + outputs, 0
    system, sums, line = np.zeros((sensors, width)), np.zeros(width), np.empty(width)
    for row in rows:
        if outcomes[row, -1]:
            continue
        count += 1
        for s in range(sensors):
            line[s] = readings[row, s] - readings[rows[0], s]
        for o in range(outputs):
            line[sensors + o] = outcomes[row, o] - (readings[row, o] if o < sensors else 0.0)
        for column in range(width):
            sums[column] += line[column]
        for s in range(sensors):
            for column in range(width):
                system[s, column] += line[s] * line[column]
    for s in range(sensors):
        for column in range(width):
            system[s, column] -= sums[s] * sums[column] / max(count, 1)
        system[s, s] += RIDGE * system[s, s] + lessons.resolution[s] ** 2
    return system


@jit(error_model="numpy")
def _eliminate(system: Floats) -> None:
    """Gauss-Jordan, in place. Numba's own solver would need SciPy."""
    for pivot in range(len(system)):
        size = system[pivot, pivot]
        for column in range(system.shape[1]):
            system[pivot, column] /= size
        for row in range(len(system)):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
