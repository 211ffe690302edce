"""Two plans from one model: what the task is worth, and what is worth finding out."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from controller.learners.base import Learner, Map, Table, Transition, needs_discrete_sensors
from controller.learners.model.counts import ENDED, Counts
from controller.learners.model.planner import Planner
from controller.learners.model.prospects import Prospects
from controller.learners.model.shifts import UNGUESSED, Shift
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings

_MOST_ROWS_EXPLAINED = 40


class ModelSettings(Settings):
    discount: float = Field(0.99, gt=0, lt=1)


class Model(Learner):
    Settings = ModelSettings

    def __init__(self, robot: Description, settings: ModelSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.discount = settings.discount
        self.actions = len(robot.actions)
        self.rng = CounterRng(seed, "model")
        self.counts = Counts(self.actions)
        self.shifts = [Shift(robot, self.counts.states) for _ in robot.actions]
        self.worth = Planner(self.actions)
        self.promise = Planner(self.actions)
        self.tolerance = 0.0

    @classmethod
    def objection(cls, robot: Description, settings: ModelSettings) -> str | None:
        return needs_discrete_sensors(robot)

    def choose(self, readings: Readings, step: int) -> int:
        options = self.unknown_actions(readings) or self.best_actions(self.promise, readings)
        return options[int(self.rng.at(step) * len(options))]

    def perform(self, readings: Readings, step: int) -> int:
        options = self.best_actions(self.worth, readings)
        return options[int(self.rng.at(step) * len(options))]

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        pair = self.number(readings) * self.actions + action
        after = ENDED if terminated else self.number(next_readings)
        if not terminated and next_readings != readings and not self.counts.tries[pair]:
            self.shifts[action].add_move(readings, next_readings, reward)
        self.counts.add(pair, after, reward)
        # An unknown action comes first whatever the plan says, so planning can wait.
        if not terminated and not self.unknown_actions(next_readings):
            self.plan()

    def end_episode(self) -> None:
        if self.counts.states:
            self.plan()

    def state_classes(self) -> Sequence[type]:
        return CounterRng, Counts, Planner, Shift

    def number(self, readings: Readings) -> int:
        known = len(self.counts.states)
        state = self.counts.number(readings)
        if state == known:
            for shift in self.shifts:
                shift.add_state(readings)
        return state

    def unknown_actions(self, readings: Readings) -> list[int]:
        """Those neither tried nor guessed here. Any that should lead away come last."""
        state = self.counts.states.get(readings)
        if state is None:
            return list(range(self.actions))
        unknown = [
            action
            for action, shift in enumerate(self.shifts)
            if not self.counts.tries[state * self.actions + action]
            and shift.targets[state] == UNGUESSED
        ]
        return [action for action in unknown if not self.shifts[action].trusted] or unknown

    def best_actions(self, planner: Planner, readings: Readings) -> list[int]:
        state = self.counts.states.get(readings, len(planner.q))
        if state >= len(planner.q):
            return list(range(self.actions))
        q = planner.q[state].tolist()
        return [action for action, value in enumerate(q) if value >= max(q) - self.tolerance]

    def plan(self) -> None:
        prospects = Prospects(self.counts, self.shifts, self.discount)
        self.tolerance = prospects.tolerance
        self.worth.improve(*prospects.as_known(), self.tolerance)
        self.promise.improve(*prospects.with_optimism(self.worth.q), self.tolerance)

    def explain(self) -> list[Table | Map]:
        states = list(self.counts.states)[: len(self.worth.q)]
        visits = np.reshape(self.counts.tries, (-1, self.actions)).sum(axis=1)[: len(states)]
        policy = [
            (
                " ".join(f"{value:g}" for value in states[state]),
                self.robot.actions[self.worth.q[state].argmax()],
                f"{self.worth.values[state]:.3g}",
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
