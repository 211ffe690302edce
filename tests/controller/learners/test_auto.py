import math
import random
from pathlib import Path

import pytest

from benchmarks import hidden_robots
from benchmarks.tables import Rules, TableRobot, sure
from controller import Journal, compare, load_policy, play, resume, train
from controller.budget import Budget
from controller.config import load_config
from controller.experiments.tables import comparison_rows
from controller.learners.auto.evidence import Evidence
from controller.learners.auto.tuning import TUNING
from controller.learners.base import Forecast, Transition
from controller.learners.catalogue import choose_learner
from controller.loop import drive, run_trial, teach
from controller.report.page import render_report
from controller.robots import open_simulator
from controller.run_statistics import RunStatistics
from controller.runs import recall as recalling
from controller.runs.snapshots import FILE_NAME
from controller.steps import Step
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput
from tests.commands import export, tolman

pytestmark = pytest.mark.usefixtures("here")

NO_GRID = "robot.moves_on_grid=false"
SAID_HIDDEN, SAID_WHOLE = "robot.senses_state=false", "robot.senses_state=true"


def trained(task, steps, *settings):
    config = load_config(task, settings)
    with open_simulator(config) as driver:
        learner = choose_learner(config, driver.description).build(config.seed)
        return learner, run_trial(driver, learner, Budget(steps))


@pytest.mark.parametrize(
    ("task", "steps", "settings", "winner"),
    [
        ("ball-beam", 80, [SAID_WHOLE], "smooth"),
        ("gripper", 60, [SAID_HIDDEN], "forest"),
        ("crawler", 150, [], "model"),
        ("line", 150, ["world.analog=false"], "forest"),
        ("line", 150, ["world.analog=false", SAID_WHOLE], "forest"),
        ("gym:CliffWalking-v1", 150, [SAID_HIDDEN], "model"),
        ("m-maze", 150, [NO_GRID, SAID_WHOLE], "automaton"),
    ],
)
def test_the_evidence_decides_whatever_the_flag_says(task, steps, settings, winner):
    assert trained(task, steps, *settings)[0].turn.learner == winner


@pytest.mark.parametrize(
    ("task", "steps", "settings", "alone"),
    [
        ("gym:FrozenLake-v1", 300, ["seed=1009"], "model"),
        ("m-maze", 150, [NO_GRID], "automaton"),
    ],
)
def test_watching_learners_change_no_choice(task, steps, settings, alone):
    _, together = trained(task, steps, *settings)
    assert together.lengths == trained(task, steps, *settings, f"learner={alone}")[1].lengths
    assert together.episodes > 1


def test_automaton_takes_back_a_run_in_which_nothing_is_earned():
    robot = TableRobot(hidden_robots.courier(), seed=0)
    learner = choose_learner(load_config(None), robot.description).build(0)
    actors = [learner.turn.learner for _ in drive(robot, learner, Budget(450), RunStatistics())]
    assert actors[0] == actors[-1] == "automaton" != actors[100]

    # Pooled runs look the same, if each was too short to earn anything.
    learner.end_rehearsal()
    actors = [learner.turn.learner for _ in drive(robot, learner, Budget(20), RunStatistics())]
    assert "automaton" not in actors


def test_model_takes_a_small_robot_whose_moves_always_do_the_same():
    def move(cell, action):
        return [(1, min(max(cell + 2 * action - 1, 0), 3), float(cell == 2 and action))]

    robot = TableRobot(Rules("back on", [4], [0], move, sure), seed=0, senses_state=False)
    learner = choose_learner(load_config(None), robot.description).build(0)
    run_trial(robot, learner, Budget(120))
    assert run_trial(robot, learner, Budget(40)).current_return >= 19
    assert learner.turn.learner == "model"


def test_a_learner_that_has_clearly_lost_is_dropped():
    learner, _ = trained("gripper", TUNING.fewest_steps)
    assert list(learner.learners) == ["forest"]
    assert "Dropped after" in learner.explain()[0].rows[1][1]


def evidence_of(miss):
    """Of a learner that misses by so much, against one that always misses by a tenth."""
    evidence = Evidence(Description("dial", (Sensor("x", "continuous", 0, 1),), ("turn",)))
    draws = random.Random(0)
    for step in range(100):
        x = draws.random()
        forecasts = {"a": Forecast((x + miss(step),), 0.0), "b": Forecast((x + 0.1,), 0.0)}
        evidence.add(Transition((0.0,), 0, 0.0, (x,), False), forecasts)
    assert evidence.lead("a", "b") == -evidence.lead("b", "a")
    return evidence.lead("a", "b")


def test_a_lead_takes_steady_gains_and_survives_a_wild_forecast():
    assert evidence_of(lambda step: 0.1) == 0
    assert evidence_of(lambda step: 0.0 if step == 50 else 0.1) < 1
    assert evidence_of(lambda step: math.nan if step == 50 else 0.05) > TUNING.lead_to_drop


def lead_of_forest(stride, decoys, smooth_miss):
    """A dial drifts at random, and `forest` expects it to stay. The decoys read only noise."""
    sensors = tuple(Sensor(f"x{n}", "continuous", 0, 1) for n in range(1 + decoys))
    evidence, draws = Evidence(Description("dial", sensors, ("turn",))), random.Random(0)
    x, others = 0.5, (0.5,) * decoys
    for _ in range(100):
        before = x, *others
        x = min(max(x + draws.uniform(-stride, stride), 0), 1)
        others = tuple(draws.random() for _ in others)
        guesses = {"forest": before[0], "smooth": x + smooth_miss * (before[0] - x)}
        forecasts = {name: Forecast((each, *before[1:]), 0.0) for name, each in guesses.items()}
        evidence.add(Transition(before, 0, 0.0, (x, *others), False), forecasts)
    return evidence.lead("forest", "smooth")


def test_noise_favours_forest_only_where_readings_jump():
    assert lead_of_forest(0.4, decoys=0, smooth_miss=1) > TUNING.lead_to_drop
    assert 0 <= lead_of_forest(0.02, decoys=0, smooth_miss=1) < 1


def test_useless_sensors_do_not_drown_a_better_forecast():
    assert lead_of_forest(0.05, decoys=15, smooth_miss=0.3) < -TUNING.lead_to_drop


def test_failed_and_unknown_steps_reach_every_candidate_and_are_not_scored():
    learner, _ = trained("gripper", 12)
    readings, scored = SimulatorDriver(load_config("gripper").world).reset(), learner.evidence.steps
    for failed in (False, True, True, True):
        teach(learner, Step(13, 1, readings, 0, None, failed))
    assert learner.evidence.steps == scored
    assert 0 not in learner.learners["forest"].safe_actions(readings)
    assert learner.learners["smooth"].memory.rows["failed"].sum() == 3


@pytest.mark.parametrize(
    ("task", "settings", "stops"),
    [("gripper", [], (15, 45, 60)), ("m-maze", [NO_GRID], (9, 100, 130))],
)
def test_a_resume_is_exact_with_a_snapshot_and_without(task, settings, stops, mocker):
    train(task, settings=settings, max_steps=stops[-1], out="whole")
    train(task, settings=settings, max_steps=stops[0], out="parts")
    Path("parts", FILE_NAME).unlink()
    resume("parts", max_steps=stops[1])
    replayed = mocker.patch.object(recalling, "teach", wraps=teach)
    resume("parts", max_steps=stops[2])
    assert not replayed.called
    assert export("parts") == export("whole")


def test_a_run_says_which_learner_acts_and_why():
    out = tolman("train", "gripper", "--max-steps", 50, "--out", "run").out
    assert "Learner: smooth, because the robot has continuous sensors" in out
    assert "forest, because its forecasts of" in out
    assert "forest on gripper:" in out
    page = render_report(["run"])
    assert "<h1>forest on gripper</h1>" in page
    assert "Why forest acts" in page

    assert play("run", episodes=1, episode_limit=5).steps == 5
    assert load_policy("run").act([0.5, 0.5, 0.0]) in range(4)
    warm = train("gripper", from_run="run", max_steps=1)
    assert (warm.config.learner.name, warm.learner) == ("auto", "forest")


def test_a_comparison_has_one_row_that_names_the_last_to_act():
    results = compare("gripper", seeds=1, max_steps=50, sweep={"learner.optimism": [0.1]})
    (result,) = results.values()
    assert result.as_json()["learners"] == [result.learner] == ["forest"]
    assert comparison_rows([result])[1][0] == "auto learner.optimism=0.1 (forest)"


def test_a_setting_reaches_every_candidate_that_has_it():
    settings = ["learner.discount=0.9", "learner.optimism=0.5"]
    run = train("crawler", settings=settings, max_steps=1)
    with Journal(run.folder) as journal:
        learners = recalling.recall(journal).learners
    assert learners["model"].settings.discount == learners["forest"].settings.discount == 0.9
    assert learners["forest"].settings.optimism == 0.5


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("learner.discont=0.9", "Did you mean 'discount'"),
        ("learner.optimism=-1", "greater than"),
        ("learner.eta=0.5", "try --learner shortest-path"),
    ],
)
def test_a_bad_setting_is_refused_before_any_step(setting, complaint):
    with pytest.raises(BadInput, match=complaint):
        train("gripper", settings=[setting])
