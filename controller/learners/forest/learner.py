"""Model-based learning with a forest of randomised trees, and value iteration on a graph.

    to choose:   take the action with the best Q-value, exploration bonus included
    to observe:  remember the step
                 regrow the trees that failed to foresee it, and those that are stale
                 if the graph is stale, rebuild it:
                     nodes = readings seen, and readings that the model can reach from them
                     links = outcomes sampled from the trees, shared among the nearest nodes
                             (a move with few steps nearby to vouch for it may come to nothing)
                 add the robot's state as a node, and sample the links near it again
                 bonus = large until a first success, or when one is overdue; else small and fading
                         (either way, divided by a kernel count of visits)
                 run value iteration

Sources:
    Hester and Stone (2013), TEXPLORE: a random forest as the model, predicting changes.
    Geurts, Ernst and Wehenkel (2006), Extremely randomized trees: random thresholds.
    Quinlan and Rivest (1989), Inferring decision trees using the minimum description length
        principle: the price of a split.
    Gordon (1995), Stable function approximation in dynamic programming: values by averaging.
    Jong and Stone (2007), Model-based exploration in continuous state spaces: replayed steps.
    Kolter and Ng (2009), Near-Bayesian exploration in polynomial time: a bonus of 1 / count.
"""

import functools
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from controller.learners.base import Forecast, Learner, Map, Table, Transition
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.forest import tables
from controller.learners.forest.arrays import Floats
from controller.learners.forest.exploration import Exploration, Schedule
from controller.learners.forest.memory import Memory, Normaliser, as_array
from controller.learners.forest.model import Model
from controller.learners.forest.planner import Planner
from controller.learners.forest.trees import Tree
from controller.learners.forest.tuning import Tuning
from controller.learners.forest.values import Links, Values
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards

MOST_SENSORS = 16
MOST_ACTIONS = 32


class ForestSettings(Settings):
    discount: float = Field(0.99, gt=0, le=0.9999)
    optimism: float = Field(0.06, ge=0, le=100)


class Forest(Learner):
    version = 6
    Settings = ForestSettings

    def __init__(
        self, robot: Description, settings: ForestSettings, seed: int, tuning: Tuning | None = None
    ) -> None:
        super().__init__(robot, settings, seed)
        if robot is not _STAND_IN:
            _compile()
        self.tuning = tuning or Tuning()
        self.failures = Failures(robot)
        self.model = Model(robot, settings.discount, self.tuning)
        self.memory = self.model.memory
        self.schedule = Schedule(settings.optimism, self.tuning)
        self._planner = Planner(self.model, self.failures, self._rng(0))
        self._performer: Planner | None = None  # Plans with no bonus, for one performance.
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
        rng, allowed = self._rng(step), self.failures.allowed(readings)
        untried = np.bincount(self.memory.actions, minlength=len(self.robot.actions)) == 0
        if untried[allowed].any():
            return _best(untried.astype(float), allowed, rng)
        return _best(self._planner.q_values(as_array(readings), rng), allowed, rng)

    def forecast(self, readings: Readings, action: int) -> Forecast | None:
        if not self.memory:
            return None
        return self.model.forecast(readings, action, self._rng(0))

    def observe(self, transition: Transition) -> None:
        if self._between_episodes:
            self._start, self._between_episodes = transition.readings, False
        self._performer = None
        self.failures.add_success(transition.readings, transition.action)
        self.model.learn(transition, self._planner.rng)
        self.schedule.observe(float(self.memory.rewards[-1]), transition.terminated)
        if self.schedule.just_overdue:
            self.memory.doubted = self.memory.uncounted = len(self.memory) - 1
        exploration = self.schedule.exploration(self.memory.rewards)
        self._planner.update(transition, exploration)

    def observe_failure(self, readings: Readings, action: int) -> None:
        if self.failures.add_failure(readings, action) and self.memory:
            self._planner.replan()

    def end_episode(self) -> None:
        self._between_episodes, self._performer = True, None

    def end_rehearsal(self) -> None:
        self.memory.doubted = len(self.memory)
        self.schedule.end_rehearsal()

    def perform(self, readings: Readings, step: int) -> int:
        if not self.memory:
            return self.choose(readings, step)
        self._performer = self._performer or self._planner.for_performing()
        rng = self._rng(step)
        q_values = self._performer.q_values(as_array(readings), rng)
        return _best(q_values, self.safe_actions(readings), rng)

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def follow(self, transition: Transition) -> None:
        """A copy of the model learns from the episode, or a mistake would be repeated for ever."""
        if not self.memory or transition.terminated:
            return
        performer = self._performer = self._performer or self._planner.for_performing()
        model, rng = performer.model, performer.rng
        # A policy that runs by itself is paid no rewards, and must act as it does when it is.
        expected = model.forecast(transition.readings, transition.action, rng)
        model.learn(transition._replace(reward=expected.reward), rng)
        performer.update(transition, performer.exploration)

    def explain(self) -> list[Table | Map]:
        if not self.memory:
            return []
        plan = tables.plan(self._planner.for_performing(), as_array(self._start))
        return [tables.effects(self.model), plan]

    def state_classes(self) -> Sequence[type]:
        model = Memory, Model, Normaliser, Tree, Tuning
        planning = Exploration, Links, Planner, RunningRewards, Schedule, Values
        return *model, *planning, *FAILURE_CLASSES

    def _rng(self, step: int) -> np.random.Generator:
        """A fresh one, so that choosing and forecasting leave no mark on learning."""
        return np.random.default_rng([self.seed % 2**64, step])


def _best(q_values: Floats, allowed: list[int], rng: np.random.Generator) -> int:
    """Ties are broken at random."""
    shuffled = rng.permutation(allowed)
    return int(shuffled[q_values[shuffled].argmax()])


_STAND_IN = Description("stand-in", (Sensor("x", "continuous", 0, 1),), ("move",))


@functools.cache
def _compile() -> None:
    """Learn one step of a made-up robot, so that no real one waits for the compiler."""
    Forest(_STAND_IN, ForestSettings(), 0).observe(Transition((0.0,), 0, 0.0, (1.0,), False))
