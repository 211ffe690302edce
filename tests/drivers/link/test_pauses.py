"""After a long gap nothing moves until the operator says, wherever the time went."""

import time
from contextlib import suppress
from dataclasses import replace

import pytest

from drivers.conformance import run_checks
from drivers.contract import StepLost
from drivers.link import computer
from drivers.link.interlock import PLACE_ROBOT, STAND_CLEAR
from drivers.link.rig import Rig
from drivers.link.settings import LinkSettings
from firmware_protocol.errors import RunFailed
from tests.benches import Lab

GAP = 14


def freeze_once(lab, method):
    """The operator's terminal is frozen, as by Ctrl-S, when this is next called."""
    original = getattr(lab.operator, method)

    def frozen(*arguments):
        setattr(lab.operator, method, original)
        lab.bench.sleep(GAP)
        original(*arguments)

    setattr(lab.operator, method, frozen)


def step_and_go_on(driver):
    with suppress(StepLost):
        driver.step(0)
    driver.reset()


@pytest.mark.parametrize("unattended", [False, True])
@pytest.mark.parametrize("fault", ["jam", "nan", "reboot", "unplug", "print"])
def test_a_terminal_frozen_over_a_message_holds_the_homing(fault, unattended):
    lab = Lab()
    lab.operator.drives_unattended, lab.operator.present = unattended, False
    driver, resets = lab.homed_driver(), []
    lab.board.start_reset = resets.append
    lab.faults.force(fault)
    freeze_once(lab, "note_text" if fault == "print" else "note_fault")
    with pytest.raises(RunFailed, match=STAND_CLEAR):
        step_and_go_on(driver)
    assert resets == []


def test_a_gap_after_the_answer_to_a_stop_is_asked_about_too():
    lab = Lab(estop=1)
    driver = lab.homed_driver()
    freeze_once(lab, "note_fault")
    step_and_go_on(driver)
    assert lab.operator.requests[1:] == [STAND_CLEAR]


def test_a_command_that_went_missing_is_not_sent_again_after_a_gap(monkeypatch):
    lab = Lab()
    driver = lab.homed_driver()

    def lose_it_and_sleep(data):
        monkeypatch.setattr(lab.cable, "write", write)
        lab.bench.sleep(GAP)

    write = lab.cable.write
    monkeypatch.setattr(lab.cable, "write", lose_it_and_sleep)
    step_and_go_on(driver)
    assert (lab.performed, lab.operator.requests) == ([], [STAND_CLEAR])


def test_time_spent_computing_is_a_gap_like_any_other(monkeypatch):
    lab = Lab()
    monkeypatch.setattr(time, "process_time", lab.bench.now)
    lab.operator.drives_unattended = True
    driver = lab.homed_driver()
    lab.bench.sleep(GAP)
    step_and_go_on(driver)
    assert (lab.performed, lab.operator.requests) == ([], [STAND_CLEAR])
    assert lab.operator.faults == {"pause": 1}


@pytest.mark.parametrize(("unattended", "settings"), [(False, {}), (True, {"pause_seconds": 20})])
def test_a_person_or_a_slow_learner_may_take_their_time(unattended, settings):
    lab = Lab()
    lab.operator.drives_unattended = unattended
    driver = lab.homed_driver(**settings)
    for _ in range(3):
        lab.bench.sleep(GAP)
        driver.step(0)
    assert (lab.operator.requests, lab.operator.faults) == ([], {})


def test_the_time_that_an_operator_takes_is_no_gap():
    lab = Lab(lost=1)
    lab.operator.drives_unattended = True
    freeze_once(lab, "ask")
    driver = lab.homed_driver()
    driver.step(0)
    driver.step(0)
    assert (lab.operator.requests, lab.operator.faults) == ([PLACE_ROBOT], {})


def test_a_long_move_is_no_gap():
    lab = Lab(slow=1)
    lab.operator.drives_unattended = True
    robot = replace(lab.board.nameplate.robot, longest_action_ms=20_000)
    lab.board.nameplate = lab.board.nameplate._replace(robot=robot)
    lab.board.reboot()
    step_and_go_on(lab.homed_driver())
    assert (lab.bench.now() > 10, lab.operator.requests) == (True, [])


def test_check_asks_after_a_gap_between_two_checks():
    lab = Lab()
    lab.operator.present = False
    findings = run_checks(Rig(lab.bench.port, LinkSettings(), lab.operator, lab.bench))
    next(findings)
    lab.bench.sleep(GAP)
    with pytest.raises(RunFailed, match=STAND_CLEAR):
        next(findings)
    assert lab.board.device.moves == 0


@pytest.mark.parametrize(
    ("system", "clock"), [("linux", "CLOCK_BOOTTIME"), ("darwin", "CLOCK_MONOTONIC_RAW")]
)
def test_the_clock_is_one_that_counts_sleep(system, clock, mocker):
    clocks = mocker.patch.object(computer, "time")
    mocker.patch.object(computer, "sys", platform=system)
    assert computer.Computer().now() == clocks.clock_gettime.return_value
    clocks.clock_gettime.assert_called_once_with(getattr(clocks, clock))
