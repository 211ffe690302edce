"""A Gaussian process for one target, in the symbols of Rasmussen and Williams (2006).

    k(x, x') = 1 + Σ a_d x_d x'_d + s (1 + Σ w_d (x_d - x'_d)²)⁻⁴

The linear part carries a trend into places not yet visited, and the rational-quadratic part bends
it. Each a_d and w_d is set by the marginal likelihood, so an input that does not matter drops out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from controller.learners.smooth.arrays import Flags, Floats, Indices, evenly, singles
from controller.learners.smooth.compiled import Regression, pivots, predict
from controller.learners.smooth.tuning import TUNING

_DAMPING = 0.3  # A slope of this much takes half the longest stride.
_MOST_EVIDENCE = 2.0  # Nats from one step, which may have been a collision.
_LARGEST_LOG = 5.0
_LEAST_RESIDUAL = 1e-5  # Past this, the bumps' heights outgrow single precision.
_MOST_RUNS = 256  # They overlap, so more would add little but time.
UNIT_DISTANCE = 8.0  # With this, the kernel is close to a Gaussian of unit width.


class Data(NamedTuple):
    """Standardised inputs and targets, with the means and units that they came from."""

    x: Floats
    y: Floats
    first: Flags  # An episode's first step may be noisier, for lack of history.
    own_noise: Floats  # A variance, for each row that need not be fitted closely.
    x_mean: Floats
    x_unit: Floats
    y_mean: float
    y_unit: float

    @property
    def priority(self) -> Floats:
        """Of each row, where only some can be used. A rare reward must not be passed over."""
        return 1 + self.y**2

    def variances(self, noises: Floats) -> Floats:
        return np.asarray(
            TUNING.least_noise**2 + noises[0] + self.first * noises[1] + self.own_noise
        )

    def take(self, rows: Indices) -> "Data":
        return Data(self.x[rows], self.y[rows], self.first[rows], self.own_noise[rows], *self[4:])


class Function(NamedTuple):
    """One output of a `Regression`, in the robot's own units."""

    linear: Floats
    bias: float
    origin: Floats
    scale: Floats
    centres: Floats
    heights: Floats


def regression(functions: Sequence[Function], near: Indices) -> Regression:
    """Functions of the same inputs, packed for the compiled loops."""
    linear, bias, origin, scale, centres, heights = zip(*functions, strict=True)
    counts = np.array([len(each) for each in heights], np.int64)
    all_centres = np.ones((len(functions), counts.max(), len(near) + 2), np.float32)
    all_heights = np.zeros(all_centres.shape[:2], np.float32)
    for output, count in enumerate(counts):
        all_centres[output, :count, :-2] = -2 * centres[output]
        all_centres[output, :count, -1] += (centres[output] ** 2).sum(axis=1)
        all_heights[output, :count] = heights[output]
    dense = singles(linear), singles(bias), near, singles(origin), singles(scale)
    return Regression(*dense, all_centres, all_heights, counts)


class GaussianProcess:
    def __init__(self, age: Floats, used: Indices, near: Indices) -> None:
        """`used` are the inputs of the linear part, and `near` those of the curved part."""
        self.used, self.near = used, near
        self.prior = np.r_[
            TUNING.linear_prior - TUNING.linear_fade * np.sqrt(age[used]),
            TUNING.relevance_prior - TUNING.relevance_fade * age[near],
            TUNING.amplitude_prior,
            TUNING.noise_prior,
            TUNING.noise_prior,
        ]
        self.theta = self.prior.copy()  # The logs of a, w, s, the noise, and a first step's.
        none = np.zeros(len(near))
        self.function = Function(0 * age, 0.0, none, none, np.zeros((0, len(near))), np.zeros(0))
        self.noise = 0.0  # A standard deviation, in the target's own units.

    def __call__(self, inputs: Floats) -> Floats:
        return np.array(
            predict(regression([self.function], self.near), singles(inputs.T))[0], float
        )

    def tune(self, data: Data, rng: np.random.Generator) -> None:
        """Climb the marginal likelihood of a sample of the rows, from where it last stood."""
        if len(data.y) > TUNING.tuning_rows:
            share = data.priority / data.priority.sum()
            data = data.take(rng.choice(len(share), TUNING.tuning_rows, replace=False, p=share))
        for _ in range(TUNING.tuning_rounds):
            slope = self._gradient(data) - (self.theta - self.prior) / TUNING.prior_variance
            stride = TUNING.tuning_rate * slope / (np.abs(slope) + _DAMPING)
            self.theta = np.minimum(self.theta + stride, _LARGEST_LOG)

    def fit(self, data: Data, with_runs: bool) -> float:
        """Fit all the rows through a subset of regressors, and return their log evidence."""
        a, w, s, noises = self._parameters()
        z, noise = data.x[:, self.near] * np.sqrt(w), noises[0] + TUNING.least_noise**2
        tolerance = max(TUNING.unexplained * noise / (s or 1), _LEAST_RESIDUAL)
        most = TUNING.centres if len(self.near) else 0
        centres, factor = pivots(np.ascontiguousarray(z.T), data.priority, most, tolerance)

        phi = data.x[:, self.used] * np.sqrt(a), np.ones(len(z)), np.sqrt(s) * factor.T
        deviation = np.sqrt(data.variances(noises))
        rows = np.column_stack([*phi, data.y]) / deviation[:, None]
        gram = rows.T @ rows
        weights, misfit, complexity = _ridge(gram)
        # The noise was tuned on a sample, and all the rows together may show it to be more.
        inflation = np.sqrt(max(misfit / len(rows), 1.0))
        if with_runs:
            weights = _fit_runs(rows, gram, weights)
        else:  # Too close a fit would ring around a reward's sharp edges.
            weights, misfit, complexity = _ridge(gram / inflation**2)

        slopes, (bias,), curve = np.split(data.y_unit * weights, [len(a), len(a) + 1])
        linear = np.zeros(len(data.x_mean))
        linear[self.used] = slopes * np.sqrt(a) / data.x_unit[self.used]
        self.function = Function(
            linear=linear,
            bias=data.y_mean + bias - linear @ data.x_mean,
            origin=data.x_mean[self.near],
            scale=np.sqrt(w) / data.x_unit[self.near],
            centres=z[centres],
            heights=np.sqrt(s) * solve_triangular(factor[:, centres], curve, check_finite=False),
        )
        self.noise = data.y_unit * np.sqrt(noise) * inflation
        return float(-misfit / 2 - complexity - np.log(deviation * inflation).sum())

    def gains_of_forgetting(self, data: Data, judged: int, tolerance: float = 0.0) -> Floats:
        """In nats: how much better each of the last rows is forecast without the old ones."""
        old = len(data.y) - 3 * judged // 2
        recent = np.arange(old, len(data.y))
        both = np.r_[evenly(old, TUNING.tuning_rows), recent]
        with_old = self._log_densities(data.take(both), tolerance)
        without = self._log_densities(data.take(recent), tolerance)
        return np.minimum(without[-judged:] - with_old[-judged:], _MOST_EVIDENCE)

    def _parameters(self) -> tuple[Floats, Floats, float, Floats]:
        values, used, near = np.exp(self.theta), len(self.used), len(self.near)
        w = values[used : used + near] / UNIT_DISTANCE
        return values[:used], w, values[used + near] if near else 0.0, values[used + near + 1 :]

    def _covariance(self, data: Data) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """K; then the scaled inputs of each part, the curved part, and its fourth root."""
        a, w, s, noises = self._parameters()
        u, z = data.x[:, self.used] * np.sqrt(a), data.x[:, self.near] * np.sqrt(w)
        squares = (z * z).sum(axis=1)
        base = 1 / (1 + squares[:, None] + squares - (2 * z) @ z.T)
        curved = s * np.square(np.square(base))
        k = u @ u.T + 1 + curved
        k.flat[:: len(k) + 1] += data.variances(noises)
        return k, u, z, curved, base

    def _gradient(self, data: Data) -> Floats:
        """Of the log marginal likelihood: their equation 5.9."""
        k, u, z, curved, base = self._covariance(data)
        inverse_root, _ = lapack.dtrtri(_root(k), lower=True)
        inverse = inverse_root.T @ inverse_root
        alpha = inverse @ data.y
        by_k = (alpha[:, None] * alpha - inverse) / 2
        by_s, by_noise = by_k * curved, by_k.diagonal()
        by_distance = -4 * by_s * base
        by_a = (u * (by_k @ u)).sum(axis=0)
        by_w = 2 * (by_distance.sum(axis=1) @ (z * z) - (z * (by_distance @ z)).sum(axis=0))
        by_noises = self._parameters()[3] * np.append(by_noise.sum(), by_noise @ data.first)
        return np.concatenate([by_a, by_w, [by_s.sum()], by_noises])

    def _log_densities(self, data: Data, tolerance: float) -> Floats:
        """Of each target given those before it, up to a constant.

        The tails are Student's t, so that too small a noise does not make every miss decisive.
        """
        root = _root(self._covariance(data)[0] + tolerance**2 * np.eye(len(data.y)))
        surprise = solve_triangular(root, data.y, lower=True, check_finite=False)
        return np.asarray(-np.log(root.diagonal()) - 2 * np.log1p(surprise**2 / 3))


def _ridge(gram: Floats) -> tuple[Floats, float, float]:
    """Regress the last column on the rest, with a unit prior: weights, misfit and complexity."""
    root, projection = _root(gram[:-1, :-1] + np.eye(len(gram) - 1)), gram[-1, :-1]
    weights = cho_solve((root, True), projection, check_finite=False)
    return weights, gram[-1, -1] - projection @ weights, np.log(root.diagonal()).sum()


def _fit_runs(rows: Floats, gram: Floats, weights: Floats) -> Floats:
    """Fit the sums over runs of steps, as well as the steps.

    A sensor's noise can swamp one step's change, and with it the slow motion that a plan depends
    on. Along a run, motion adds up and that noise cancels. A run that is missed by far has met
    something else, such as a gust or a collision, and counts for less.
    """
    runs, stride = rows.cumsum(axis=0), 1 + len(rows) // _MOST_RUNS
    runs[TUNING.run_steps :] -= runs[: -TUNING.run_steps]
    runs, residual = runs[::stride], np.append(weights, -1)
    noise = np.mean((rows @ residual) ** 2) + _LEAST_RESIDUAL
    weighed = runs * np.sqrt(stride / (1 + (runs @ residual) ** 2 / noise))[:, None]
    return _ridge(gram + weighed.T @ weighed)[0]


def _root(matrix: Floats) -> Floats:
    return cholesky(matrix, lower=True, check_finite=False)
