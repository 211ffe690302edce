"""Model-predictive control on Gaussian processes, for robots that move smoothly.

    observe a step:
        score three rival models of motion on the forecasts that they made of it     dynamics.py
        remember it, with the few steps before it                                    memory.py
        if the latest steps are forecast better without the old ones, drop those     model.py
        do a share of the refitting that falls due as the data grow:
            a Gaussian process for each coordinate's change, and for the reward      gp.py
            a logistic regression for successes, and another for failures            endings.py

    choose an action:
        at first, and after a change, take the least tried for a few steps
        value a step at its reward, the stakes of its endings, and its novelty       objective.py
            novelty attracts, unless staying in the episode is all that pays
            novelty alone counts while nothing pays, or the robot is stuck
        from the present state, at each step of the horizon:                         compiled.py
            keep the last plan, and the futures that are best and least alike
            branch each on a few actions, and forecast it by the leading model,
                with later actions weakened if noise might bring a failure
        take the first action of the best future                                     planner.py

Sources:
    Gaussian processes and the subset of regressors: Rasmussen and Williams, Gaussian Processes for
        Machine Learning (2006), chapters 5 and 8.
    Learning a robot's changes of state with them: Deisenroth and Rasmussen, PILCO (2011).
    Planning in them at every step: Kamthe and Deisenroth, Data-Efficient Reinforcement Learning
        with Probabilistic Model Predictive Control (2018).
    Past readings and actions in place of a hidden state: Kocijan, Modelling and Control of Dynamic
        Systems Using Gaussian Process Models (2016).
    Keeping what is far from anything better: Brown, Szeliski and Winder, Multi-Image Matching Using
        Multi-Scale Oriented Patches (2005), as adaptive non-maximal suppression.
    Keeping strength in reserve: Richards and How, Robust Stable Model Predictive Control with
        Constraint Tightening (2006).
    Holding actions: Cagienard, Grieder, Kerrigan and Morari, Move Blocking Strategies in Receding
        Horizon Control (2007).
"""

import functools
from collections import deque
from collections.abc import Sequence
from typing import TypeVar, cast

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from controller.learners.base import Forecast, Learner, Map, Table, Transition
from controller.learners.smooth import compiled, tables
from controller.learners.smooth.arrays import Rows, singles
from controller.learners.smooth.compiled import Body, Hazard, Problem, Regression
from controller.learners.smooth.dynamics import Dynamics
from controller.learners.smooth.features import AngleFinder, Angles, Features
from controller.learners.smooth.gp import Function, GaussianProcess
from controller.learners.smooth.memory import Memory, step_from
from controller.learners.smooth.model import Model
from controller.learners.smooth.objective import Objective
from controller.learners.smooth.planner import Planner, Situation
from controller.learners.smooth.tuning import TUNING, Tuning
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards

MOST_SENSORS = 16
MOST_ACTIONS = 32

# Separate streams of random numbers.
_FITTING, _CHECKING, _OPENING, _PLANNING = range(4)

_Method = TypeVar("_Method")
_LIBRARIES = ThreadpoolController()


def _one_thread(method: _Method) -> _Method:
    """A sum that is split between threads rounds differently, and choices would drift apart."""
    return cast(_Method, _LIBRARIES.wrap(limits=1, user_api="blas")(method))


class SmoothSettings(Settings):
    discount: float = Field(0.99, gt=0, le=0.9999)


class Smooth(Learner):
    version = 8
    Settings = SmoothSettings

    def __init__(self, robot: Description, settings: SmoothSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        if robot is not _STAND_IN:
            _compile()
        self.memory = Memory(len(robot.sensors))
        self.angle_finder = AngleFinder(robot)
        self.model = Model(Features(robot, Angles()), self.memory)
        self.objective = Objective(settings.discount)
        self.planner = Planner()
        self.previous: Rows | None = None  # The last step of this episode.
        self.episode_steps = 0
        self.problems: dict[bool, Problem] = {}  # For exploring and not, until more is learned.
        self.checks: deque[tables.Check] = deque(maxlen=tables.CHECKS_KEPT)

    @classmethod
    def objection(cls, robot: Description, settings: SmoothSettings) -> str | None:
        if len(robot.sensors) > MOST_SENSORS:
            return f"takes at most {MOST_SENSORS} sensors, not {len(robot.sensors)}"
        if len(robot.actions) > MOST_ACTIONS and not robot.action_values:
            return f"takes at most {MOST_ACTIONS} unrelated actions, not {len(robot.actions)}"
        return None

    def choose(self, readings: Readings, step: int) -> int:
        return self._act(readings, exploring=True)

    def perform(self, readings: Readings, step: int) -> int:
        return self._act(readings, exploring=False)

    @_one_thread
    def forecast(self, readings: Readings, action: int) -> Forecast:
        """What an action would lead to, given the episode so far. It changes nothing."""
        x = self.model.imagine(step_from(readings, self.previous, action))
        reward = float(compiled.predict(self.model.reward, x)[0, 0])
        return Forecast(self.model.features.decode(x), reward)

    @_one_thread
    def observe(self, transition: Transition) -> None:
        if self.model.passes:
            self._check_forecast(transition)
        step = self._follow(transition, exploring=True)
        angles = self.angle_finder.observe(step["readings"][0, 1], step["readings"][0, 0])
        if angles != self.model.features.angles:
            self.model = Model(Features(self.robot, angles), self.memory)
        self.model.observe(step, np.random.default_rng(self._seed(_CHECKING)))
        self._learn(step)

    @_one_thread
    def observe_failure(self, readings: Readings, action: int) -> None:
        step = step_from(readings, self.previous, action)
        step["readings"][0, 0] = self.forecast(readings, action).readings
        step["ended"] = step["failed"] = True
        self.memory.add(step)
        self._learn(step)

    def follow(self, transition: Transition) -> None:
        self._follow(transition, exploring=False)

    def end_episode(self) -> None:
        self.previous, self.episode_steps = None, 0
        self.forget_plan()

    def end_rehearsal(self) -> None:
        self.memory.thin(TUNING.kept_of_rehearsal)
        self.model.start_afresh()
        self.problems = {}

    def forget_plan(self) -> None:
        self.planner = Planner()

    @_one_thread
    def safe_actions(self, readings: Readings) -> Sequence[int]:
        def risk(action: int) -> float:
            x = self.model.imagine(step_from(readings, self.previous, action))
            return float(compiled.chance_of(self.objective.failure, x)[0])

        return [action for action in range(len(self.robot.actions)) if risk(action) < 0.5]

    def explain(self) -> list[Table | Map]:
        if not self.checks:
            return []
        return [
            tables.accuracy(self.robot, list(self.checks)),
            tables.latest(self.robot, list(self.checks)),
            tables.findings(self.robot, self.model, self.objective.stance(self.model)),
        ]

    def state_classes(self) -> Sequence[type]:
        inputs = Memory, AngleFinder, Angles, Features, Body
        models = Model, Dynamics, GaussianProcess, Function, Regression, Hazard, tables.Check
        planning = Objective, RunningRewards, Problem, Planner, Situation
        return *inputs, *models, *planning, Tuning  # An edit to the tuning outdates a snapshot.

    @_one_thread
    def _act(self, readings: Readings, exploring: bool) -> int:
        if not self._can_plan(exploring):
            tries, rng = self.model.tries(), np.random.default_rng(self._seed(_OPENING))
            return int(rng.choice(np.flatnonzero(tries == tries.min())))
        return int(self.planner.plan(self._situation(readings, exploring))[0])

    def _can_plan(self, exploring: bool) -> bool:
        return self.model.passes > 0 and (self.model.knows_the_actions() or not exploring)

    def _check_forecast(self, transition: Transition) -> None:
        readings, action, reward, next_readings, _ = transition
        forecast = self.forecast(readings, action)
        before = *readings, (self.checks[-1].happened[-1] if self.checks else reward)
        expected, happened = (*forecast.readings, forecast.reward), (*next_readings, reward)
        self.checks.append(tables.Check(action, before, expected, happened))

    def _follow(self, transition: Transition, exploring: bool) -> Rows:
        if self._can_plan(exploring) and (self.episode_steps + 1) % TUNING.plan_life:
            self.planner.observe(self._situation(transition.readings, exploring), transition.action)
        else:
            self.forget_plan()
        self.episode_steps += 1
        step = self.previous = step_from(transition.readings, self.previous, transition.action)
        step["readings"][0, 0] = transition.next_readings
        step["reward"], step["ended"] = transition.reward, transition.terminated
        return step

    def _learn(self, step: Rows) -> None:
        passes = self.model.passes
        self.objective.observe(step, self.model)
        self.model.refit(np.random.default_rng(self._seed(_FITTING)))
        due = step["ended"][0] or not passes or self.model.passes > passes
        if due or self.objective.expected_success(self.model, step):
            self.objective.refit(self.model)
        self.problems = {}

    def _situation(self, readings: Readings, exploring: bool) -> Situation:
        if exploring not in self.problems:
            self.problems[exploring] = self.objective.problem(self.model, exploring)
        inputs, _ = self.model.features.encode(step_from(readings, self.previous))
        return Situation(self.problems[exploring], singles(inputs.T), self._seed(_PLANNING))

    def _seed(self, stream: int) -> tuple[int, ...]:
        return self.seed % 2**64, stream, self.memory.seen, self.episode_steps


_STAND_IN = Description("stand-in", (Sensor("x", "continuous", -9, 9),), ("left", "right"))


@functools.cache
def _compile() -> None:
    """Learn and plan for a made-up robot, so that no real one waits for the compiler."""
    learner = Smooth(_STAND_IN, SmoothSettings(), 0)
    for step in range(TUNING.opening):
        learner.observe(Transition((step,), step % 2, 0.0, (step + 1,), False))
    learner.choose((0,), 1)
    learner.forecast((0,), 0)
    learner.safe_actions((0,))
