"""Learn a model of the robot from every step, and plan in it before the next."""

import copy
import functools
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from controller.learners.base import Forecast, Learner, Map, Table, Transition
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.forest import tables
from controller.learners.forest.appetite import Appetite
from controller.learners.forest.arrays import Flags, Floats
from controller.learners.forest.memory import Memory, Ruler, as_array
from controller.learners.forest.model import TREES, Model
from controller.learners.forest.planner import MOST_VISITS, Mood, Planner
from controller.learners.forest.trees import Tree
from controller.learners.forest.values import Links, Values
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards

MOST_SENSORS = 16
MOST_ACTIONS = 32

# The graph is drawn anew once the memory has grown by this share. A surprise counts as many steps.
REDRAW_AFTER = 0.15
SURPRISE_IN_STEPS = 15

# Separate streams of random numbers, so that only learning draws on the first.
LEARNING, CHOOSING, PERFORMING = range(3)


class ForestSettings(Settings):
    discount: float = Field(0.99, gt=0, le=0.9999)
    optimism: float = Field(0.06, ge=0, le=100)


class Forest(Learner):
    version = 2
    Settings = ForestSettings

    def __init__(self, robot: Description, settings: ForestSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        _compile()
        self.memory = Memory(len(robot.sensors))
        self.failures = Failures(robot)
        self.model = Model(robot, self.memory, settings.discount)
        self.appetite = Appetite(self.memory, settings.optimism)
        self._rng = self._stream(LEARNING)
        self._planner: Planner | None = None
        self._performer: Planner | None = None  # Plans with no bonus, for one performance.
        self._news = 0  # Since the graph was drawn.
        self._start: Readings = ()
        self._between_episodes = True

    @classmethod
    def objection(cls, robot: Description, settings: ForestSettings) -> str | None:
        if len(robot.sensors) > MOST_SENSORS:
            return f"takes at most {MOST_SENSORS} sensors, not {len(robot.sensors)}"
        if len(robot.actions) > MOST_ACTIONS:
            return f"takes at most {MOST_ACTIONS} actions, not {len(robot.actions)}"
        return None

    def choose(self, readings: Readings, step: int) -> int:
        rng = self._stream(CHOOSING, step)
        untried = np.bincount(self.memory.actions, minlength=len(self.robot.actions)) == 0
        allowed = self.failures.allowed(readings)
        if self._planner is None or untried[allowed].any():
            return _best(untried.astype(float), allowed, rng)
        return _best(self._planner.merits(as_array(readings), rng), allowed, rng)

    def forecast(self, readings: Readings, action: int) -> Forecast | None:
        """The median outcome of an action, once there is a model. It changes nothing."""
        if self._planner is None:
            return None
        moves = self.model.imagine(as_array(readings)[None], 4 * TREES, 0.0, self._stream(CHOOSING))
        next_readings = np.median(moves.landing[0, action], axis=0)
        return Forecast(tuple(next_readings.tolist()), float(np.median(moves.reward[0, action])))

    def observe(self, transition: Transition) -> None:
        if self._between_episodes:
            self._start, self._between_episodes = transition.readings, False
        self._performer = None
        self.failures.add_success(transition.readings, transition.action)
        surprised = self._remember(transition)
        self._replan(transition, surprised)

    def observe_failure(self, readings: Readings, action: int) -> None:
        if self.failures.add_failure(readings, action) and self._planner:
            self._redraw(self._planner.mood).solve(thorough=True)

    def end_episode(self) -> None:
        self._between_episodes, self._performer = True, None
        if self._planner:
            self._planner.leave()

    def end_rehearsal(self) -> None:
        self.memory.doubted = self.memory.size
        self.appetite.end_rehearsal()

    def perform(self, readings: Readings, step: int) -> int:
        if self._planner is None:
            return self.choose(readings, step)
        self._performer = self._performer or self._planner.for_performing(self.model)
        rng = self._stream(CHOOSING, step)
        merits = self._performer.merits(as_array(readings), rng)
        return _best(merits, self.safe_actions(readings), rng)

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def follow(self, transition: Transition) -> None:
        """A copy of the model learns from the episode, or a mistake would be repeated for ever."""
        if self._planner is None or transition.terminated:
            return
        performer = self._performer or self._planner.for_performing(self.model)
        model = performer.model
        if model is self.model:
            model = performer.model = copy.deepcopy(model, {id(self.robot): self.robot})
        rng = self._stream(PERFORMING, performer.visits + 1)
        # A policy that runs by itself is paid no rewards, and must act as it does when it is.
        reward = model.expected_reward(as_array(transition.readings), transition.action, rng)
        model.memory.add(transition._replace(reward=reward))
        wrong = model.check(rng)
        model.memory.make_room(model.ruler, rng)
        model.regrow(wrong, rng)
        surprised = _is_surprise(wrong)
        if performer.visits == MOST_VISITS:
            performer = self._planner.for_performing(model)
        performer.visit(as_array(transition.next_readings), surprised, rng)
        performer.solve(surprised)
        self._performer = performer

    def explain(self) -> list[Table | Map]:
        if self._planner is None:
            return []
        start, rng = as_array(self._start), self._stream(PERFORMING)
        return [
            tables.effects(self.model),
            tables.plan(self._planner.for_performing(self.model), start, rng),
        ]

    def state_classes(self) -> Sequence[type]:
        own = Appetite, Links, Memory, Model, Mood, Planner, Ruler, Tree, Values
        return *own, RunningRewards, *FAILURE_CLASSES

    def _remember(self, transition: Transition) -> bool:
        """Teach the model a step, and say whether that was a surprise."""
        memory, model = self.memory, self.model
        memory.add(transition)
        wrong = model.check(self._rng)
        surprised = _is_surprise(wrong)
        self.appetite.note_step()
        self._news += 1 + SURPRISE_IN_STEPS * surprised
        if surprised and memory.doubted:
            memory.overrule(model.ruler)
        if self.appetite.just_overdue:
            memory.doubted = memory.stale = memory.size - 1
        if self._redraw_is_due():
            model.rescale()
        memory.make_room(model.ruler, self._rng)
        model.regrow(wrong, self._rng)
        return surprised

    def _redraw_is_due(self) -> bool:
        return self._news >= min(REDRAW_AFTER * self.memory.size, MOST_VISITS)

    def _replan(self, transition: Transition, surprised: bool) -> None:
        planner, mood = self._planner, self.appetite.mood()
        if planner is None or self._redraw_is_due() or mood.searching != planner.mood.searching:
            planner = self._redraw(mood)
        else:
            planner.mood = mood
            planner.note_try(as_array(transition.readings), transition.action)
        if not transition.terminated:
            planner.visit(as_array(transition.next_readings), surprised, self._rng)
        planner.solve(thorough=surprised or self._news == 0)

    def _redraw(self, mood: Mood) -> Planner:
        self._planner = Planner(self.model, self.failures, mood, self._planner, self._rng)
        self._news = 0
        return self._planner

    def _stream(self, purpose: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed % 2**64, purpose, number])


def _is_surprise(wrong_trees: Flags) -> bool:
    return bool(wrong_trees.sum() >= TREES / 2)


def _best(merits: Floats, allowed: list[int], rng: np.random.Generator) -> int:
    """Ties are broken at random."""
    shuffled = rng.permutation(len(merits))
    shuffled = shuffled[np.isin(shuffled, allowed)]
    return int(shuffled[merits[shuffled].argmax()])


@functools.cache
def _compile() -> None:
    """Plan one step for a made-up robot, so that no real one waits for the compiler."""
    robot = Description("stand-in", (Sensor("x", "continuous", 0, 1),), ("move",))
    memory, rng = Memory(len(robot.sensors)), np.random.default_rng(0)
    memory.add(Transition((0.0,), 0, 0.0, (1.0,), False))
    model = Model(robot, memory, ForestSettings().discount)
    model.rescale()
    model.regrow(model.check(rng), rng)
    mood = Mood(searching=True, optimism=0.0)
    Planner(model, Failures(robot), mood, None, rng).solve(thorough=False)
