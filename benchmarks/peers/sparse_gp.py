"""GP-MPC's model: a Gaussian process for each output, with hyperparameters of its own.

The kernel is linear plus squared-exponential, with a length scale for each input. Hyperparameters
maximise the exact marginal likelihood of a sample of the data. Predictions use all of it, through
inducing points (FITC: Snelson and Ghahramani, 2006).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, cho_factor, cho_solve, cholesky, inv, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

Floats = NDArray[np.float64]

REFIT_GROWTH = 1.25
LIKELIHOOD_SAMPLE = 200
OPTIMISER_STEPS = 20
JITTER = 1e-6
LEAST_SCALE = 0.05  # Of an input, since some hardly vary in the first few steps.

# In standardised units: the start and bounds of each length scale, and of the deviations of the
# squared-exponential part, the linear part and the noise.
LENGTH = (3.0, 0.3, 100.0)
DEVIATIONS = ((0.3, 1e-3, 10.0), (0.5, 1e-2, 10.0), (0.05, 2e-3, 1.0))


def negative_log_likelihood(logs: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
    """With its gradient, by the logarithms of the length scales and the three deviations."""
    scaled, variances = x / np.exp(logs[:-3]), np.exp(2 * logs[-3:])
    shapes = _correlation(scaled, scaled), x @ x.T + 1, np.eye(len(x))
    parts = [variance * shape for variance, shape in zip(variances, shapes, strict=True)]
    factor = cho_factor(sum(parts))
    inverse = cho_solve(factor, shapes[-1])
    alpha = inverse @ y
    slope = inverse - np.outer(alpha, alpha)
    weighted = slope * parts[0]
    by_length = weighted.sum(axis=0) @ scaled**2 - (scaled * (weighted @ scaled)).sum(axis=0)
    by_deviation = [np.vdot(slope, part) for part in parts]
    return y @ alpha / 2 + np.log(np.diag(factor[0])).sum(), np.append(by_length, by_deviation)


def _correlation(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.exp(-cdist(a, b, "sqeuclidean") / 2))


def _inducing_points(scaled: Floats, count: int) -> Floats:
    """Each is the point that those before it explain least: a pivoted Cholesky factorisation."""
    variance, rows, chosen = np.ones(len(scaled)), np.zeros((count, len(scaled))), []
    for row in rows:
        pivot = int(variance.argmax())
        covariance = _correlation(scaled[[pivot]], scaled)[0] - rows[:, pivot] @ rows
        row[:] = covariance / np.sqrt(variance[pivot] + JITTER)
        variance = np.maximum(variance - row**2, 0)
        chosen.append(pivot)
    return scaled[chosen]


class _Output:
    """A Bayesian linear regression on the kernel at the inducing points, the inputs and 1.

    The features are whitened, so that the weights' prior is the standard normal.
    """

    def __init__(self, logs: Floats, x: Floats, y: Floats, count: int) -> None:
        self.lengths = np.exp(logs[:-3])
        self.signal, linear, self.noise = np.exp(logs[-3:])
        self.points = _inducing_points(x / self.lengths, count)
        root = cholesky(_correlation(self.points, self.points) + JITTER * np.eye(count))
        self.whiten = block_diag(self.signal * inv(root), linear * np.eye(x.shape[1] + 1))
        self.precision, self.evidence = np.eye(len(self.whiten)), np.zeros(len(self.whiten))
        self.add(x, y)

    def add(self, x: Floats, y: Floats) -> None:
        kernel = _correlation(x / self.lengths, self.points)
        features = np.hstack([kernel, x, np.ones((len(x), 1))]) @ self.whiten
        unexplained = self.signal**2 - (features[:, : len(self.points)] ** 2).sum(axis=1)
        weighted = features.T / (self.noise**2 + np.maximum(unexplained, 0))
        self.precision += weighted @ features
        self.evidence += weighted @ y

    def weights(self, normals: Floats) -> Floats:
        """Unwhitened, a draw from the posterior for each row of standard normal numbers."""
        upper, _ = factor = cho_factor(self.precision)
        draws = cho_solve(factor, self.evidence) + solve_triangular(upper, normals.T).T
        return np.asarray(draws @ self.whiten.T)


class SparseGp:
    def __init__(self, inducing_points: int, rng: np.random.Generator) -> None:
        self.inducing_points, self.rng = inducing_points, rng
        self.inputs: list[Floats] = []
        self.targets: list[Floats] = []
        self.outputs: list[_Output] = []
        self.logs: dict[int, Floats] = {}  # Each output's hyperparameters.
        self.fitted_size = 0

    def __len__(self) -> int:
        return len(self.inputs)

    def add(self, inputs: Floats, targets: Floats) -> None:
        self.inputs.append(inputs)
        self.targets.append(targets)
        for index, output in enumerate(self.outputs):
            x = (inputs - self.centre) / self.input_scale
            output.add(x[None], targets[[index]] / self.target_scale[index])

    def functions(self, count: int) -> Callable[[Floats], Floats]:
        """The posterior mean, or `count` draws. It maps [draw, point, input] to [..., output]."""
        if len(self) >= REFIT_GROWTH * self.fitted_size:
            self._refit()
        normals = self.rng.normal(size=(len(self.outputs), count, len(self.outputs[0].evidence)))
        normals -= normals.mean(axis=1, keepdims=True)
        weights = np.array([each.weights(n) for each, n in zip(self.outputs, normals, strict=True)])
        weights = (weights * self.target_scale[:, None, None])[..., None]
        points = np.array([each.points for each in self.outputs]).transpose(0, 2, 1)
        lengths = np.array([each.lengths for each in self.outputs])[..., None]
        size = points.shape[-1]

        # A squared distance is linear in (x, x squared, 1), so one product gives every exponent.
        constant = -(points**2).sum(axis=1, keepdims=True) / 2
        quadratic = np.broadcast_to(-0.5 / lengths**2, points.shape)
        exponents = np.concatenate([quadratic, points / lengths, constant], axis=1)[:, None]

        def predict(inputs: Floats) -> Floats:
            x = (inputs - self.centre) / self.input_scale
            terms = np.concatenate([x * x, x, np.ones((*x.shape[:-1], 1))], axis=-1)
            kernel = terms @ exponents
            smooth = np.exp(kernel, out=kernel) @ weights[:, :, :size]
            linear = terms[..., x.shape[-1] :] @ weights[:, :, size:]
            return np.asarray((smooth + linear)[..., 0].transpose(1, 2, 0))

        return predict

    def _refit(self) -> None:
        x, y = np.array(self.inputs), np.array(self.targets)
        self.centre, self.input_scale = x.mean(axis=0), np.maximum(x.std(axis=0), LEAST_SCALE)
        self.target_scale = np.sqrt((y**2).mean(axis=0)) + JITTER
        x, y = (x - self.centre) / self.input_scale, y / self.target_scale
        sample = self.rng.permutation(len(x))[:LIKELIHOOD_SAMPLE]
        ranges = np.log([LENGTH] * x.shape[1] + [*DEVIATIONS])
        self.outputs, self.fitted_size = [], len(x)
        for index, target in enumerate(y.T):
            self.logs[index] = minimize(
                negative_log_likelihood,
                self.logs.get(index, ranges[:, 0]),
                (x[sample], target[sample]),
                method="L-BFGS-B",
                jac=True,
                bounds=ranges[:, 1:],
                options={"maxfun": OPTIMISER_STEPS},
            ).x
            self.outputs.append(_Output(self.logs[index], x, target, self.inducing_points))
