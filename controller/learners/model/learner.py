"""Count what each action does, and plan in that model with optimism about the rest.

    for each step:
        if an action here is neither tried nor predicted, take it
        else take the best action of the optimistic plan
        count the next state and the reward
        if an action has always shifted the readings by one amount, predict it in other states
        improve two plans by value iteration:
            pessimistic, which avoids the unknown, and is what `play` follows
            optimistic, in which a pair is worth more than any return seen if it is unknown,
                is predicted to be best, or is likely to show a new next state

Brafman and Tennenholtz, "R-max", JMLR 2002, for optimism about the unknown. Leffler, Littman and
Edmunds, "Efficient reinforcement learning with relocatable action models", AAAI 2007, for shifts.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from controller.learners.base import (
    Forecast,
    Learner,
    Map,
    Table,
    Transition,
    needs_discrete_sensors,
)
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.model.counts import TERMINAL, Counts
from controller.learners.model.mdp import Estimate
from controller.learners.model.planner import Planner
from controller.learners.model.shifts import UNPREDICTED, Shift
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings

_MOST_ROWS_EXPLAINED = 40


class ModelSettings(Settings):
    discount: float = Field(0.99, gt=0, lt=1)


class Model(Learner):
    version = 3
    Settings = ModelSettings

    def __init__(self, robot: Description, settings: ModelSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.discount = settings.discount
        self.actions = len(robot.actions)
        self.rng = CounterRng(seed, "model")
        self.counts = Counts(self.actions)
        self.shifts = [Shift(robot, self.counts.states) for _ in robot.actions]
        self.pessimistic = Planner(self.actions)
        self.optimistic = Planner(self.actions)
        self.failures = Failures(robot)
        self.tolerance = 0.0

    @classmethod
    def objection(cls, robot: Description, settings: ModelSettings) -> str | None:
        return needs_discrete_sensors(robot)

    def choose(self, readings: Readings, step: int) -> int:
        options = self.unknown_actions(readings) or self.best_actions(readings, performing=False)
        return options[int(self.rng.at(step) * len(options))]

    def perform(self, readings: Readings, step: int) -> int:
        options = self.best_actions(readings, performing=True)
        return options[int(self.rng.at(step) * len(options))]

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def forecast(self, readings: Readings, action: int) -> Forecast | None:
        state = self.counts.states.get(readings)
        return None if state is None else self.counts.likeliest(state * self.actions + action)

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        self.failures.add_success(readings, action)
        pair = self.state_number(readings) * self.actions + action
        next_state = TERMINAL if terminated else self.state_number(next_readings)
        if not terminated and next_readings != readings and not self.counts.tries[pair]:
            self.shifts[action].add_move(readings, next_readings, reward)
        self.counts.add(pair, next_state, reward)
        # An unknown action comes first whatever the plan says, so planning can wait.
        if not terminated and not self.unknown_actions(next_readings):
            self.plan()

    def observe_failure(self, readings: Readings, action: int) -> None:
        self.failures.add_failure(readings, action)

    def end_episode(self) -> None:
        if self.counts.states:
            self.plan()

    def state_classes(self) -> Sequence[type]:
        return CounterRng, Counts, Planner, Shift, *FAILURE_CLASSES

    def state_number(self, readings: Readings) -> int:
        known = len(self.counts.states)
        state = self.counts.state_number(readings)
        if state == known:
            for shift in self.shifts:
                shift.add_state(readings)
        return state

    def unknown_actions(self, readings: Readings) -> list[int]:
        """Those neither tried nor predicted here. Those with no trusted shift come first."""
        state, allowed = self.counts.states.get(readings), self.failures.allowed(readings)
        if state is None:
            return allowed
        unknown = [
            action
            for action in allowed
            if not self.counts.tries[state * self.actions + action]
            and self.shifts[action].targets[state] == UNPREDICTED
        ]
        return [action for action in unknown if not self.shifts[action].trusted] or unknown

    def best_actions(self, readings: Readings, performing: bool) -> list[int]:
        planner = self.pessimistic if performing else self.optimistic
        state = self.counts.states.get(readings, len(planner.q))
        allowed = self.failures.allowed(readings, performing)
        if state >= len(planner.q):
            return allowed
        q = planner.q[state].tolist()
        best = max(q[action] for action in allowed)
        return [action for action in allowed if q[action] >= best - self.tolerance]

    def plan(self) -> None:
        estimate = Estimate(self.counts, self.shifts, self.discount)
        self.tolerance = estimate.tolerance
        mdp = estimate.without(self.barred_pairs(performing=True), estimate.pessimistic())
        self.pessimistic.improve(mdp, self.tolerance)
        mdp = estimate.optimistic(self.pessimistic.q)
        mdp = estimate.without(self.barred_pairs(performing=False), mdp)
        self.optimistic.improve(mdp, self.tolerance)

    def barred_pairs(self, performing: bool) -> list[int]:
        return [
            self.counts.states[readings] * self.actions + action
            for readings, action in self.failures.barred_moves(performing)
            if readings in self.counts.states
        ]

    def explain(self) -> list[Table | Map]:
        states = list(self.counts.states)[: len(self.pessimistic.q)]
        visits = np.reshape(self.counts.tries, (-1, self.actions)).sum(axis=1)[: len(states)]
        policy = [
            (
                " ".join(f"{value:g}" for value in states[state]),
                self.robot.actions[self.pessimistic.q[state].argmax()],
                f"{self.pessimistic.values[state]:.3g}",
                f"{visits[state]:,}",
            )
            for state in np.argsort(-visits, kind="stable")[:_MOST_ROWS_EXPLAINED]
        ]
        shifts = [
            (name, " ".join(f"{change:+g}" for change in shift.trusted or ()) or "none")
            for name, shift in zip(self.robot.actions, self.shifts, strict=True)
        ]
        title = f"The most visited of {len(states):,} states"
        return [
            Table(title, ("Readings", "Best action", "Value", "Visits"), policy),
            Table("What each action does to the readings", ("Action", "Usual shift"), shifts),
        ]
