"""Rival models of how the robot moves, scored on forecasts made before the steps were seen."""

import numpy as np

from controller.learners.smooth.arrays import Floats, singles
from controller.learners.smooth.compiled import advance
from controller.learners.smooth.features import Features
from controller.learners.smooth.gp import GaussianProcess, regression
from controller.learners.smooth.tuning import TUNING

_LEAST_ERROR = 1e-8  # Squared. A perfect forecast must not outweigh all the others.


class Dynamics:
    """A Gaussian process for the change of each coordinate."""

    def __init__(self, features: Features, history: bool, curved: bool) -> None:
        self.features = features
        self.name = f"{'curved' if curved else 'linear'}, with{'' if history else 'out'} history"
        age = features.age[: features.actions[-1] + 1]
        used = np.flatnonzero(history | (age == 0))
        self.near = used[curved & (age[used] <= 1)]
        self.processes = [
            GaussianProcess(features.age, used, self.near) for _ in range(features.coordinates)
        ]
        self.handicap = TUNING.curve_handicap * curved  # Lines extrapolate more safely.
        self.error = 0.0  # The mean log of the squared error.
        self.scored = 0
        self.forecasts = singles(np.zeros((len(features.age), 0)))  # A column for each still open.
        self.pack()

    def pack(self) -> None:
        self.regression = regression([each.function for each in self.processes], self.near)

    def traits(self, units: Floats) -> Floats:
        """What tells futures apart: position, last change, and the change that is on its way."""
        # With a delay, futures differ at first only in actions whose effects are yet to come.
        features, coming = self.features, self.regression.linear.astype(float)
        by_age = coming[:, features.actions].reshape(len(coming), -1, len(features.action))
        coming[:, features.actions] = by_age[:, ::-1].cumsum(1)[:, ::-1].reshape(len(coming), -1)
        present = np.diag(1 / units)[np.r_[features.position, features.last_change]]
        return np.vstack([present, coming / units[features.last_change, None]])

    def score(self, inputs: Floats, units: Floats, first: bool, counts: bool) -> Floats:
        """Carry the open forecasts through a step, and return the newest's last change."""
        features, still_open = self.features, 0 if first else TUNING.forecast_steps - 1
        x = singles(np.column_stack([inputs, self.forecasts[:, :still_open]]))
        x[features.action] = inputs[features.action, None]
        self.forecasts = advance(features.body, self.regression, x)
        if counts:
            misses = self.forecasts[features.position].T - inputs[features.next_position]
            errors = ((misses / units[features.position]) ** 2).mean(axis=0)
            self.scored = min(self.scored + 1, TUNING.score_window)
            self.error += (np.log(errors + _LEAST_ERROR).mean() - self.error) / (self.scored + 4)
        return np.array(self.forecasts[features.last_change, 0], float)
