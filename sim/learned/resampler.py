"""Drawing what follows a context, by replaying a recorded step that had a similar one.

    pick a recorded step j, with a chance in proportion to exp(-Σ weight * (x - x[j])²)
    give y[j] + trend(x) - trend(x[j])

This is the nearest-neighbour bootstrap of Lall and Sharma (1996), applied to the residuals of a
regression. The trend carries what is smooth to new places, and the residuals bring back the noise,
contacts and jumps, where they happened.
"""

from typing import NamedTuple

import numpy as np

from sim.fitting import Flags, Floats
from sim.learned.record import Indices
from sim.learned.stored import Trend

_BATCH = 32
_CENTRES = 120
_KERNEL_WIDTH = 16  # Wide bumps add up to a polynomial, which carries further beyond the data.
_RIDGES = 10.0 ** np.arange(-8, 3.5)
_ROBUST_PASSES = 3
_OUTLIER = 4.0  # In mean absolute residuals.


class Examples(NamedTuple):
    """Contexts and their targets. A sensor's range may have cut a target off at `low` or `high`."""

    contexts: Floats
    targets: Floats
    smooth: Flags | bool = True  # Which targets a trend applies to.
    low: Floats | float = -np.inf
    high: Floats | float = np.inf


class Resampler:
    def __init__(self, examples: Examples, history: int, trend: Trend) -> None:
        self._ages = history + 1
        flat = examples.contexts[:, : self._ages].reshape(len(examples.contexts), -1)
        self._mean, self.scale = flat.mean(axis=0), spread(flat)
        self.inputs = self._standardised(examples.contexts)

        # The kernel sees only the present and the last step, since more would dilute it.
        self._recent = 2 * examples.contexts.shape[2]
        rows = np.linspace(0, len(flat) - 1, _CENTRES * (trend == "kernel")).astype(int)
        self._centres = self.inputs[rows, : self._recent]
        self._coefficients: Floats | None = None
        self.residuals = self.held_out_residuals = examples.targets
        if trend in ("linear", "kernel"):
            self._regress(examples)
        self.weigh(np.ones(flat.shape[1]))
        self._all_zero = not examples.targets.any()  # No failures, say. Then any step will do.

    def weigh(self, weights: Floats) -> None:
        self._weighted = 2 * (self.inputs * weights).T
        self._norms = self.inputs**2 @ weights

    def pick(self, contexts: Floats, uniforms: Floats) -> Indices:
        """A recorded step for each context."""
        if self._all_zero:
            return np.zeros(len(contexts), np.intp)
        if len(contexts) > _BATCH:  # Each is weighed against every recorded step.
            batches = (slice(at, at + _BATCH) for at in range(0, len(contexts), _BATCH))
            return np.concatenate([self.pick(contexts[each], uniforms[each]) for each in batches])
        closeness = self._standardised(contexts) @ self._weighted - self._norms
        totals = np.exp(closeness - closeness.max(axis=1, keepdims=True)).cumsum(axis=1)
        picked: Indices = (totals > uniforms[:, None] * totals[:, -1:]).argmax(axis=1)
        return picked

    def draw(self, contexts: Floats, uniforms: Floats) -> Floats:
        drawn: Floats = self.residuals[self.pick(contexts, uniforms)]
        if self._coefficients is not None:
            drawn += self._basis(self._standardised(contexts)) @ self._coefficients
        return drawn

    def _standardised(self, contexts: Floats) -> Floats:
        flat = contexts[:, : self._ages].reshape(len(contexts), -1)
        return np.asarray((flat - self._mean) / self.scale)

    def _basis(self, inputs: Floats) -> Floats:
        recent, centres = inputs[:, : self._recent], self._centres
        squares = (recent**2).sum(1)[:, None] - 2 * recent @ centres.T + (centres**2).sum(1)
        bumps = np.exp(-squares / (_KERNEL_WIDTH * recent.shape[1]))
        return np.concatenate([np.ones((len(inputs), 1)), inputs, bumps], axis=1)

    def _regress(self, examples: Examples) -> None:
        """Huber's reweighting keeps a collision from bending the trend."""
        basis, targets = self._basis(self.inputs), examples.targets
        trust = np.ones((len(basis), 1))
        for _ in range(_ROBUST_PASSES):
            coefficients, leverage = _ridge(basis * trust, targets * trust)
            self._coefficients = coefficients * examples.smooth
            fitted = basis @ self._coefficients
            self.residuals = examples.targets - fitted.clip(examples.low, examples.high)
            targets = fitted + self.residuals
            size = np.abs(self.residuals * examples.smooth)
            worst = (size / (_OUTLIER * size.mean(axis=0) + 1e-300)).max(axis=1, keepdims=True)
            trust = 1 / np.sqrt(np.maximum(worst, 1))
        self.held_out_residuals = self.residuals / (1 - leverage * examples.smooth)


def spread(columns: Floats) -> Floats:
    """Standard deviations, with 1 for a column that never varies."""
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)


def _ridge(basis: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Coefficients and leverages. Each target gets the ridge with the least leave-one-out error."""
    energies, axes = np.linalg.eigh(basis.T @ basis)
    turned, shrinkage = basis @ axes, 1 / (energies.clip(0) + _RIDGES[:, None])
    solutions = shrinkage[:, :, None] * (turned.T @ targets)
    leverages = (shrinkage @ turned.T**2).clip(0, 0.999)
    errors = np.abs(targets - turned @ solutions) / (1 - leverages[:, :, None])
    best = errors.sum(axis=1).argmin(axis=0)
    return axes @ solutions[best, :, np.arange(len(best))].T, leverages[best].T
