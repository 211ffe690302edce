"""Names for the kinds of array. Fitting is in double precision, and planning in single."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]
Rows = NDArray[np.void]  # Steps, as `memory.py` lays them out.


def singles(values: ArrayLike) -> Singles:
    return np.ascontiguousarray(values, np.float32)


def spread(values: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it is constant."""
    deviation = values.std(axis=0)
    return np.where(deviation > 1e-12 * (1 + np.abs(values[0])), deviation, 1.0)


def evenly(count: int, most: int) -> Indices:
    """At most so many of `count` positions, evenly spaced and ending with the last."""
    return np.linspace(count - 1, 0, min(count, most)).astype(np.int64)[::-1]
