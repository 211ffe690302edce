"""Turn the memory into what trees are grown from: targets to explain, and features to split on."""

import itertools

import numpy as np

from controller.learners.forest.arrays import ENDED, REWARD, Floats
from controller.learners.forest.memory import LARGEST, Memory
from controller.learners.forest.trees import TrainingSet
from controller.learners.forest.tuning import Tuning

_ROUNDING = 1e-5  # Of a span.
_TINY = LARGEST**-2  # A variance.
_FEWEST_VALUES = 4  # A sensor that has read fewer shows a mode, not a position.


def training_set(
    memory: Memory, span: Floats, noise: Floats, actions: int, tuning: Tuning
) -> TrainingSet:
    """`noise` is a variance for each output."""
    outcomes, changes = memory.outcomes, memory.changes
    variance = np.minimum(outcomes.var(axis=0), changes.var(axis=0))
    floor = tuning.variance_floor * variance[:REWARD] + (_ROUNDING * span) ** 2
    # Rewards along the way set the scale, or a large prize at the end would hide them.
    running = memory.rewards[outcomes[:, ENDED] == 0]
    dense = len(running) and np.ptp(running) and tuning.variance_floor * running.var()
    reward_floor = dense or tuning.event_floor * np.ptp(memory.rewards) ** 2
    resolution = np.sqrt(np.append(floor, [reward_floor + _TINY, tuning.event_floor]) + noise)

    # Noisy readings offer chance patterns, above all to explain a rare reward or ending. And a
    # reading predicted as a change carries its noise along.
    penalties = 1 + tuning.noise_penalty * np.minimum(noise / (outcomes.var(axis=0) + _TINY), 1)
    resolution[REWARD:] *= penalties[:REWARD].mean()
    targets = np.hstack([outcomes / resolution, changes / resolution * penalties])
    targets -= targets[0]  # To keep precision.
    return TrainingSet(memory.readings, memory.actions, outcomes, targets, penalties, actions)


def differences(memory: Memory, span: Floats, tolerance: float) -> Floats:
    """Features such as a hand's gap to a block: a row of weights for each pair of positions.

    Two things that move as one show the ratio of their sensors' units, and its sign.
    """
    changes = memory.changes
    moved = abs(changes) > tolerance * abs(changes).max(axis=0)
    values = [len(np.unique(column)) for column in memory.outcomes.T]
    positions = [s for s in range(len(span)) if values[s] >= _FEWEST_VALUES]
    pairs = list(itertools.combinations(positions, 2))
    weights = np.zeros((len(pairs), len(span)))
    for row, (one, other) in zip(weights, pairs, strict=True):
        ratio = 10 ** np.round(np.log10(span[one] / span[other]))  # As between metric units.
        together = changes[moved[:, one] & moved[:, other]]
        if len(ratios := np.sort(together[:, one] / together[:, other])) > 1:
            median = ratios[len(ratios) // 2]
            ratio = median if np.mean(abs(ratios / median - 1) < tolerance) > 1 / 2 else ratio
        row[one], row[other] = 1, -ratio
    return weights
