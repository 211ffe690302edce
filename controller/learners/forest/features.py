"""The differences between sensors that a tree may split on, such as a hand's gap to a block."""

import itertools

import numpy as np

from controller.learners.forest.arrays import Flags, Floats
from controller.learners.forest.memory import Memory

FEWEST_VALUES = 4  # A sensor that has read fewer is a mode, not a position.
COMPARABLE_SPANS = 4.0  # Spans within this factor are taken to share a unit.
LARGE_CHANGE = 0.25  # Of the largest that the sensor has shown.
AGREEMENT = 0.15


def differences(memory: Memory, span: Floats, steady: Flags) -> Floats:
    """One row of sensor weights for each pair of steady sensors that read positions."""
    changes = memory.landings - memory.readings
    positions = [
        sensor
        for sensor, values in enumerate(memory.landings.T)
        if steady[sensor] and len(np.unique(values)) >= FEWEST_VALUES
    ]
    pairs = list(itertools.combinations(positions, 2))
    axes = np.zeros((len(pairs), len(span)))
    for axis, (one, other) in zip(axes, pairs, strict=True):
        ratio = _rigid_ratio(changes[:, one], changes[:, other])
        axis[one], axis[other] = 1, -(ratio or _likely_ratio(span[one] / span[other]))
    return axes


def _rigid_ratio(one: Floats, other: Floats) -> float | None:
    """Two things that move as one reveal the ratio of their units, and its sign."""
    both = (abs(one) > LARGE_CHANGE * abs(one).max()) & (
        abs(other) > LARGE_CHANGE * abs(other).max()
    )
    ratios = np.sort(one[both] / other[both])
    if len(ratios) < 2:
        return None
    ratio = float(ratios[len(ratios) // 2])
    if np.mean(abs(ratios / ratio - 1) < AGREEMENT) <= 1 / 2:
        return None
    return 1.0 if abs(ratio - 1) < AGREEMENT else ratio


def _likely_ratio(span_ratio: float) -> float:
    return 1.0 if 1 / COMPARABLE_SPANS < span_ratio < COMPARABLE_SPANS else span_ratio
