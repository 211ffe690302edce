"""Infer the hidden states behind discrete readings and rewards, and plan over beliefs.

    for each step:
        add the action, the reading and the reward's grade to the history            history.py
        fit a nearly deterministic state machine: give each step a state, and        machine.py
            forget a stretch and explain it afresh, or split a state                 annealing.py
        if some loops of actions always close, keep a map by dead reckoning          reckoner.py
        now and then, look for a counter, phase or latch that explains the rest      register.py
        fit a hidden Markov model too, for robots that are largely chance            hmm.py
        whichever has forecast best acts                                             models.py
    to choose:
        give each move a chance, falling with its tries, of winning a prize          optimism.py
        iterate values, then search the likeliest beliefs ahead                      pomdp.py
        but in bursts, act at random, tour, or retrace the way to a reward           bursts.py

Dean et al., "Inferring finite automata with stochastic output functions and an application to map
learning", 1995, for the machine. Schrimpf et al., "Record breaking optimization results using the
ruin and recreate principle", 2000, for its search. Toro Icarte et al., "Learning reward machines
for partially observable reinforcement learning", 2019, for memory as rules on events. Chrisman,
"Reinforcement learning with perceptual aliasing", 1992, and Stolcke and Omohundro, "Hidden Markov
model induction by Bayesian model merging", 1992, for splitting and merging the HMM's states.
"""

import functools
from collections.abc import Sequence

import numpy as np

from controller.learners.automaton import optimism
from controller.learners.automaton.beam import Beam, Prior
from controller.learners.automaton.bursts import Bursts
from controller.learners.automaton.cascade import Cascade
from controller.learners.automaton.history import ENDINGS, FIRST, START, Floats, History
from controller.learners.automaton.hmm import Counts, Hmm
from controller.learners.automaton.machine import Machine
from controller.learners.automaton.models import Models
from controller.learners.automaton.picture import graph_of
from controller.learners.automaton.pomdp import Pomdp
from controller.learners.automaton.progress import Progress
from controller.learners.automaton.reckoner import Reckoner
from controller.learners.automaton.register import Register, events_of, search
from controller.learners.automaton.tuning import MOST_ACTIONS, MOST_READINGS, MOST_SENSORS, TUNING
from controller.learners.base import Forecast, Graph, Learner, Transition, needs_discrete_sensors
from controller.learners.failures import FAILURE_CLASSES, Failures
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards


class Automaton(Learner):
    version = 5

    def __init__(self, robot: Description, settings: Settings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        if robot is not _MADE_UP:
            _compile()
        self.rng = CounterRng(seed, "automaton")
        self.history = History(robot)
        self.models = Models(self.history, self.rng.outer_key)
        self.bursts = Bursts(self.models, seed)
        self.failures = Failures(robot)
        self.belief: Floats | None = None  # None before an episode's first step.

        self.rehearsed_surprise = self.contradiction = 0.0  # In nats.

    @classmethod
    def objection(cls, robot: Description, settings: Settings) -> str | None:
        widest = max(robot.sensors, key=lambda sensor: sensor.high - sensor.low)
        limits = (
            (len(robot.actions), MOST_ACTIONS, "actions"),
            (len(robot.sensors), MOST_SENSORS, "sensors"),
            (widest.high - widest.low + 1, MOST_READINGS, f"values of the sensor {widest.name!r}"),
        )
        excesses = (
            f"takes at most {most} {what}, and this robot has {count:,.0f}"
            for count, most, what in limits
            if count > most
        )
        return needs_discrete_sensors(robot) or next(excesses, None)

    @property
    def pomdp(self) -> Pomdp:
        return self.models.acting.pomdp

    @property
    def stuck(self) -> bool:
        """Whether the steps of late, whoever chose them, have earned no more than the first did."""
        return self.bursts.progress.stuck

    def choose(self, readings: Readings, step: int) -> int:
        belief = self.belief_at(readings)
        allowed = self.failures.allowed(self.first_visit(belief))
        if self.belief is not None:
            path, has_won = self.models.acting.path, bool(self.bursts.progress.waits)
            for action in (
                self.bursts.action(step),
                optimism.push(self.pomdp, self.history, path, has_won),
            ):
                if action is not None and action in allowed:
                    return action
        doubts = np.random.default_rng([self.rng.inner_key, step // TUNING.doubt_period])
        q = self.pomdp.action_values(belief, *self.stakes(doubts))[allowed]
        best = np.flatnonzero(np.isclose(q, q.max(), rtol=1e-7, atol=0))
        return allowed[int(best[int(self.rng.at(step) * len(best))])]

    def perform(self, readings: Readings, step: int) -> int:
        q = self.pomdp.action_values(self.belief_at(readings), *self.stakes(None))
        return max(self.safe_actions(readings), key=lambda action: q[action])

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(self.first_visit(self.belief_at(readings)), performing=True)

    def forecast(self, readings: Readings, action: int) -> Forecast | None:
        belief = self.belief_at(readings)
        chances = self.pomdp.reading_chances(belief, action)[ENDINGS:]
        if chances.sum() < 0.5:
            return None
        likeliest = self.history.values[ENDINGS + chances.argmax()]
        return Forecast(tuple(likeliest.tolist()), float(belief @ self.pomdp.rewards[:, action]))

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        after, belief = None if terminated else next_readings, self.begin(readings)
        self.failures.add_success(self.first_visit(belief), action)
        novel = bool(belief @ self.pomdp.tries[:, action] < 1.5)
        surprise = self.models.score(self.history.encode(action, after, reward))
        if self.history.rehearsed and not novel:
            self.check_rehearsal(surprise)
        self.models.learn(action, after, reward, self.bursts.progress.lost)
        self.bursts.observe(action, reward, terminated)
        self.belief = self.models.acting.belief

    def observe_failure(self, readings: Readings, action: int) -> None:
        self.failures.add_failure(self.first_visit(self.begin(readings)), action)

    def follow(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        step = self.history.encode(action, None if terminated else next_readings, reward)
        self.belief = self.pomdp.track(self.belief_at(readings), step)[0]

    def end_episode(self) -> None:
        self.belief = None

    def forget_plan(self) -> None:
        self.bursts.cancel()

    def end_rehearsal(self) -> None:
        self.history.rehearsed, self.contradiction = self.history.length, 0.0
        self.rehearsed_surprise = self.models.usual_surprise

    def explain(self) -> list[Graph]:
        policy = self.pomdp.state_values(*self.stakes(None)).argmax(axis=1)
        return [graph_of(self.pomdp, self.history, self.robot.actions, policy)]

    def state_classes(self) -> Sequence[type]:
        models = Beam, Cascade, Counts, Hmm, Machine, Models, Pomdp, Prior, Reckoner, Register
        return *models, Bursts, History, Progress, CounterRng, RunningRewards, *FAILURE_CLASSES

    def begin(self, readings: Readings) -> Floats:
        """The belief, once the history has the start of this episode."""
        if self.belief is None:
            self.models.learn(self.history.reset, readings, 0.0, lost=False)
            self.belief = self.models.acting.belief
        return self.belief

    def belief_at(self, readings: Readings) -> Floats:
        if self.belief is not None:
            return self.belief
        start = self.history.encode(self.history.reset, readings, 0.0)
        return self.pomdp.track(self.pomdp.sure_of(START), start)[0]

    def first_visit(self, belief: Floats) -> int:
        """A name for the likeliest state that lasts when the states are renumbered."""
        path = self.models.acting.path
        return int((path == belief.argmax()).argmax()) if len(path) else 0

    def stakes(self, doubts: np.random.Generator | None) -> tuple[Floats, Floats]:
        """Each move's reward and discount, for a plan that explores or, with no doubts, performs.

        A move has some chance of winning the prize in the first, and of the worst in the second.
        """
        pomdp, horizon = self.pomdp, 1 / (1 - TUNING.discount)
        running, endings = self.bursts.progress.running, self.bursts.progress.endings
        worst = horizon * min(running.low, 0) + min(endings.low, 0)
        rate = max(self.bursts.progress.planned_rate, 0) * (not endings.positive)
        earnings = horizon * (rate + TUNING.ambition * (running.high - rate))
        prize = max(earnings, endings.high, 0) or -worst / 3 or 1.0
        if doubts:
            chances, outcome = optimism.prize_chances(pomdp, doubts), prize
        else:
            chances, outcome = (pomdp.unknown * (pomdp.tries < 0.5))[:, :-1], worst
        rewards = (1 - chances) * pomdp.rewards[:, :-1] + chances * outcome
        discounts = TUNING.discount * (1 - chances)
        for visit, action in self.failures.barred_moves(performing=not doubts):
            state = self.models.acting.path[visit : visit + 1]
            rewards[state, action], discounts[state, action] = worst - prize, 0
        rewards[:FIRST] = 0
        return rewards, discounts

    def check_rehearsal(self, surprise: float) -> None:
        """Forget the other run's steps once this robot has contradicted them (Page's CUSUM)."""
        excess = surprise - 1.5 * self.rehearsed_surprise - 0.1
        self.contradiction = max(0.0, self.contradiction + excess)
        if self.contradiction > TUNING.contradiction:
            self.models.forget(slice(0, self.history.rehearsed))
            self.bursts = Bursts(self.models, self.seed)


_MADE_UP = Description("made up", (Sensor("x", "discrete", 0, 1),), ("a", "b"))


@functools.cache
def _compile() -> None:
    """Use each compiled function once, so that no real robot waits for the compiler."""
    learner = Automaton(_MADE_UP, Settings(), 0)
    for step in range(10):
        learner.observe(Transition((0.0,), step % 2, step % 3, (step // 7,), False))
    events = events_of(learner.history, learner.models.machine.path)
    search(events, None, learner.models.rng, rewards_only=False, price=1.0)
    reckoner = Reckoner(learner.history)
    reckoner.adopt(((0, 0, 0),))
    Cascade(learner.history, reckoner)
    states = len(learner.pomdp.shares)
    learner.pomdp.action_values(np.full(states, 1 / states), *learner.stakes(None))
