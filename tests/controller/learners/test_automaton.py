import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from benchmarks import hidden_robots, hidden_tasks
from benchmarks.tables import TableRobot
from controller import resume, train
from controller.budget import Budget
from controller.learners.automaton import (
    Automaton,
    annealing,
    beam,
    hmm,
    models,
    pomdp,
    reckoner,
    register,
)
from controller.learners.automaton.history import History
from controller.learners.automaton.tuning import MOST_READINGS
from controller.learners.base import Transition
from controller.loop import drive, run_trial, teach
from controller.report.page import render_report
from controller.run_statistics import RunStatistics
from controller.runs import recall as recalling
from controller.runs.snapshots import FILE_NAME
from firmware_protocol.description import Description, Sensor
from firmware_protocol.settings import Settings
from tests.commands import export

DIAL = Description("dial", (Sensor("x", "discrete", 0, 99),), ("left", "right"))


def trained(rules, steps, learner=None):
    robot = TableRobot(rules, seed=0)
    learner = learner or Automaton(robot.description, Settings(), seed=0)
    return learner, run_trial(robot, learner, Budget(steps, episode_limit=200))


def performed(rules, learner, steps):
    stats = RunStatistics()
    learner.end_episode()
    budget = Budget(steps, episode_limit=steps)
    list(drive(TableRobot(rules, seed=1), learner, budget, stats, learning=False))
    return stats


def test_it_remembers_a_cue_along_a_corridor():
    learner, _ = trained(hidden_tasks.t_maze(4), 200)
    assert list(performed(hidden_tasks.t_maze(4), learner, 50).returns) == [4] * 10


def test_it_counts_what_only_the_rewards_reveal():
    learner, _ = trained(hidden_robots.pump(), 700)
    assert performed(hidden_robots.pump(), learner, 60).returns[0] == 10


def test_it_listens_until_it_is_sure():
    learner, _ = trained(hidden_tasks.tiger(), 500)
    learner.end_episode()
    learner.follow(Transition((2.0,), 2, -1.0, (0.0,), False))
    assert learner.perform((0.0,), 1) == 2
    for _ in range(3):
        learner.follow(Transition((0.0,), 2, math.nan, (0.0,), False))
    assert learner.perform((0.0,), 1) == 1


def test_a_turning_robot_learns_its_laws_and_keeps_its_map_as_steps_are_dropped(monkeypatch):
    monkeypatch.setattr(models, "MOST_STEPS", 300)
    learner, stats = trained(hidden_tasks.mouse(size=4), 400)
    assert learner.models.reckoner.laws == ((0, 1, 1, 0, 1, 1), (1, 1, 1, 1))
    assert len(learner.models.reckoner.path) == learner.history.length < 300
    assert set(performed(hidden_tasks.mouse(size=4), learner, 30).lengths) == {min(stats.lengths)}


@pytest.mark.parametrize("law", [(0, 0, 1), (0, 0, 0)])
def test_a_full_map_links_only_to_places_that_it_has(law, monkeypatch):
    monkeypatch.setattr(reckoner, "MOST_STATES", 12)
    history, rng = History(DIAL), np.random.default_rng(0)
    history.add(history.reset, (0.0,), 0.0)
    mapping = reckoner.Reckoner(history)
    for _ in range(30):
        history.add(int(rng.integers(2)), (float(rng.integers(50)),), 0.0)
        mapping.adopt((law,))
        hypotheses, maps, _ = mapping.beams[0]
        for size, places in zip(hypotheses["places"], maps, strict=True):
            assert places["successor"][:size].max(initial=-1) < size < 12
    assert hypotheses["places"].max() >= 9


def test_a_rehearsal_helps_a_like_robot_and_is_forgotten_by_another():
    learner, _ = trained(hidden_tasks.load(4), 120)
    learner.end_episode()
    learner.end_rehearsal()
    assert trained(hidden_tasks.load(4), 60, learner)[1].episodes >= 9
    assert learner.history.rehearsed
    learner.end_episode()
    trained(hidden_tasks.load(6), 300, learner)
    assert list(performed(hidden_tasks.load(6), learner, 20).lengths) == [10, 10]
    assert not learner.history.rehearsed


def test_a_full_history_drops_steps_and_keeps_the_route(monkeypatch):
    monkeypatch.setattr(models, "MOST_STEPS", 100)
    learner, stats = trained(hidden_tasks.load(), 250)
    assert learner.history.length <= 100
    assert min(stats.lengths[-5:]) == 8
    assert list(performed(hidden_tasks.load(), learner, 16).lengths) == [8, 8]


@pytest.mark.parametrize(
    ("rewards", "grades"),
    [
        (lambda rng: rng.choice([-1, -0.1, 0, 1]), 4),
        (lambda rng: rng.normal(rng.integers(2), 0.05), 2),
        (lambda rng: rng.normal(rng.choice([0, 1, 50], p=[0.45, 0.45, 0.1]), 0.05), 3),
        (lambda rng: rng.normal(rng.random() < 0.02, 0.15), 2),
        (lambda rng: rng.normal(rng.choice([-1, 0, 1], p=[0.1, 0.8, 0.1]), 0.6), 3),
    ],
)
def test_rewards_are_graded_by_their_modes(rewards, grades):
    history, rng = History(DIAL), np.random.default_rng(0)
    for _ in range(300):
        history.add(0, (0.0,), float(rewards(rng)))
    assert history.grades == grades


def test_a_reading_past_the_limit_is_taken_for_the_nearest():
    history = History(replace(DIAL, sensors=(*DIAL.sensors, Sensor("y", "discrete", 0, 99))))
    for number in [*range(MOST_READINGS), MOST_READINGS + 999]:
        history.add(0, divmod(float(number), 100), 0.0)
    assert history.steps["reading"][-1] == history.steps["reading"][-2]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"actions": tuple("abcdefghijklmnopq")}, "at most 16 actions"),
        ({"sensors": (Sensor("x", "discrete", 0, 256),)}, "256 values of the sensor 'x'"),
        ({"sensors": (Sensor("x", "continuous", 0, 1),)}, "needs discrete sensors"),
    ],
)
def test_it_refuses_a_robot_past_its_limits(change, complaint):
    assert complaint in Automaton.objection(replace(DIAL, **change), Settings())


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("rules", [hidden_robots.drill(), hidden_tasks.mouse(size=4)])
def test_a_resume_is_exact_and_compiles_nothing(rules, mocker):
    def compiled():
        modules = annealing, beam, hmm, pomdp, register
        functions = [each for module in modules for each in vars(module).values()]
        return [len(each.signatures) for each in functions if isinstance(each, Dispatcher)]

    def robot():
        return TableRobot(rules, seed=0)

    Automaton(DIAL, Settings(), seed=0)
    before = compiled()
    train(driver=robot(), learner="automaton", max_steps=200, out="whole")
    train(driver=robot(), learner="automaton", max_steps=30, out="parts")
    Path("parts", FILE_NAME).unlink()
    resume("parts", driver=robot(), max_steps=130)
    replayed = mocker.patch.object(recalling, "teach", wraps=teach)
    resume("parts", driver=robot(), max_steps=200)
    assert not replayed.called
    assert export("parts") == export("whole")
    assert compiled() == before


@pytest.mark.usefixtures("here")
def test_the_report_draws_the_automaton():
    robot = TableRobot(hidden_tasks.load()._replace(actions="<left> right"), seed=0)
    train(driver=robot, learner="automaton", max_steps=120, out="run")
    page = render_report(["run"])
    assert "The automaton that it found: 8 states" in page
    assert "&lt;left&gt; +1</text>" in page
