"""All that is learned of the robot's motion and rewards, refitted a little in each step."""

import math

import numpy as np

from controller.learners.smooth.arrays import Floats, Indices, Rows, Singles, singles, spread
from controller.learners.smooth.compiled import advance, predict
from controller.learners.smooth.dynamics import Dynamics
from controller.learners.smooth.features import Features
from controller.learners.smooth.gp import Data, GaussianProcess, regression
from controller.learners.smooth.memory import Memory, begins_episode
from controller.learners.smooth.tuning import TUNING

REWARD = -1  # The last target.
_RICHEST = 1  # Of the rivals.


class Model:
    def __init__(self, features: Features, memory: Memory) -> None:
        self.features, self.memory = features, memory
        self.rivals = [
            Dynamics(features, history=True, curved=False),
            Dynamics(features, history=True, curved=True),
            Dynamics(features, history=False, curved=True),
        ]
        near = np.flatnonzero(features.age <= TUNING.reward_lags)
        # A trend along a plain reading would promise ever more reward, out past every real peak.
        trends = np.r_[features.action, features.next_angles]
        self.reward_process = GaussianProcess(features.age, trends, near)
        self.reward = regression([self.reward_process.function], near)
        self.reward_evidence = 0.0  # Nats, that the readings bear on the reward.
        self.units = np.ones(len(features.age))
        self.valid_from = np.zeros(features.coordinates + 1, int)  # A step number for each target.
        self.changes_noticed = 0
        self.checked = 0  # The step of the last check for one.
        self.queue: list[tuple[int, int]] = []  # The fits that are due: a rival, and a target.
        self.passes = 0  # Times that the queue has been filled.
        self.began = 0  # The step from which the data's growth is counted.
        self.due = max(TUNING.opening, len(features.action) + 1)

    @property
    def dynamics(self) -> Dynamics:
        return min(self.rivals, key=lambda rival: rival.error + rival.handicap)

    @property
    def noise(self) -> Floats:
        """Of each target."""
        return np.array([each.noise for each in (*self.dynamics.processes, self.reward_process)])

    def tries(self) -> Indices:
        """Of each action, in the steps that still count."""
        rows = self.memory.rows
        actions = rows["actions"][rows["number"] >= self.valid_from[0], 0]
        return np.bincount(actions, minlength=len(self.features.body.codes))

    def knows_the_actions(self) -> bool:
        """An untried action is forecast to do nothing, so no plan would ever try it."""
        tries = self.tries()
        variety = min(len(tries), len(self.features.action) + TUNING.opening)
        enough = tries.min() >= TUNING.opening // len(tries)
        return bool(enough and np.count_nonzero(tries) >= variety)

    def imagine(self, step: Rows) -> Singles:
        """A step as a column of inputs, with the next position forecast."""
        x = singles(self.features.encode(step)[0].T)
        advance(self.features.body, self.dynamics.regression, x)
        return x

    def observe(self, step: Rows, rng: np.random.Generator) -> None:
        """Score the rivals on a step, remember it, and check that the robot is still the same."""
        self.memory.add(step)
        if self.passes < 2:  # Some rivals are yet to be fitted.
            return
        (inputs,), (targets,) = self.features.encode(step)
        leader, (first,), moving = self.dynamics, begins_episode(step), self._is_moving(inputs)
        changes = {r: r.score(inputs, self.units, first, moving) for r in self.rivals}[leader]
        reward = predict(self.reward, singles(inputs[:, None]))[0]
        misses = np.abs(np.append(changes, reward) - targets)
        surprising = np.flatnonzero(misses > TUNING.surprise * self.noise)
        if len(surprising) and self.memory.seen % TUNING.check_every == 0:
            self._check(int(rng.choice(surprising)), int(rng.choice(TUNING.change_windows)))

    def refit(self, rng: np.random.Generator) -> None:
        """Do this step's share of the fitting."""
        seen, targets = self.memory.seen, range(self.features.coordinates)
        if not self.queue and seen >= self.due:
            self.queue = [(0, REWARD), *((r, t) for r in range(len(self.rivals)) for t in targets)]
            self.due = seen + 1 + min(int(TUNING.growth * (seen - self.began)), TUNING.longest_wait)
            self.passes += 1
        fits = math.ceil(TUNING.rows_a_step / (TUNING.rows_a_fit + self.memory.size))
        fits -= self.checked == seen  # A check takes as long as a fit.
        for rival, target in self.queue[:fits]:
            self._fit(rival, target, rng)
        del self.queue[:fits]

    def start_afresh(self) -> None:
        """Refit, and judge the rivals, as often as at the start."""
        self.began = self.due = self.memory.seen
        self.queue = []
        for rival in self.rivals:
            rival.scored = 0

    def _is_moving(self, inputs: Floats) -> bool:
        """Whether the last steps went somewhere, by more than noise. Only those test a model.

        A robot that is held in balance is best forecast by a model in which it just stays there,
        whatever is done. Planning in that model would let it fall.
        """
        speed = inputs[self.features.changes].reshape(TUNING.lags, -1).mean(axis=0)
        noise = np.min([[each.noise for each in rival.processes] for rival in self.rivals], axis=0)
        return bool((np.abs(speed) > noise).any())

    def _process(self, rival: int, target: int) -> GaussianProcess:
        return self.reward_process if target == REWARD else self.rivals[rival].processes[target]

    def _fit(self, rival: int, target: int, rng: np.random.Generator) -> None:
        process = self._process(rival, target)
        data, rows = self._data(process, target)
        if not len(rows):
            return
        self.units = data.x_unit
        if data.y.any():
            process.tune(data, rng)
        evidence = process.fit(data, with_runs=target != REWARD)
        if target == REWARD:
            self.reward = regression([process.function], process.near)
            evidence -= _evidence_of_actions_alone(data.y, rows["actions"][:, 0])
            # One poor fit, as to a reward with sharp edges, does not refute a good one.
            self.reward_evidence = max(evidence, self.reward_evidence / 2)
        else:
            self.rivals[rival].pack()

    def _check(self, target: int, window: int) -> None:
        """Forget what the old steps say of motion, or of rewards, if they now mislead."""
        target = REWARD if target == self.features.coordinates else target
        # To a model that is too simple, a new part of the same robot looks like a change.
        process = self._process(_RICHEST, target)
        data, rows = self._data(process, target)
        if len(rows) <= 3 * window:
            return
        self.checked = self.memory.seen
        if target == REWARD:
            gains = process.gains_of_forgetting(data, window, TUNING.reward_tolerance)
            # A miss in a new place shows only that the place is new.
            old, _, new = np.split(data.x[:, self.features.position], [-3 * window // 2, -window])
            gains *= ((old.min(axis=0) <= new) & (new <= old.max(axis=0))).all(axis=1)
        else:
            data.own_noise[-3 * window // 2 :] = 0  # These outliers are the evidence.
            gains = process.gains_of_forgetting(data, window)
        if gains.sum() > TUNING.change_evidence:
            affected = slice(REWARD, None) if target == REWARD else slice(REWARD)
            self.valid_from[affected] = self.memory.seen - 3 * window // 4
            self.changes_noticed += 1
            self.start_afresh()

    def _data(self, process: GaussianProcess, target: int) -> tuple[Data, Rows]:
        """The steps that a target is fitted to. Outdated ones still help to set the units."""
        rows = self.memory.rows
        inputs, targets = self.features.encode(rows)
        known = ~rows["ended" if target == REWARD else "failed"]
        y = targets[known if known.any() else ~known, target]
        x_mean, x_unit = inputs.mean(axis=0), self.features.scales(inputs, targets)
        y_mean, y_unit = float(np.median(y) if np.ptp(y) == 0 else y.mean()), float(spread(y))
        valid = known & (rows["number"] >= self.valid_from[target])
        x, y, rows = inputs[valid], targets[valid, target], rows[valid]
        own_noise = np.zeros(len(y))
        if target != REWARD and process.noise:  # A rare reward is no outlier.
            # A collision, a glitch or a limit on speed would bend the fit to the motion around it.
            excess = (process(x) - y) ** 2 - (TUNING.outlier * process.noise) ** 2
            own_noise = TUNING.outlier_noise * excess.clip(0) / y_unit**2
        x, y = (x - x_mean) / x_unit, (y - y_mean) / y_unit
        return Data(x, y, begins_episode(rows), own_noise, x_mean, x_unit, y_mean, y_unit), rows


def _evidence_of_actions_alone(rewards: Floats, actions: Indices) -> float:
    """The log likelihood of rewards that are a mean for each action, plus noise."""
    _, groups, counts = np.unique(actions, return_inverse=True, return_counts=True)
    residuals = rewards - (np.bincount(groups, rewards) / counts)[groups]
    variance = (residuals**2).mean() + TUNING.least_noise**2
    return float(-((residuals**2).sum() / variance + len(rewards) * np.log(variance)) / 2)
