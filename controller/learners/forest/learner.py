"""Model-based learning with a forest of randomised trees, and value iteration on a graph.

    to choose:   take the action with the best Q-value, exploration bonus included
    to observe:  remember the step; it is a surprise if half the trees failed to foresee it
                 regrow the trees that failed, and those that are stale
                 after enough steps or surprises, rebuild the graph:
                     nodes = readings seen, and readings that the model can reach from them
                     links = outcomes sampled from the trees, shared among the nearest nodes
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

import copy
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
from controller.learners.forest.planner import MOST_VISITS, Planner
from controller.learners.forest.trees import ENDED, REWARD, Tree
from controller.learners.forest.tuning import Tuning
from controller.learners.forest.values import Links, Values
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards

MOST_SENSORS = 16
MOST_ACTIONS = 32

# Separate streams of random numbers, so that only learning draws on the first.
_LEARNING, _CHOOSING, _PERFORMING = range(3)


class ForestSettings(Settings):
    discount: float = Field(0.99, gt=0, le=0.9999)
    optimism: float = Field(0.06, ge=0, le=100)


class Forest(Learner):
    version = 3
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
        self._rng = self._stream(_LEARNING)
        self._planner: Planner | None = None
        self._performer: Planner | None = None  # Plans with no bonus, for one performance.
        self._news = 0  # Steps since the graph was built. A surprise counts as several.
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
        rng, allowed = self._stream(_CHOOSING, step), self.failures.allowed(readings)
        untried = np.bincount(self.memory.actions, minlength=len(self.robot.actions)) == 0
        if self._planner is None or untried[allowed].any():
            return _best(untried.astype(float), allowed, rng)
        return _best(self._planner.q_values(as_array(readings), rng), allowed, rng)

    def forecast(self, readings: Readings, action: int) -> Forecast | None:
        """The median outcome of an action, once there is a model. It changes nothing."""
        if self._planner is None:
            return None
        outcomes = self.model.outcomes(as_array(readings), action, self._stream(_CHOOSING))
        median = np.median(outcomes, axis=0).tolist()
        return Forecast(tuple(median[:REWARD]), median[REWARD])

    def observe(self, transition: Transition) -> None:
        if self._between_episodes:
            self._start, self._between_episodes = transition.readings, False
        self._performer = None
        self.failures.add_success(transition.readings, transition.action)
        self._learn(transition)
        self._replan(transition)

    def observe_failure(self, readings: Readings, action: int) -> None:
        if self.failures.add_failure(readings, action) and self._planner:
            self._rebuild(self._planner.exploration).solve()

    def end_episode(self) -> None:
        self._between_episodes, self._performer = True, None
        if self._planner:
            self._planner.here = None

    def end_rehearsal(self) -> None:
        self.memory.doubted = len(self.memory)
        self.schedule.end_rehearsal()

    def perform(self, readings: Readings, step: int) -> int:
        if self._planner is None:
            return self.choose(readings, step)
        self._performer = self._performer or self._planner.for_performing(self.model)
        rng = self._stream(_CHOOSING, step)
        q_values = self._performer.q_values(as_array(readings), rng)
        return _best(q_values, self.safe_actions(readings), rng)

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(readings, performing=True)

    def follow(self, transition: Transition) -> None:
        """A copy of the model learns from the episode, or a mistake would be repeated for ever."""
        if self._planner is None or transition.terminated:
            return
        performer = self._performer or self._planner.for_performing(self.model)
        if performer.model is self.model:
            performer.model = copy.deepcopy(self.model, {id(self.robot): self.robot})
        model, rng = performer.model, self._stream(_PERFORMING, performer.visits + 1)
        # A policy that runs by itself is paid no rewards, and must act as it does when it is.
        model.memory.add(transition._replace(reward=_expected_reward(model, transition, rng)))
        wrong = model.check(rng)
        model.memory.make_room(model.normaliser, rng)
        model.regrow(wrong, rng)
        if performer.visits == MOST_VISITS:
            performer = self._planner.for_performing(model)
        performer.visit(as_array(transition.next_readings), rng)
        performer.solve()
        self._performer = performer

    def explain(self) -> list[Table | Map]:
        if self._planner is None:
            return []
        planner, rng = self._planner.for_performing(self.model), self._stream(_PERFORMING)
        return [tables.effects(self.model), tables.plan(planner, as_array(self._start), rng)]

    def state_classes(self) -> Sequence[type]:
        model = Memory, Model, Normaliser, Tree, Tuning
        planning = Exploration, Links, Planner, RunningRewards, Schedule, Values
        return *model, *planning, *FAILURE_CLASSES

    def _learn(self, transition: Transition) -> None:
        memory, model = self.memory, self.model
        memory.add(transition)
        wrong = model.check(self._rng)
        surprised = bool(wrong.mean() >= 1 / 2)
        self._news += 1 + self.tuning.surprise_weight * surprised
        self.schedule.observe(float(memory.rewards[-1]), transition.terminated)
        if surprised and memory.doubted:
            memory.overrule(model.normaliser)
        if self.schedule.just_overdue:
            memory.doubted = memory.uncounted = len(memory) - 1
        if self._rebuild_is_due():
            model.rescale()
        memory.make_room(model.normaliser, self._rng)
        model.regrow(wrong, self._rng)

    def _replan(self, transition: Transition) -> None:
        planner, exploration = self._planner, self.schedule.exploration(self.memory.rewards)
        same_mode = planner and planner.exploration.searching == exploration.searching
        if planner and same_mode and not self._rebuild_is_due():
            planner.exploration = exploration
            planner.count(as_array(transition.readings), transition.action)
        else:
            planner = self._rebuild(exploration)
        if not transition.terminated:
            planner.visit(as_array(transition.next_readings), self._rng)
        planner.solve()

    def _rebuild_is_due(self) -> bool:
        return self._news >= min(self.tuning.rebuild_growth * len(self.memory), MOST_VISITS)

    def _rebuild(self, exploration: Exploration) -> Planner:
        self._planner = Planner(self.model, self.failures, exploration, self._planner, self._rng)
        self._news = 0
        return self._planner

    def _stream(self, purpose: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed % 2**64, purpose, number])


def _expected_reward(model: Model, step: Transition, rng: np.random.Generator) -> float:
    """The median reward of this step, given that it did not end the task."""
    sampled = model.outcomes(as_array(step.readings), step.action, rng)
    for outcomes in sampled, model.memory.outcomes:
        if len(rewards := outcomes[outcomes[:, ENDED] == 0, REWARD]):
            return float(np.sort(rewards)[len(rewards) // 2])
    return 0.0


def _best(q_values: Floats, allowed: list[int], rng: np.random.Generator) -> int:
    """Ties are broken at random."""
    shuffled = rng.permutation(allowed)
    return int(shuffled[q_values[shuffled].argmax()])


_STAND_IN = Description("stand-in", (Sensor("x", "continuous", 0, 1),), ("move",))


@functools.cache
def _compile() -> None:
    """Learn one step of a made-up robot, so that no real one waits for the compiler."""
    Forest(_STAND_IN, ForestSettings(), 0).observe(Transition((0.0,), 0, 0.0, (1.0,), False))
