"""Where episodes end: logistic regression on the position, its products, and the action."""

import numpy as np
from scipy.special import expit

from controller.learners.smooth.arrays import Flags, Floats, evenly, singles, spread
from controller.learners.smooth.compiled import Hazard
from controller.learners.smooth.features import Features
from controller.learners.smooth.tuning import TUNING

NO_HAZARD = Hazard(np.zeros(0, np.int64), singles([]), singles([[0]]))

_LONGEST_STEP = 3.0  # Newton's method overshoots where the classes can be told apart exactly.
_LEAST_WEIGHT = 0.01


def fit_hazard(features: Features, inputs: Floats, ended: Flags, curve_cost: float = 1) -> Hazard:
    """`curve_cost` multiplies the penalty on products of plain readings, which bend the edge."""
    if not ended.any():
        return NO_HAZARD
    # The step before an ending shows best where the edge is.
    close = np.flatnonzero(ended | np.roll(ended, -1))[-TUNING.ending_rows // 2 :]
    sample = np.union1d(close, evenly(len(ended), TUNING.ending_rows - len(close)))
    rows = np.r_[features.next_position, features.action]
    x, position = inputs[sample][:, rows], len(features.next_position)
    origin = x.mean(axis=0)
    origin[len(features.plain) : position] = 0  # Products of cosines and sines add angles.
    z = np.c_[x - origin, np.ones(len(x))]
    i, j = np.tril_indices(len(rows) + 1)
    wanted = (i < position) | (i == len(rows))
    i, j = i[wanted], j[wanted]
    terms = z[:, i] * z[:, j]
    unit = spread(terms) * np.where((j < len(features.plain)) & (i < position), curve_cost, 1)
    form = np.zeros((len(rows) + 1, len(rows) + 1))
    form[i, j] = _sparse_logistic(terms / unit, ended[sample].astype(float)) / unit
    return Hazard(rows, singles(origin), singles(form))


def _sparse_logistic(terms: Floats, y: Floats) -> Floats:
    """Newton's method, with a ridge that is reweighted to an L1 penalty. The last term is 1."""
    weights = np.zeros(terms.shape[1])
    for done in range(TUNING.ending_rounds):
        size = np.abs(weights) if 3 * done >= TUNING.ending_rounds else np.ones_like(weights)
        ridge = TUNING.ending_penalty / (size + _LEAST_WEIGHT)
        ridge[-1] *= _LEAST_WEIGHT
        p = expit(terms @ weights)
        curvature = (terms.T * (p * (1 - p))) @ terms + np.diag(ridge)
        step = np.linalg.solve(curvature, terms.T @ (y - p) - ridge * weights)
        weights += step / max(1, np.abs(step).max() / _LONGEST_STEP)
    return weights
