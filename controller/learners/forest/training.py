"""Turn the memory into a training set: the features to split on, and the residuals to explain."""

import itertools

import numpy as np

from controller.learners.forest.arrays import Flags, Floats
from controller.learners.forest.memory import LARGEST, Memory
from controller.learners.forest.trees import REWARD, TrainingSet
from controller.learners.forest.tuning import Tuning

_ROUNDING = 1e-5  # Of a span.


def training_set(memory: Memory, span: Floats, noise: Floats, penalty: Floats) -> TrainingSet:
    """`noise` is each output's variance, and `penalty` is 1 unless the output is mostly noise."""
    tuning, readings, outcomes = memory.tuning, memory.readings, memory.outcomes
    changes = memory.next_readings - readings
    variance = np.minimum(changes.var(axis=0), memory.next_readings.var(axis=0))
    floor = tuning.quantity_floor * variance + (_ROUNDING * span) ** 2
    floor = np.append(floor, [_reward_floor(memory) + LARGEST**-2, tuning.event_floor])
    resolution = np.sqrt(floor + noise)

    relative = np.eye(outcomes.shape[1], len(span))
    linear = relative + _regress(memory, outcomes - readings @ relative.T, resolution[:REWARD])
    slopes = np.array([0 * relative, relative, linear])
    handicap = tuning.linear_handicap * (1 + len(span) / len(memory))
    carried = np.sqrt(penalty)  # The last two forms carry a reading's noise into their prediction.
    weights = np.array([np.ones_like(penalty), carried, handicap * carried]) / resolution
    fitted = np.einsum("fos,ns->nfo", slopes, readings - readings[0])
    residuals = ((outcomes - outcomes[0])[:, np.newaxis] - fitted) * weights
    residuals = np.ascontiguousarray(residuals.reshape(len(memory), -1))
    return TrainingSet(readings, memory.actions, outcomes, slopes, residuals, penalty)


def _reward_floor(memory: Memory) -> float:
    """Rewards along the way set the scale, or a large prize at the end would hide them."""
    running = memory.rewards[~memory.ended]
    values = len(np.unique(running))
    if values >= memory.tuning.fewest_values:
        return memory.tuning.quantity_floor * float(running.var())
    return memory.tuning.event_floor * float(np.ptp(running if values > 1 else memory.rewards)) ** 2


def _regress(memory: Memory, targets: Floats, resolution: Floats) -> Floats:
    """Ridge regression on the readings, with an intercept for each action: [output, sensor]."""
    inputs = memory.readings / resolution
    for action in np.unique(memory.actions):
        inputs[memory.actions == action] -= inputs[memory.actions == action].mean(axis=0)
    gram = np.einsum("ns,nt->st", inputs, inputs)
    gram += np.diag(1 + _ROUNDING * gram.diagonal())
    slopes: Floats = np.linalg.solve(gram, np.einsum("ns,no->so", inputs, targets)).T / resolution
    return slopes


def differences(memory: Memory, span: Floats, steady: Flags) -> Floats:
    """Features such as a hand's gap to a block: a row of weights for each pair of positions."""
    changes = memory.next_readings - memory.readings
    values = np.array([len(np.unique(column)) for column in memory.next_readings.T])
    positions = np.flatnonzero(steady & (values >= memory.tuning.fewest_values))
    pairs = list(itertools.combinations(positions, 2))
    weights = np.zeros((len(pairs), len(span)))
    for row, (one, other) in zip(weights, pairs, strict=True):
        guess = 10 ** np.round(np.log10(span[one] / span[other]))  # As between metric units.
        ratio = _unit_ratio(changes[:, one], changes[:, other], guess, memory.tuning)
        row[one], row[other] = 1, -ratio
    return weights


def _unit_ratio(one: Floats, other: Floats, guess: float, tuning: Tuning) -> float:
    """Two things that move as one show the ratio of their sensors' units, and its sign."""
    large = [abs(change) > tuning.ratio_tolerance * abs(change).max() for change in (one, other)]
    ratios = np.sort(one[large[0] & large[1]] / other[large[0] & large[1]])
    if len(ratios) < 2:
        return guess
    median = float(ratios[len(ratios) // 2])
    consistent = np.mean(abs(ratios / median - 1) < tuning.ratio_tolerance) > 1 / 2
    return median if consistent and abs(median / guess - 1) >= tuning.ratio_tolerance else guess
