"""The gripper sketch and its plant, against the simulator's rules."""

import itertools
import random
import statistics

import pytest

from drivers.simulator import SimulatorDriver
from firmware_protocol.errors import RunFailed
from tests.benches import wander
from tests.chips import ChipLab, perform, world

pytestmark = pytest.mark.firmware

GET_BEHIND_THE_BLOCK = ["left", "left", "close", "right", "right", "open", "left", "left", "close"]


def test_without_jitter_it_reads_as_the_simulator_does_to_the_adcs_precision():
    lab = ChipLab("gripper", jitter=0)
    robot, simulator = lab.driver(), SimulatorDriver(world("gripper", jitter=0))
    actions = [*GET_BEHIND_THE_BLOCK, "right", "right"]
    actions += random.Random(0).choices(robot.description.actions, k=200)
    ended, grips = True, set()
    for name in actions:
        if ended:
            assert robot.reset() == pytest.approx(simulator.reset(), abs=0.002)
        outcome, expected = perform(robot, name), perform(simulator, name)
        assert outcome.readings == pytest.approx(expected.readings, abs=0.002)
        assert outcome[1:] == expected[1:]
        ended = outcome.terminated
        grips.add(outcome.readings[2])
    assert grips == {0, 0.5, 1}
    assert lab.performed == actions
    assert lab.plant.collisions == 0


def test_a_hand_that_only_touches_the_block_does_not_grasp_it():
    driver = ChipLab("gripper").homed_driver()
    hand, block, grip = perform(driver, "close", "left", "left", "open", "close").readings
    assert (hand - block, grip) == (pytest.approx(0.32, abs=0.002), 0.5)


def test_other_dimensions_reach_the_sketch_and_the_plant():
    sizes = {"block_travel": 200, "hand_width": 30, "block_width": 50, "stride": 20, "jitter": 5}
    driver = ChipLab("gripper", **sizes).homed_driver()
    assert driver.description.sensors == world("gripper", **sizes).describe().sensors
    hands = [perform(driver, name).readings[0] for name in ["left"] * 3 + ["left", "right"] * 30]
    strides = [abs(after - before) for before, after in itertools.pairwise(hands)]
    assert 14.5 < min(strides) < 16
    assert 24 < max(strides) < 25.5


def test_noise_shows_in_the_readings():
    driver = ChipLab("gripper", noise=0.02).homed_driver()
    perform(driver, "left")
    hands = [perform(driver, "open").readings[0] for _ in range(100)]
    assert statistics.stdev(hands) == pytest.approx(0.02, rel=0.25)


def test_the_pusher_waits_until_the_hand_is_open_and_parked():
    lab = ChipLab("gripper")
    driver = lab.driver()
    start = driver.reset()
    _, block, grip = perform(driver, "left", "left", "close", "right").readings
    assert (block > 0.2, grip) == (True, 1)
    assert driver.reset() == start
    assert lab.plant.collisions == 0


def test_a_jammed_hand_fails_the_reset_and_the_pusher_stays_put():
    lab = ChipLab("gripper")
    driver = lab.homed_driver(fault_budget=0)
    carried_to = perform(driver, "left", "left", "close", "right").readings[1]
    lab.plant.world.advance = lambda distance: None
    with pytest.raises(RunFailed, match="in the way of the mechanism"):
        driver.reset()
    assert not lab.plant.motors_on
    assert lab.plant.world.block == pytest.approx(carried_to, abs=0.002)


def test_a_bad_cable_changes_nothing():
    bad = ChipLab("gripper", faults=dict.fromkeys(["drop", "flip", "repeat", "junk"], 0.05))
    good = ChipLab("gripper")
    assert wander(bad.driver(), 100) == wander(good.driver(), 100)
    assert bad.performed == good.performed
    assert bad.faults.injected.total() > 20
