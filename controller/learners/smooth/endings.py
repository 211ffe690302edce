"""Where episodes end: logistic regression on the position and its squares."""

from itertools import combinations

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from controller.learners.smooth.arrays import Flags, Floats, evenly, singles, spread
from controller.learners.smooth.compiled import Hazard
from controller.learners.smooth.features import Features
from controller.learners.smooth.tuning import TUNING

NO_HAZARD = Hazard(np.zeros(0, np.int64), singles([]), singles([[0]]))

_ROUNDS = 16
_DAMPING = 1e-5


def fit_hazard(features: Features, inputs: Floats, ended: Flags, convex: bool) -> Hazard:
    """A convex region has no far side, where it might promise a success that was never seen."""
    if not ended.any():
        return NO_HAZARD
    # The step before an ending shows best where the edge is.
    close = np.flatnonzero(ended | np.roll(ended, -1))[-TUNING.ending_rows // 2 :]
    sample = np.union1d(close, evenly(len(ended), TUNING.ending_rows - len(close)))
    rows, turns = np.r_[features.gaps, features.next_position], features.body.turns
    x, plain = inputs[sample][:, rows], len(rows) - 2 * turns
    origin = np.r_[x[:, :plain].mean(axis=0), np.zeros(2 * turns)]
    z, one = np.c_[x - origin, np.ones(len(x))], len(rows)
    # Products of the cosines and sines of two angles give those of their sum and difference.
    angles = [(i, j) for i, j in combinations(range(plain, one), 2) if j - i != turns]
    squares = [(i, i) for i in range(plain)]
    i, j = np.transpose([*squares, *angles, *((i, one) for i in range(one + 1))])
    terms = z[:, i] * z[:, j]
    form, unit = np.zeros((one + 1, one + 1)), spread(terms)
    form[i, j] = (
        _sparse_logistic(terms / unit, ended[sample], convex & (np.arange(len(i)) < plain)) / unit
    )
    return Hazard(rows, singles(origin), singles(form))


def _sparse_logistic(terms: Floats, y: Flags, negative: Flags) -> Floats:
    """Newton's method with an L1 penalty, on each weight's positive and negative parts."""
    axes = np.eye(terms.shape[1])
    signs = np.c_[axes[:, ~negative], -axes]
    parts = np.zeros(signs.shape[1])
    for _ in range(_ROUNDS):
        p = expit(terms @ (signs @ parts))
        slope = (y - p) @ terms @ signs - TUNING.ending_penalty / (1 + parts)
        curvature = signs.T @ ((terms.T * (p * (1 - p))) @ terms) @ signs
        root = cholesky(curvature + _DAMPING * np.eye(len(parts)))
        parts, _ = nnls(root, root @ parts + solve_triangular(root, slope, trans="T"))
    return np.asarray(signs @ parts)
