"""A Gaussian process for one target, in the symbols of Rasmussen and Williams (2006).

    k(x, x') = 1 + Σ a_d x_d x'_d + s (1 + Σ w_d (x_d - x'_d)²)⁻⁴

The linear part sees every input, and carries a trend into places not yet visited. The
rational-quadratic part sees only the recent inputs, and bends it. Each a_d and w_d is set by the
marginal likelihood, so an input that does not matter drops out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from controller.learners.smooth.arrays import Floats, Indices, evenly, singles
from controller.learners.smooth.compiled import Regression, pivots
from controller.learners.smooth.tuning import TUNING

_MOMENTUM, _SMOOTHING, _DAMPING = 0.7, 0.95, 0.1  # Adam's β1, β2 and ε.
_MOST_EVIDENCE = 2.0  # Nats from one step, which may have been a collision.
_LARGEST_LOG = 5.0
_LEAST_RESIDUAL = 1e-5  # Past this, the bumps' heights outgrow single precision.
_UNIT_DISTANCE = 8.0  # With this, the kernel is close to a Gaussian of unit width.


class Data(NamedTuple):
    """Standardised inputs and targets, with the means and units that they came from."""

    x: Floats
    y: Floats
    doubts: Floats  # [row, reason]: 1 where a row may be noisier for that reason.
    x_mean: Floats
    x_unit: Floats
    y_mean: float
    y_unit: float

    def take(self, rows: Indices) -> "Data":
        return self._replace(x=self.x[rows], y=self.y[rows], doubts=self.doubts[rows])


class Function(NamedTuple):
    """One output of a `Regression`, in the robot's own units."""

    linear: Floats
    bias: float
    origin: Floats
    scale: Floats
    centres: Floats
    heights: Floats


def density(centres: Floats, widths: Floats, near: Indices, inputs: int) -> Regression:
    """The mean of bumps of height 1. It is never quite 0, so that it has a logarithm."""
    origin, scale = centres.mean(axis=0), 1 / (np.sqrt(_UNIT_DISTANCE) * widths)
    z, heights = (centres - origin) * scale, np.full(len(centres), 1 / len(centres))
    return regression([Function(np.zeros(inputs), 1e-12, origin, scale, z, heights)], near)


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
    return Regression(
        linear=singles(linear),
        bias=singles(bias),
        near=near,
        origin=singles(origin),
        scale=singles(scale),
        centres=all_centres,
        heights=all_heights,
        counts=counts,
    )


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
            TUNING.jolt_prior,
        ]
        self.theta = self.prior.copy()  # The logs of a, w, s, the noise, and each doubt's noise.
        self.momentum, self.power = np.zeros((2, len(self.prior)))
        self.rounds = 0
        none = np.zeros(len(near))
        self.function = Function(0 * age, 0.0, none, none, np.zeros((0, len(near))), np.zeros(0))
        self.noise = 0.0  # A standard deviation, in the target's own units.

    def tune(self, data: Data, rng: np.random.Generator) -> None:
        """Climb the marginal likelihood of a sample of the rows, from where it last stood."""
        if len(data.y) > TUNING.tuning_rows:
            data = data.take(self._sample(data, rng))
        for _ in range(TUNING.tuning_rounds):
            slope = self._gradient(data) - (self.theta - self.prior) / TUNING.prior_variance
            self.rounds += 1
            self.momentum += (1 - _MOMENTUM) * (slope - self.momentum)
            self.power += (1 - _SMOOTHING) * (slope**2 - self.power)
            size = np.sqrt(self.power / (1 - _SMOOTHING**self.rounds)) + _DAMPING
            self.theta += TUNING.tuning_rate * self.momentum / size
            self.theta = np.minimum(self.theta, _LARGEST_LOG)

    def fit(self, data: Data) -> float:
        """Fit all the rows through a subset of regressors, and return their log evidence."""
        a, w, s, noises = self._parameters()
        z, variance = data.x[:, self.near] * np.sqrt(w), _variances(noises, data)
        noise = noises[0] + TUNING.least_noise**2
        priority = 1 + data.y**2  # A rare reward needs a centre of its own.
        tolerance = max(TUNING.unexplained * noise / (s or 1), _LEAST_RESIDUAL)
        most = TUNING.centres if len(self.near) else 0
        centres, factor = pivots(np.ascontiguousarray(z.T), priority, most, tolerance)

        phi = np.c_[data.x[:, self.used] * np.sqrt(a), np.ones(len(z)), np.sqrt(s) * factor.T]
        deviation = np.sqrt(variance)
        evidence, weights, inflation = _ridge(phi / deviation[:, None], data.y / deviation)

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
        self.noise = data.y_unit * np.sqrt(noise * inflation)
        return float(evidence - np.log(deviation).sum())

    def misled(self, data: Data, judged: int, tolerance: float) -> bool:
        """Whether the last few rows are forecast much better without the old ones."""
        old = len(data.y) - 3 * judged // 2
        recent = np.arange(old, len(data.y))
        both = np.r_[evenly(old, TUNING.tuning_rows), recent]
        with_old = self._log_densities(data.take(both), tolerance)
        without = self._log_densities(data.take(recent), tolerance)
        gains = np.minimum(without[-judged:] - with_old[-judged:], _MOST_EVIDENCE)
        return bool(gains.sum() > TUNING.change_evidence)

    def _parameters(self) -> tuple[Floats, Floats, float, Floats]:
        values, used, near = np.exp(self.theta), len(self.used), len(self.near)
        w = values[used : used + near] / _UNIT_DISTANCE
        return values[:used], w, values[used + near] if near else 0.0, values[used + near + 1 :]

    def _sample(self, data: Data, rng: np.random.Generator) -> Indices:
        """Half spread over the places visited, and half at random."""
        points = np.ascontiguousarray(data.x[:, self.near].T) / (2 * np.sqrt(_UNIT_DISTANCE))
        apart, _ = pivots(points, 1 + data.y**2, TUNING.tuning_rows // 2, _LEAST_RESIDUAL)
        others = rng.permutation(np.delete(np.arange(len(data.y)), apart))
        return np.concatenate([apart, others])[: TUNING.tuning_rows]

    def _covariance(self, data: Data) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """K; then the scaled inputs of each part, the curved part, and its fourth root."""
        a, w, s, noises = self._parameters()
        u, z = data.x[:, self.used] * np.sqrt(a), data.x[:, self.near] * np.sqrt(w)
        squares = (z * z).sum(axis=1)
        base = 1 / (1 + squares[:, None] + squares - (2 * z) @ z.T)
        curved = s * np.square(np.square(base))
        k = u @ u.T + 1 + curved
        k.flat[:: len(k) + 1] += _variances(noises, data)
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
        by_noises = self._parameters()[3] * np.append(by_noise.sum(), by_noise @ data.doubts)
        return np.concatenate([by_a, by_w, [by_s.sum()], by_noises])

    def _log_densities(self, data: Data, tolerance: float) -> Floats:
        """Of each target given those before it, up to a constant.

        The tails are Student's t, so that too small a noise does not make every miss decisive.
        """
        root = _root(self._covariance(data)[0] + tolerance**2 * np.eye(len(data.y)))
        surprise = solve_triangular(root, data.y, lower=True, check_finite=False)
        return np.asarray(-np.log(root.diagonal()) - 2 * np.log1p(surprise**2 / 3))


def _ridge(phi: Floats, y: Floats) -> tuple[float, Floats, float]:
    """Bayesian linear regression with a unit prior: the log evidence, the weights and the noise.

    The noise is 1 by the tuning sample. It is raised if all the rows together show it to be more.
    """
    gram, projection = phi.T @ phi, phi.T @ y
    best, noise = (-np.inf, projection, 1.0), 1.0
    while True:
        root = _root(gram / noise + np.eye(len(gram)))
        weights = cho_solve((root, True), projection / noise, check_finite=False)
        misfit = (y @ y - projection @ weights) / noise
        evidence = -(misfit + len(y) * np.log(noise)) / 2 - np.log(root.diagonal()).sum()
        if not evidence > best[0]:
            return best
        best = evidence, weights, noise
        if misfit < 1.5 * len(y):
            return best
        noise *= max(float(misfit) / len(y), 2.0)


def _root(matrix: Floats) -> Floats:
    return cholesky(matrix, lower=True, check_finite=False)


def _variances(noises: Floats, data: Data) -> Floats:
    return np.asarray(TUNING.least_noise**2 + noises[0] + data.doubts @ noises[1:])
