"""The fault budget lets a learner find out which moves always fail, and stops a faulty robot."""

import csv
import random
from collections import Counter

import pytest

from controller import train
from drivers.contract import MoveFailed
from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import RunFailed
from firmware_protocol.messages import Verdict
from sim.board.virtual import VirtualBoard
from tests.benches import Lab
from tests.commands import tolman

LENGTH = 10


class Corridor:
    """One of four actions leads on from each cell, and the others hit a wall."""

    def __init__(self, kind):
        self.kind, self.noise = kind, random.Random(0)

    def describe(self):
        sensors = (Sensor("cell", self.kind, 0, LENGTH),)
        return Description("corridor", sensors, tuple("NESW"), longest_action_ms=100)

    def build(self, seed):
        return self

    def reset(self):
        self.cell = 0
        return self.sense()

    def step(self, action):
        self.cell += 1
        return self.sense(), float(self.cell == LENGTH), self.cell == LENGTH

    def sense(self):
        return (self.cell + (self.kind == "continuous") * self.noise.uniform(-0.05, 0.05),)


class BumpingBoard(VirtualBoard):
    def start_action(self, action):
        if action == 3 - self.world.cell % 2:
            super().start_action(action)
        else:
            self._end_move((Verdict.FAILED, 0.0, ()))


def learn(driver, tries, steps=3000):
    """Take the first action that has not failed here so often. True once the task ends."""
    failures, readings = Counter(), driver.reset()
    for _ in range(steps):
        cell = round(readings[0])
        action = next((a for a in range(4) if failures[cell, a] < tries), 0)
        try:
            readings, _, ended, _ = driver.step(action)
        except MoveFailed:
            failures[cell, action] += 1
            readings, ended = driver.reset(), False
        if ended:
            return True
    return False


@pytest.mark.parametrize("kind", ["discrete", "continuous"])
def test_a_learner_may_try_each_of_many_walls_five_times(kind):
    lab = Lab(Corridor(kind), board=BumpingBoard)
    assert learn(lab.driver(), tries=5)
    assert lab.operator.faults == {"jam": 125}


@pytest.mark.usefixtures("here")
def test_a_real_learner_gets_through_and_its_failures_are_exported():
    lab = Lab(Corridor("discrete"), board=BumpingBoard)
    run = train(driver=lab.driver(), learner="model", max_steps=1500, episodes=200, out="run")
    rows = list(csv.DictReader(tolman("export", "run", "--full").out.splitlines()))
    assert sum(row["outcome"] == "failed" for row in rows) == run.faults["jam"] > 20
    assert [row["outcome"] for row in rows[-LENGTH:]] == ["done"] * LENGTH


def test_a_learner_that_never_learns_is_stopped():
    lab = Lab(Corridor("discrete"), board=BumpingBoard)
    with pytest.raises(RunFailed, match="in the way of the mechanism"):
        learn(lab.driver(), tries=1000)
    assert lab.operator.faults["jam"] < 30


def act_at_random(driver):
    actions = random.Random(0)
    driver.reset()
    for _ in range(2000):
        try:
            if driver.step(actions.randrange(4)).terminated:
                driver.reset()
        except MoveFailed:
            driver.reset()


@pytest.mark.parametrize(("rate", "most_jams"), [(1, 35), (0.5, 80)])
def test_a_robot_that_is_stuck_or_keeps_jamming_is_stopped(rate, most_jams):
    lab = Lab(jam=rate)
    with pytest.raises(RunFailed, match="in the way of the mechanism"):
        act_at_random(lab.driver())
    assert lab.operator.faults["jam"] <= most_jams


def test_a_budget_of_zero_stops_at_the_first_failure():
    lab = Lab(Corridor("discrete"), board=BumpingBoard)
    with pytest.raises(RunFailed, match="fault_budget is 0"):
        learn(lab.driver(fault_budget=0), tries=5)
    assert lab.board.device.moves == 2  # The homing, and the move that failed.
