"""What the planner should want: rewards, the right endings, and new places or safe ones."""

import math
from enum import StrEnum

import numpy as np

from controller.learners.smooth.arrays import Flags, Floats, Indices, Rows, evenly, singles
from controller.learners.smooth.compiled import Problem, Regression, chance_of
from controller.learners.smooth.endings import NO_HAZARD, fit_hazard
from controller.learners.smooth.gp import UNIT_DISTANCE, Function, regression
from controller.learners.smooth.memory import begins_episode
from controller.learners.smooth.model import REWARD, Model
from controller.learners.smooth.tuning import TUNING
from firmware_protocol.task import RunningRewards

_RESOLUTION = 0.01  # Of an input's unit.


class Stance(StrEnum):
    SEARCHING = "searching new places, as it knows no way to better rewards"
    CURIOUS = "following the rewards, with a fading bonus for new places"
    CAUTIOUS = "following the rewards, and wary of straying, as an ending would be a loss"
    DIRECT = "heading for the goal"


class Objective:
    def __init__(self, discount: float) -> None:
        self.discount = discount
        self.rewards = RunningRewards()
        self.success = self.failure = NO_HAZARD
        self.prize = self.penalty = 0.0  # The mean final reward of each.
        self.failures = 0
        self.waited = self.usual_wait = 0  # Steps, for a success. A long wait is slowly forgotten.
        self.successes_from = 0  # Earlier ones no longer count.
        self.patience = TUNING.patience
        self.searching_until = 0
        self.steps = 0

    def observe(self, step: Rows, model: Model) -> None:
        self.steps, self.waited = self.steps + 1, self.waited + 1
        if not step["ended"][0]:
            self.rewards.add(float(step["reward"][0]))
        elif self._succeeded(step)[0]:
            self.usual_wait, self.waited = max(self.usual_wait // 2, self.waited), 0
        else:
            self.failures += 1
        if self.usual_wait and self.waited > TUNING.overdue * self.usual_wait + TUNING.horizon:
            # The goal may have moved, so it is looked for anew.
            self.success, self.successes_from, self.usual_wait = NO_HAZARD, self.steps, 0
        if self.stance(model) == Stance.CURIOUS and self._is_stuck(model):
            self.searching_until = self.steps + 2 * TUNING.patience
            self.patience *= 2  # It may be that nothing better can be had.

    def expected_success(self, model: Model, step: Rows) -> bool:
        x = singles(model.features.encode(step)[0].T)
        return bool(chance_of(self.success, x)[0] > TUNING.false_alarm)

    def refit(self, model: Model) -> None:
        rows = model.memory.rows
        won, current = self._succeeded(rows), rows["number"] >= self.successes_from
        lost, won = rows["ended"] & ~won, won & current
        inputs, _ = model.features.encode(rows)
        # A curve has a mirror image on the far side. That suits falls, but makes a false goal.
        self.success = fit_hazard(model.features, inputs[current], won[current], TUNING.curve_cost)
        self.failure = fit_hazard(model.features, inputs, lost)
        self.prize = float(rows["reward"][won].mean()) if won.any() else 0.0
        self.penalty = float(rows["reward"][lost].mean()) if lost.any() else 0.0

    def stance(self, model: Model) -> Stance:
        if len(self.success.rows):
            return Stance.DIRECT
        if model.reward_evidence > TUNING.evidence:
            return Stance.SEARCHING if self.steps < self.searching_until else Stance.CURIOUS
        # Pay that varies may be a slope under noise, which in the end only moving about will show.
        restless = self.rewards.low < self.rewards.high and self.steps > TUNING.half_life
        if self.rewards.steps_pay and (self.failures or not restless):
            return Stance.CAUTIOUS
        # On a floor that pays nothing, penalties may be all there is, or may bar the way to a goal.
        allowed = math.log(1 + self.steps / TUNING.half_life, TUNING.retry_growth)
        only_penalties = self.penalty < 0 and not self.rewards.steps_cost
        return Stance.CAUTIOUS if only_penalties and self.failures > allowed else Stance.SEARCHING

    def problem(self, model: Model, exploring: bool) -> Problem:
        low, best = (self.rewards.low, self.rewards.high) if self.rewards.count else (0.0, 0.0)
        fade = 1 / (1 + self.steps / TUNING.half_life)
        unit = max(best - low, abs(best), abs(self.prize), abs(self.penalty)) or 1.0
        future = self.discount / (1 - self.discount)
        # A success is never worse than carrying on at best, nor a failure better than at worst.
        success_stake = max(self.prize - best - future * min(best, 0.0), 0.0)
        failure_stake = min(self.penalty - best + future * (min(low, 0.0) - best), -unit)

        stance = self.stance(model)
        reward_weight, novelty_weight, familiar = 1.0, 0.0, _around_start
        if stance == Stance.CAUTIOUS:
            novelty_weight = TUNING.caution * fade * failure_stake
        elif stance == Stance.DIRECT:  # It guides the beam until the goal is within reach.
            novelty_weight = TUNING.lure * fade * success_stake
        elif stance == Stance.CURIOUS and exploring:
            novelty_weight, familiar = TUNING.curiosity * fade * (best - low), _around_range
        elif stance == Stance.SEARCHING and exploring:
            reward_weight, novelty_weight, familiar = 0.0, 1.0, _around_visits
            failure_stake = -1 - future

        # A plan that needs all the robot's strength has none left to keep noise from a failure.
        codes = model.features.body.codes
        noise = np.median(model.noise[:REWARD] / model.units[model.features.last_change])
        wary = stance == Stance.CAUTIOUS and self.failures > 0
        reserve = min(TUNING.reserve * noise, TUNING.most_reserve) * wary
        return Problem(
            body=model.features.body,
            dynamics=model.dynamics.regression,
            later_codes=singles(codes + reserve * (codes.mean(axis=0) - codes)),
            traits=singles(model.dynamics.traits(model.units) / _RESOLUTION),
            reward=model.reward,
            reward_weight=reward_weight,
            best_reward=best,
            familiarity=familiar(model),
            novelty_weight=novelty_weight,
            success=self.success,
            success_stake=success_stake if stance == Stance.DIRECT else 0.0,
            failure=self.failure,
            failure_stake=failure_stake,
            discount=self.discount,
        )

    def _is_stuck(self, model: Model) -> bool:
        """A model in which nothing helps is never put right by a robot that keeps still."""
        rows, low, best = model.memory.rows[-self.patience :], self.rewards.low, self.rewards.high
        if len(rows) < self.patience or rows["reward"].mean() >= low + TUNING.poor * (best - low):
            return False
        path = model.features.encode(rows)[1][:, :REWARD].cumsum(axis=0)
        return bool((np.ptp(path, axis=0) <= TUNING.still * model.noise[:REWARD]).all())

    def _succeeded(self, rows: Rows) -> Flags:
        won: Flags = rows["ended"] & ~rows["failed"]
        won[won] = [self.rewards.is_success(reward) for reward in rows["reward"][won]]
        return won


def _around_start(model: Model) -> Regression:
    """One bump, at rest where episodes start, and as wide as the robot has strayed."""
    features, rows = model.features, model.memory.rows
    near, first = np.r_[features.next_position, features.last_change], begins_episode(rows)
    starts, _ = features.encode(rows[first] if first.any() else rows[:1])
    home = np.r_[starts[:, features.position].mean(axis=0), np.zeros(features.coordinates)]
    reach = np.sqrt(((_landmarks(model)[:, near] - home) ** 2).mean(axis=0))
    plain = slice(len(features.plain))
    reach[plain] = np.maximum(reach[plain], TUNING.least_reach * features.spans)
    return _bumps(model, near, home[None], reach * np.sqrt(len(near)))


def _around_range(model: Model) -> Regression:
    """One bump over all the positions visited, so that only going beyond them is new."""
    near = model.features.next_position
    visited = _landmarks(model)[:, near]
    low, high = visited.min(axis=0), visited.max(axis=0)
    return _bumps(model, near, (low + high)[None] / 2, (high - low) / 2 * np.sqrt(len(near)))


def _around_visits(model: Model) -> Regression:
    """A bump at each of a sample of the steps taken. Noise widens them: it is no novelty."""
    features, blur = model.features, np.zeros(len(model.units))
    near = np.r_[features.next_position, features.last_change, features.action]
    blur[features.last_change] = 2 * model.noise[:REWARD]
    blur[features.next_position[: len(features.plain)]] = 2 * model.noise[: len(features.plain)]
    widths = TUNING.bandwidth * model.units + blur
    widths[features.action] = 1
    return _bumps(model, near, _landmarks(model)[:, near], widths[near])


def _bumps(model: Model, near: Indices, centres: Floats, widths: Floats) -> Regression:
    """The mean of bumps of height 1. It is never quite 0, so that it has a logarithm."""
    widths = widths + _RESOLUTION * np.sqrt(len(near)) * model.units[near]
    origin, scale = centres.mean(axis=0), 1 / (np.sqrt(UNIT_DISTANCE) * widths)
    z, heights = (centres - origin) * scale, np.full(len(centres), 1 / len(centres))
    return regression([Function(0 * model.units, 1e-12, origin, scale, z, heights)], near)


def _landmarks(model: Model) -> Floats:
    rows = model.memory.rows
    return model.features.encode(rows[evenly(len(rows), TUNING.landmarks)])[0]
