"""Several learners see every step, and the one that has forecast best acts.

    at first, the learner that the robot's description favours acts                 catalogue.py
    for each step:
        each learner forecasts the readings and the reward, and then learns from them
        for each pair, add up the difference in the logarithms of their errors      evidence.py
        a learner that is significantly ahead of the one that acts takes over
        `model` relieves `automaton` if memory has not helped, and hands back if it gets stuck
        one that is far behind is dropped, and in the end all the others are

Dawid, "The prequential approach", 1984, for judging a model by forecasts made beforehand. Diebold
and Mariano, "Comparing predictive accuracy", 1995, for the test. Maron and Moore, "Hoeffding
races", 1993, for dropping the losers.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict

from controller.learners.auto.evidence import Evidence, Moments
from controller.learners.auto.tuning import TUNING, Tuning
from controller.learners.automaton import Automaton
from controller.learners.base import Explanation, Learner, Table, Transition, Turn
from controller.learners.catalogue import BUILT_IN, candidates_for, share_of
from firmware_protocol.description import Description, Readings
from firmware_protocol.settings import Settings

# Raise this whenever the same forecasts would put another learner in charge.
_VERSION = 8

_WITH_MEMORY = "automaton"


class AutoSettings(Settings):
    """Any setting of any candidate. Each takes those that it has."""

    model_config = ConfigDict(extra="allow")


class Auto(Learner):
    Settings = AutoSettings

    def __init__(self, robot: Description, settings: AutoSettings, seed: int) -> None:
        # No candidate may rely on a flag that nobody has checked.
        super().__init__(replace(robot, senses_state=False), settings, seed)
        names, reason = candidates_for(robot)
        self.learners = {name: self._build(name) for name in names}  # Those not yet dropped.
        self.version = _VERSION + sum(each.version for each in self.learners.values())
        self.classes = [
            kind for each in self.learners.values() for kind in (type(each), *each.state_classes())
        ]
        self.evidence = Evidence(robot)
        others = " or ".join(names[1:])
        self._turn = Turn(
            names[0], f"{reason}, until {others} forecasts better" if others else reason
        )
        self.dropped: dict[str, int] = {}  # With the steps that each saw.
        self.steps = self.rehearsed = 0
        self.stuck_turn: Turn | None = None  # The one that `automaton` has ended for good.

    @property
    def turn(self) -> Turn:
        return self._turn

    @property
    def actor(self) -> Learner:
        return self.learners[self.turn.learner]

    def choose(self, readings: Readings, step: int) -> int:
        return self.actor.choose(readings, step)

    def observe(self, transition: Transition) -> None:
        self.steps += 1
        if len(self.learners) == 1:
            self.actor.observe(transition)
            return
        self._score(transition)
        for learner in self.learners.values():
            learner.observe(transition)
            if learner is not self.actor:
                learner.forget_plan()
        if not self.stuck_turn and self._is_stuck():
            self.stuck_turn, acting = self.turn, self.turn.learner
            if acting != _WITH_MEMORY:
                self._turn = Turn(_WITH_MEMORY, f"{acting} has found no way to earn more")
        if not self.stuck_turn:
            self._turn = self._next_turn()
        self._drop_losers()

    def observe_failure(self, readings: Readings, action: int) -> None:
        for learner in self.learners.values():
            learner.observe_failure(readings, action)

    def end_episode(self) -> None:
        for learner in self.learners.values():
            learner.end_episode()

    def end_rehearsal(self) -> None:
        # Short runs that were pooled never got to earn much, which is no fault of the learner's.
        if self.stuck_turn and self.stuck_turn.learner in self.learners and self._is_stuck():
            self._turn, self.stuck_turn = self.stuck_turn, None
        self.rehearsed = self.steps
        for learner in self.learners.values():
            learner.end_rehearsal()

    def forget_plan(self) -> None:
        self.actor.forget_plan()

    def perform(self, readings: Readings, step: int) -> int:
        return self.actor.perform(readings, step)

    def follow(self, transition: Transition) -> None:
        self.actor.follow(transition)

    def safe_actions(self, readings: Readings) -> Sequence[int]:
        return self.actor.safe_actions(readings)

    def explain(self) -> list[Explanation]:
        acting = self.turn.learner
        rows = [[acting, "Acts", "", ""]] + [
            [
                name,
                f"Dropped after {self.dropped[name]:,} steps"
                if name in self.dropped
                else "Watches",
                f"{self.evidence.compared[name, acting]:,}",
                f"{self.evidence.lead(name, acting):+z.1f}",
            ]
            for name in (*self.learners, *self.dropped)
            if name != acting
        ]
        title = f"Why {acting} acts: {self.turn.reason}"
        columns = "Learner", "Part", "Forecasts compared", f"Lead over {acting}, in standard errors"
        return [Table(title, columns, rows), *self.actor.explain()]

    def state_classes(self) -> Sequence[type]:
        return Evidence, Moments, Turn, Tuning, *self.classes

    def save_state(self) -> dict[str, Any]:
        states = {
            name: _without(each.save_state(), "settings") for name, each in self.learners.items()
        }
        return _without(vars(self), "classes") | {"learners": states}

    def restore_state(self, state: dict[str, Any]) -> None:
        for name, saved in state["learners"].items():
            self.learners[name].restore_state(saved)
        kept = {name: self.learners[name] for name in state["learners"]}
        super().restore_state(state | {"learners": kept})

    def _build(self, name: str) -> Learner:
        kind: type[Learner] = pkgutil.resolve_name(BUILT_IN[name])
        settings = kind.Settings.model_validate(share_of(kind, self.settings.model_dump()))
        return kind(self.robot, settings, self.seed)

    def _score(self, transition: Transition) -> None:
        if not transition.terminated:
            move = transition.readings, transition.action
            forecasts = {name: each.forecast(*move) for name, each in self.learners.items()}
            self.evidence.add(transition, {name: each for name, each in forecasts.items() if each})

    def _next_turn(self) -> Turn:
        acting, evidence = self.turn.learner, self.evidence
        rivals = [name for name in self.learners if name != acting]
        best = max(rivals, key=lambda name: evidence.lead(name, acting))
        needed = TUNING.lead_over_memory if acting == _WITH_MEMORY else TUNING.lead_to_act
        if evidence.lead(best, acting) > needed:
            steps = evidence.compared[best, acting]
            return Turn(best, f"its forecasts of {steps:,} steps score better than {acting}'s")
        if acting == _WITH_MEMORY and "model" in rivals and self._readings_suffice():
            return Turn("model", "the readings alone forecast as well as any memory")
        return self.turn

    def _readings_suffice(self) -> bool:
        """Then `model` is the quickest to learn."""
        evidence = self.evidence
        unhelped = evidence.lead(_WITH_MEMORY, "model") < TUNING.lead_of_memory
        varied = len(evidence.moves) >= TUNING.enough_moves
        exact = evidence.repeatable and evidence.checked >= TUNING.enough_repeats
        seen_enough = varied or (exact and bool(evidence.moves))
        return unhelped and seen_enough and self.steps <= TUNING.patience

    def _is_stuck(self) -> bool:
        """Then the rewards may depend on hidden state, which only `automaton` looks for."""
        learner = self.learners.get(_WITH_MEMORY)
        tried = self.steps - self.rehearsed > TUNING.patience
        return isinstance(learner, Automaton) and learner.stuck and tried

    def _drop_losers(self) -> None:
        """`automaton` stays to the last, as hidden state can take long to show."""
        acting = self.turn.learner
        if self.steps < TUNING.fewest_steps:
            return
        settled = self.steps >= TUNING.most_steps
        spared = _WITH_MEMORY, self.stuck_turn and self.stuck_turn.learner
        for name in [name for name in self.learners if name != acting]:
            beaten = self.evidence.lead(acting, name) > TUNING.lead_to_drop
            if settled or ((beaten or self.stuck_turn) and name not in spared):
                del self.learners[name]
                self.dropped[name] = self.steps


def _without(state: dict[str, Any], key: str) -> dict[str, Any]:
    """A new learner already has it, and a snapshot could not hold it."""
    return {name: value for name, value in state.items() if name != key}
