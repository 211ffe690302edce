"""Runs through a driver that the user passed."""

import math
from pathlib import Path

import numpy as np
import pytest

from controller import Journal, Learner, play, resume, train
from drivers.contract import Driver, Outcome
from drivers.link.driver import SerialDriver
from drivers.wrapper import DriverWrapper
from firmware_protocol.errors import BadInput, RunFailed
from tests.benches import Lab
from tests.commands import export, tolman
from tests.rails import RIGHT, Rail, jam, reading

pytestmark = pytest.mark.usefixtures("here")


class Listener(Learner):
    heard = None

    def __init__(self, robot, settings, seed):
        super().__init__(robot, settings, seed)
        Listener.heard = []

    def choose(self, readings, step):
        return RIGHT

    def observe(self, transition):
        self.heard.append(transition.next_readings[0])

    def observe_failure(self, readings, action):
        self.heard.append(("failed", readings, action))


def test_a_reading_a_little_past_its_range_is_a_reading():
    run = train(driver=Rail({5: reading(5.0000001)}), learner=Listener, episodes=1)
    assert (run.late_length, run.faults, Listener.heard[-1]) == (5, {}, 5)
    assert export(run.folder)[-1]["position"] == "5.0000001"


@pytest.mark.parametrize(
    ("twist", "cause"),
    [
        (reading(1023.25), "read 1023.25"),
        (reading(math.nan), "read nan"),
        (reading(None), "read nan"),
        (lambda outcome: outcome._replace(reward=""), "the reward was nan"),
        (lambda outcome: outcome._replace(reward=math.inf), "the reward was inf"),
        (lambda outcome: outcome._replace(readings=(1.0, 2.0)), "2 readings"),
    ],
)
def test_a_bad_report_is_a_fault_and_the_run_goes_on_and_opens(twist, cause):
    run = train(driver=Rail({2: twist}), learner=Listener, episodes=2)
    assert Listener.heard == [1, 1, 2, 3, 4, 5]
    with Journal(run.folder) as journal:
        [event] = journal.events()
    assert cause in event.detail
    assert resume(run.folder, driver=Rail({2: twist}), episodes=3).episode_lengths == [2, 5, 5]


def test_bad_readings_at_every_reset_fail_the_run():
    class Loose(Rail):
        def reset(self):
            return (99.0,)

    with pytest.raises(RunFailed, match="read 99"):
        train(driver=Loose(), learner="random")


def test_numpys_numbers_are_stored_as_numbers():
    def as_numpy(outcome):
        return Outcome(np.float32(outcome.readings), np.float32(0.5), np.bool_(False))

    run = train(driver=Rail({1: as_numpy}), learner=Listener, episodes=1)
    assert export(run.folder)[0]["reward"] == "0.5"


def test_a_failed_move_is_known_to_the_journal_and_to_the_learner():
    run = train(driver=Rail({2: jam}, physical=True), learner=Listener, episodes=1 + 1)
    assert (run.stats.failed_moves, run.stats.unknown_steps) == (1, 0)
    resume(run.folder, driver=Rail(physical=True), episodes=3)
    assert Listener.heard[:3] == [1, ("failed", (1,), RIGHT), 1]
    assert list(export(run.folder)[1].values())[2:] == ["right", "", "0", "1", ""]


def test_a_run_on_a_users_driver_does_not_go_on_without_it(here):
    class Doubled(DriverWrapper):
        def step(self, action):
            outcome = self.driver.step(action)
            return outcome._replace(reward=2 * outcome.reward)

    with (lab := Lab()).served(here / "robot") as port:
        train(driver=Doubled(SerialDriver(port)), learner="random", max_steps=3, out="run")
        for options in ((), ("--port", port)):
            refused = tolman("resume", "run", "--max-steps", 6, "--yes", *options)
            assert (refused.status, "driver=" in refused.err) == (2, True)
        with pytest.raises(BadInput, match="driver="):
            resume("run", driver=SerialDriver(port), max_steps=6)
        assert len(lab.performed) == 3
        assert resume("run", driver=Doubled(SerialDriver(port)), max_steps=6).steps == 6


def test_a_plain_serial_driver_is_only_its_port(here):
    with Lab().served(here / "robot") as port:
        train(driver=SerialDriver(port), learner="random", max_steps=3, out="run")
        assert resume("run", port=port, max_steps=6).steps == 6


def test_a_port_is_not_ignored_for_a_driver(here):
    with pytest.raises(BadInput, match="not both"):
        train(port="robot", driver=Rail(), out="run")
    assert not (here / "run").exists()


def test_play_names_the_port_of_a_run_that_has_no_simulator(here):
    with Lab().served(here / "robot") as port:
        train(port=port, learner="random", max_steps=3, out="run")
    refused = tolman("play", "run")
    assert (refused.status, "tolman play run --port" in refused.err) == (2, True)


def test_every_message_about_a_simulated_run_on_a_users_driver_names_it():
    def crash(outcome):
        raise OSError("the bench is off")

    with pytest.raises(RunFailed) as stop:
        train(driver=Rail({2: crash}), learner="random", out="run")
    assert "resume('run', driver=...)" in stop.value.__notes__[0]
    for command in (resume, play):
        with pytest.raises(BadInput, match="driver="):
            command("run")


def test_only_a_simulation_is_replayed_and_any_other_journals_each_step_first():
    class Bench(Rail):
        replayable = False

        def step(self, action):
            with Journal("run") as journal:
                assert list(journal.steps())[-1].outcome is None
            return super().step(action)

    train(driver=Bench(), learner=Listener, max_steps=3, out="run")
    run = resume("run", driver=(bench := Bench()), max_steps=8)
    assert (bench.moves, run.episode_lengths, run.late_length) == (5, [3, 5], 5)
    with Journal(Path("run")) as journal:
        assert journal.stats().endings == run.stats.endings


@pytest.mark.parametrize("physical", [False, True])
def test_a_driver_may_hold_one_that_points_back_at_it(physical):
    rig, arm = Rail(), Rail(physical=physical)
    rig.arm, arm.rig = arm, rig
    assert (rig.replayable, rig.missed_period) == (not physical, False)
    assert train(driver=rig, learner="random", max_steps=3).steps == 3


def test_a_drivers_own_record_of_coverage_is_left_alone():
    sweeper = Rail()
    sweeper.uncovered = {"kitchen"}
    assert not train(driver=sweeper, learner="random", max_steps=3).uncovered


def test_a_driver_in_front_of_a_robot_is_not_replayed_though_it_leaves_physical_unset():
    class Shaped(Driver):
        def __init__(self, robot):
            self.robot, self.description = robot, robot.description

        def reset(self):
            return self.robot.reset()

        def step(self, action):
            return self.robot.step(action)

    run = train(driver=Shaped(Rail(physical=True)), learner=Listener, episodes=2)
    robot = Rail(physical=True)
    resume(run.folder, driver=Shaped(robot), episodes=3)
    assert robot.moves == 5
