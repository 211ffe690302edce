"""Each kind of task gets its own figures, in every place that shows one."""

import csv
import json
import math
import random
from pathlib import Path

import pytest

from controller import Learner, compare, play, resume, train
from controller.cli.summary import summarise, summarise_play
from controller.figures import Figures
from controller.report.plots import learning_panels
from controller.run_statistics import RunStatistics
from controller.steps import Step
from drivers.contract import Outcome, StepLost
from drivers.simulator import SimulatorDriver
from firmware_protocol.errors import RunFailed
from firmware_protocol.task import TaskKind
from tests.chips import world
from tests.commands import tolman
from tests.rails import RIGHT, Ledge, Rail, Treadmill, jam

pytestmark = pytest.mark.usefixtures("here")


class Rightwards(Learner):
    def choose(self, readings, step):
        return RIGHT

    def observe(self, transition):
        return


def monitor(folder):
    header, *lines = Path(folder, "monitor.csv").read_text().splitlines()
    rows = [(float(row["r"]), int(row["l"])) for row in csv.DictReader(lines)]
    return json.loads(header.removeprefix("#")), rows


def stats_of(rewards, endings=()):
    stats = RunStatistics()
    for number, reward in enumerate(rewards, 1):
        stats.add(Step(number, 1, (0.0,), 0, Outcome((0.0,), reward, number in endings)))
    return stats


@pytest.mark.parametrize(
    ("rewards", "endings", "kind"),
    [
        ([0, 0, 1], {3}, "goal"),
        ([-1, -1, -1], {3}, "goal"),
        ([0, 0, 0], {3}, "goal"),
        ([-1, -1, -1], (), "goal"),
        ([-1, -10, -1], (), "goal"),
        ([-1, -1, -100], {3}, "goal"),
        ([0.1, 0.2, 10], {3}, "goal"),
        ([1, 1, 1], {3}, "avoid"),
        ([1, 0.3, -5], {3}, "avoid"),
        ([0, 0, -1], {3}, "avoid"),
        ([1, 1, 1], (), "avoid"),
        ([0, 3, 0, -3], (), "earn"),
        ([-9, -4, -1], (), "earn"),
    ],
)
def test_the_rewards_show_what_a_task_wants(rewards, endings, kind):
    assert stats_of(rewards, endings).shown_kind() == kind


def test_episodes_that_a_fault_cut_off_are_counted_and_not_averaged(capsys):
    run = train(driver=Rail({2: jam, 9: jam}), learner=Rightwards, episodes=6)
    assert run.episode_lengths == [2, 5, 2, 5, 5, 5]
    assert (run.late_length, run.figures.cut_off) == (5, 2)
    summarise(run)
    assert "2 episodes cut off" in capsys.readouterr().out


def test_a_comparison_does_not_flatter_a_learner_whose_episodes_hit_the_limit():
    settings = {"episode_limit": 5}
    [result] = compare("h-maze", ["random"], seeds=2, episodes=4, settings=settings).values()
    assert (result.late_length, result.cut_off) == (None, [4, 4])
    assert result.late_success_rate.value == 0


def test_an_optimum_is_given_only_for_a_robot_that_fits_it():
    small = SimulatorDriver(world("m-maze", layout="'#S.G#'"))
    run = train("m-maze", driver=small, learner="mapper", episodes=20)
    assert (run.late_length, run.optimum, run.wasted_steps) == (2, None, None)
    run = train("m-maze", driver=SimulatorDriver(world("m-maze")), learner="mapper", episodes=20)
    assert (run.optimum, run.wasted_steps) == (8, run.steps - 160)


def test_a_run_in_which_every_step_is_lost_fails_with_the_cause():
    class Deaf(Rail):
        def step(self, action):
            raise StepLost("The step was lost: the cable is out.")

    with pytest.raises(RunFailed, match=r"Not one of 3 steps .* the cable is out"):
        train(driver=Deaf(), learner="random", episodes=3)


def test_a_fall_is_a_failure_in_training_and_in_play(capsys):
    run = train(driver=Ledge(), learner=Rightwards, episodes=3)
    summarise(run)
    summarise_play(play(run.folder, driver=Ledge(), episodes=2))
    said = capsys.readouterr().out
    assert "It failed 3 times" in said
    assert "2 of 2 episodes ended in failure" in said
    assert "goal" not in said


def test_a_robot_that_stops_falling_stops_training_and_gets_the_credit():
    class Cautious(Rightwards):
        def choose(self, readings, step):
            return int(step <= 10)

    run = train(driver=Ledge(), learner=Cautious)
    assert (run.steps, run.figures.steps_since_failure) == (3000, 2990)
    assert [length for _, length in monitor(run.folder)[1]] == [5, 5, 2990]
    assert run.late_reward_rate == 1
    assert train(driver=Ledge(), learner=Cautious, episodes=50).steps == 3010


def test_a_time_limit_does_not_lift_the_budget_of_a_task_that_never_ends():
    assert train("gym:Pendulum-v1", learner="random").steps == 3000
    assert train("gym:Pendulum-v1", learner="random", episodes=16).steps == 3200
    limit = {"episode_limit": 500}
    assert train(driver=Treadmill(), learner=Rightwards, settings=limit).steps == 3000


def test_a_task_that_never_ends_gets_a_budget_a_rate_and_a_curve(capsys):
    class Slow(Rightwards):
        def choose(self, readings, step):
            return int(step > 400)

    run = train(driver=Treadmill(), learner=Slow)
    assert (run.kind, run.steps, run.late_reward_rate) == ("earn", 3000, 1)
    header, rows = monitor(run.folder)
    assert header["steps_a_row"] == 100
    assert rows == [(0, 100)] * 4 + [(98, 100)] + [(100, 100)] * 25
    summarise(run)
    summarise_play(play(run.folder, driver=Treadmill()))
    said = capsys.readouterr().out
    assert "It earned 1 a step late in the run" in said
    assert "levelled off at about step 400" in said
    assert "No episode" not in said
    assert tolman("report", run.folder).status == 0
    assert "Late reward a step" in (run.folder / "report.html").read_text(encoding="utf-8")

    assert resume(run.folder, driver=Treadmill(), max_steps=3200).steps == 3200
    assert monitor(run.folder)[1][:30] == rows


def test_a_robot_that_never_failed_gets_no_curve_of_failures():
    class Still(Rightwards):
        def choose(self, readings, step):
            return 0

    steady, falling = (
        train(driver=Ledge(), learner=learner, max_steps=200) for learner in (Still, Rightwards)
    )
    assert [panel.title for panel in learning_panels({"": [steady]})] == ["Reward a step"]
    assert learning_panels({"": [falling]})[0].title == "Steps before failing"


def test_the_monitor_turns_to_episodes_once_one_ends():
    class Late(Rightwards):
        def choose(self, readings, step):
            return int(step > 250)

    run = train(driver=Ledge(), learner=Late, episodes=2)
    header, rows = monitor(run.folder)
    assert ([length for _, length in rows], "steps_a_row" in header) == ([255, 5], False)


def test_a_long_search_for_a_goal_is_not_taken_for_a_task_that_never_ends():
    class Patient(Rightwards):
        def choose(self, readings, step):
            return int(step > 4000)

    assert train(driver=Rail(), learner=Patient, episodes=1).episode_lengths == [4005]


@pytest.mark.parametrize(
    ("rate", "levelled"),
    [
        (lambda step: min(step / 1000, 1), range(800, 1101)),
        (lambda step: -10 * math.exp(-step / 200) - 1, range(400, 901)),
        (lambda step: step / 3000, [None]),
        (lambda step: float(step < 2500), [None]),
    ],
)
def test_learning_levels_off_only_where_the_rate_has(rate, levelled):
    noise = random.Random(0)
    stats = stats_of([rate(step) + noise.gauss(0, 0.1) for step in range(3000)])
    assert Figures(stats, TaskKind.EARN).levelled_off_at in levelled


def test_a_rate_that_only_scatters_is_not_taken_for_one_that_rose():
    noise, rises = random.Random(0), 0
    for _ in range(30):
        rewards = [reward for _ in range(10) for reward in [noise.gauss(-6, 1)] * 100]
        rises += bool(Figures(stats_of(rewards), TaskKind.EARN).levelled_off_at)
    assert rises <= 1


def test_a_robot_that_still_falls_has_not_levelled_off():
    assert Figures(stats_of([1] * 1000, {150}), TaskKind.AVOID).levelled_off_at == 200
    assert Figures(stats_of([1] * 1000, {150, 800}), TaskKind.AVOID).levelled_off_at is None


def test_a_comparison_of_falls_counts_failures():
    arguments = ("compare", "gym:CartPole-v1", "--learners", "random", "--workers", 1)
    arguments += ("--seeds", 2, "--episodes", 5)
    assert "Failures, median" in tolman(*arguments).out
    row = json.loads(tolman(*arguments, "--json").out)["random"]
    assert (row["kind"], row["failures"]) == ("avoid", [5, 5])
    assert row["late_reward_rate"] == {"value": 1, "low": 1, "high": 1}
