"""Each paper's rules, against values worked out by hand."""

import itertools
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller import compare
from controller.budget import Budget
from controller.learners.base import Transition
from controller.learners.dsg import Dsg, DsgSettings
from controller.learners.features import Lattice
from controller.learners.q import Q, QSettings
from controller.learners.shortest_path import ShortestPath
from controller.learners.shortest_path.memory import GOAL
from controller.learners.shortest_path.percepts import Perception
from controller.learners.uniform import Uniform
from controller.loop import run_trial, teach
from controller.steps import Step
from drivers.contract import Outcome
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Sensor
from sim.chain import ChainSettings

ROBOT = Description("rig", (Sensor("place", "discrete", 0, 3),), ("a", "b"))
A, B, C, D = (0.0,), (1.0,), (2.0,), (3.0,)


@given(st.tuples(*[st.integers(0, 16).map(lambda sixteenths: sixteenths / 16)] * 3))
def test_the_lattice_fires_the_six_nearest_units_with_ties_to_the_lowest(point):
    sensors = tuple(Sensor(name, "continuous", 0, 2) for name in "xyz")
    lattice = Lattice(Description("rig", sensors, ("a",)), side=3, active_units=6)
    lattice.encode(tuple(2 * coordinate for coordinate in point))
    units = np.array(list(itertools.product((0, 0.5, 1), repeat=3)))
    assert lattice.indices == np.argsort(((units - point) ** 2).sum(1), kind="stable")[:6].tolist()


def test_dsg_adds_the_discounted_gradients_of_every_action():
    dsg = Dsg(ROBOT, DsgSettings(), seed=0)
    dsg.observe(Transition(A, 0, 0.0, B, False))
    assert not any(dsg.weights)
    dsg.observe(Transition(B, 1, 1.0, C, True))
    assert dsg.weights == pytest.approx([0.175, -0.25, 0, 0, -0.175, 0.25, 0, 0])


@pytest.mark.parametrize("scale", [0.01, 100])
def test_dsg_learns_alike_at_any_scale_of_reward(scale):
    class Scaled(SimulatorDriver):
        def step(self, action):
            outcome = super().step(action)
            return outcome._replace(reward=scale * outcome.reward)

    chain = ChainSettings()
    plain, scaled = (
        run_trial(driver(chain), Dsg(chain.describe(), DsgSettings(), 0), Budget(9999, 60)).lengths
        for driver in (SimulatorDriver, Scaled)
    )
    assert plain == scaled
    assert fmean(plain[-20:]) < 30


def test_q_bootstraps_through_a_truncation_but_not_through_an_ending():
    q = Q(ROBOT, QSettings(), seed=0)
    teach(q, Step(1, 1, C, 0, Outcome(D, 1.0, terminated=True)))
    teach(q, Step(2, 2, A, 0, Outcome(C, 0.0, terminated=False, truncated=True)))
    teach(q, Step(3, 3, B, 0, Outcome(C, 0.0, terminated=True)))
    teach(q, Step(4, 4, C, 0, None))
    assert [q.evaluate(state) for state in (A, B, C)] == [0.5 * 0.9 * 0.5, 0, 0.5]


def walk(learner, *places, goal=True):
    for before, after in itertools.pairwise(places):
        ended = goal and after is places[-1]
        learner.observe(Transition(before, int(after < before), float(ended), after, ended))
    learner.end_episode()


def test_reasoning_strengthens_the_shortest_path_and_fades_the_detour():
    learner = ShortestPath(ROBOT, ShortestPath.Settings(), seed=0)
    walk(learner, A, B, C, B, D)
    assert learner.ltm[(B,), 0, GOAL] == 1
    assert learner.ltm[(A,), 0, (B,)] == pytest.approx(0.9 / 4**0.9 + 0.5)
    assert learner.ltm[(C,), 1, (B,)] == pytest.approx(0.9 / 2**0.9 * 0.95)
    walk(learner, A, D)
    assert learner.route == [((A,), 0, GOAL)]
    assert learner.ltm[(C,), 1, (B,)] == pytest.approx(0.9 / 2**0.9 * 0.95**2)


def test_a_truncated_episode_leaves_long_term_memory_alone():
    learner = ShortestPath(ROBOT, ShortestPath.Settings(), seed=0)
    walk(learner, A, B, C, goal=False)
    walk(learner, C, D)
    assert list(learner.ltm.entries) == [(C,)]


def test_a_sequence_becomes_a_percept_as_soon_as_it_passes_the_threshold():
    perception = Perception(length=3, threshold=2)
    percepts = [perception.advance(A, 0, A, learning=True) for _ in range(7)]
    assert percepts == [(A,)] * 2 + [(A, 0, A)] * 3 + [(A, 0, A, 0, A)] * 2


@pytest.mark.parametrize("kind", [Dsg, Q, Uniform])
def test_a_subclass_has_the_robot_its_settings_and_its_seed(kind):
    learner = kind(ROBOT, kind.Settings(), seed=7)
    assert (learner.robot, learner.settings, learner.seed) == (ROBOT, kind.Settings(), 7)


@pytest.mark.parametrize("task", ["ball-beam", "gym:CartPole-v1"])
def test_dsg_learns_where_every_step_pays(task):
    results = compare(
        task, ["dsg", "random"], seeds=3, episodes=100, settings=["episode_limit=200"]
    )
    dsg, random = (
        fmean(fmean(run.stats.returns[-20:]) for run in result.runs) for result in results.values()
    )
    assert dsg > 1.4 * random


@pytest.mark.parametrize(("step", "goal"), [(-1.0, -1.0), (0.5, 20.0)])
def test_dsg_learns_where_every_step_costs_or_pays_on_the_way_to_a_goal(step, goal):
    class Repriced(SimulatorDriver):
        def step(self, action):
            outcome = super().step(action)
            return outcome._replace(reward=goal if outcome.terminated else step)

    chain = ChainSettings()
    stats = run_trial(Repriced(chain), Dsg(chain.describe(), DsgSettings(), 0), Budget(6000))
    assert fmean(stats.lengths[-20:]) < 30


def test_linear_q_unlearns_a_useless_move_for_one_performance_only():
    robot = Description("rig", (Sensor("x", "continuous", 0, 1),), ("a", "b"))
    q = Q(robot, QSettings(epsilon=0), seed=0)
    for action, reward in enumerate([1.0, 0.8]):
        q.observe(Transition(A, action, reward, B, True))
    q.observe(Transition(B, 0, 0.0, B, False))
    assert q.perform(A, 1) == 0
    for _ in range(30):
        q.follow(Transition(A, 0, 0.0, A, False))
    assert q.perform(A, 1) == 1
    q.end_episode()
    assert q.perform(A, 1) == 0
