"""An unanswered stop holds the robot through reboots, new commands and new port names."""

import subprocess
import sys

import pytest

from drivers.conformance import run_checks
from drivers.contract import StepLost
from drivers.env import RobotEnv
from drivers.link.computer import STATE_VARIABLE, Computer
from drivers.link.driver import SerialDriver
from drivers.link.holds import Hold
from drivers.link.interlock import PLACE_ROBOT, REQUESTS
from drivers.link.rig import Rig
from drivers.link.settings import LinkSettings
from firmware_protocol.errors import BadInput, RunFailed
from firmware_protocol.messages import Request, RequestKind, Verdict
from sim.board.virtual import VirtualBoard
from tests.benches import ForgetfulBoard, Lab, Operator
from tests.commands import tolman
from tests.usb_bench import Hub

STOP_REQUEST = REQUESTS[Hold.EMERGENCY]

both_boards = pytest.mark.parametrize("board", [VirtualBoard, ForgetfulBoard])


def stop_and_walk_away(lab, driver, fault="estop"):
    driver.attendant = Operator(present=False)
    with driver:
        driver.reset()
        lab.faults.force(fault)
        with pytest.raises(RunFailed, match="needs an operator"):
            driver.step(0)


def tap_stop(lab):
    lab.cable.write(Request(RequestKind.EMERGENCY_STOP, 0).framed())
    lab.bench.sleep(0.01)


def requests_to_home(driver):
    driver.attendant = operator = Operator()
    with driver:
        driver.reset()
    return operator.requests


@both_boards
@pytest.mark.parametrize(("fault", "hold"), [("estop", Hold.EMERGENCY), ("overrun", Hold.OVERRUN)])
def test_a_latch_holds_a_board_that_reboots_on_opening_until_one_answer(board, fault, hold):
    lab = Lab(board=board, bootloader=1)
    stop_and_walk_away(lab, lab.driver(), fault)
    lab.operator.present = False
    with RobotEnv(lab.driver()) as env, pytest.raises(RunFailed, match="needs an operator"):
        env.reset()
    assert lab.board.device.moves == 0
    driver = lab.driver()
    assert driver.pending_request == REQUESTS[hold]
    assert requests_to_home(driver) == [REQUESTS[hold]]
    assert driver.pending_request is None
    assert requests_to_home(lab.driver()) == []


def test_the_board_alone_holds_the_robot_for_another_computer(tmp_path):
    lab = Lab(bootloader=1)
    stop_and_walk_away(lab, lab.driver())
    lab.bench.state = tmp_path
    assert requests_to_home(lab.driver()) == [STOP_REQUEST]
    assert requests_to_home(lab.driver()) == []


def test_the_stop_is_on_disk_before_the_question_is_asked(state_folder):
    lab, seen = Lab(estop=1), []
    lab.operator.ask = lambda request: seen.extend((state_folder / "holds").iterdir())
    with pytest.raises(StepLost):
        lab.homed_driver().step(0)
    assert [path.exists() for path in seen] == [False]


@pytest.mark.parametrize("moment", ["before opening", "before homing", "before closing"])
def test_a_latch_that_no_move_ran_into_is_remembered(moment):
    lab = Lab(board=ForgetfulBoard)
    if moment == "before opening":
        tap_stop(lab)
        with pytest.raises(BadInput):
            lab.driver(robot_id="another")
    else:
        with lab.driver() if moment == "before homing" else lab.homed_driver():
            tap_stop(lab)
    lab.faults.force("bootloader")
    assert requests_to_home(lab.driver()) == [STOP_REQUEST]


def test_an_answer_while_the_stop_is_still_pressed_clears_nothing():
    lab = Lab(board=ForgetfulBoard, bootloader=1)
    lab.board.stop_pressed = True
    with lab.driver(fault_budget=0) as driver, pytest.raises(RunFailed, match="Too many"):
        driver.reset()
    lab.board.stop_pressed = False
    assert requests_to_home(lab.driver()) == [STOP_REQUEST]


def test_a_stop_and_then_a_reboot_take_one_answer():
    lab = Lab()
    driver = lab.homed_driver()
    tap_stop(lab)
    lab.cable.reboot()
    with pytest.raises(StepLost, match="rebooted"):
        driver.step(0)
    driver.reset()
    assert lab.operator.requests == [STOP_REQUEST]


@pytest.mark.parametrize("robot_id", ["", "A"])
def test_a_stop_follows_its_robot_to_another_port(robot_id):
    lab = Lab(board=ForgetfulBoard, robot_id=robot_id)
    stop_and_walk_away(lab, SerialDriver("usb0", computer=Hub(usb0=lab)))
    lab.cable.reboot()
    assert requests_to_home(SerialDriver("usb1", computer=Hub(usb1=lab))) == [STOP_REQUEST]
    assert requests_to_home(SerialDriver("usb0", computer=Hub(usb0=lab))) == []


@pytest.mark.parametrize("other", [{"board": ForgetfulBoard, "robot_id": "B"}, {}])
def test_a_robot_that_is_known_to_be_another_is_not_held(other):
    hub = Hub(usb0=(stopped := Lab(board=ForgetfulBoard)), usb1=Lab(**other))
    stop_and_walk_away(stopped, SerialDriver("usb0", computer=hub))
    assert requests_to_home(SerialDriver("usb1", computer=hub)) == []


def test_an_answer_about_one_twin_does_not_release_the_other():
    hub = Hub(usb0=(stopped := Lab(board=ForgetfulBoard)), usb1=Lab(board=ForgetfulBoard))
    stop_and_walk_away(stopped, SerialDriver("usb0", computer=hub))
    stopped.cable.reboot()
    asked = [requests_to_home(SerialDriver(f"usb{n}", computer=hub)) for n in (1, 0, 1, 0)]
    assert asked == [[STOP_REQUEST], [STOP_REQUEST], [], []]


def test_a_move_that_calls_for_an_operator_holds_the_homing():
    lab, resets = Lab(bootloader=1), []
    lab.board.start_action = lambda action: lab.board._end_move((Verdict.NEEDS_OPERATOR, 0, ()))
    with lab.homed_driver() as driver, pytest.raises(StepLost, match="called for an operator"):
        driver.step(0)
    start_reset = lab.board.start_reset
    lab.board.start_reset = lambda placed: (resets.append(placed), start_reset(placed))
    assert requests_to_home(lab.driver()) == [PLACE_ROBOT]
    assert resets == [True]


@pytest.fixture
def unwritable_state(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(STATE_VARIABLE, str(tmp_path / "file/state"))


@pytest.mark.usefixtures("unwritable_state")
def test_with_no_state_folder_a_board_that_stores_its_latch_runs_as_ever():
    lab = Lab(bootloader=1)
    stop_and_walk_away(lab, lab.driver())
    assert requests_to_home(lab.driver()) == [STOP_REQUEST]


@pytest.mark.usefixtures("unwritable_state")
def test_with_no_state_folder_a_board_that_forgets_needs_an_operator_to_start():
    lab = Lab(board=ForgetfulBoard)
    lab.operator.present = False
    with pytest.raises(RunFailed, match=f"cannot be written.*{STATE_VARIABLE}"):
        lab.homed_driver()
    assert lab.board.device.moves == 0
    lab.operator = Operator()
    lab.homed_driver().reset()
    assert len(lab.operator.requests) == 1


def test_the_state_folder_is_the_users_own_by_default(monkeypatch):
    monkeypatch.delenv(STATE_VARIABLE, raising=False)
    folder = Computer().state_folder()
    assert (folder.is_absolute(), folder.name) == (True, "tolman")


@both_boards
def test_checks_own_emergency_stop_leaves_nothing_to_answer(board):
    lab = Lab(board=board, bootloader=1)
    rig = Rig(lab.bench.port, LinkSettings(), lab.operator, lab.bench)
    assert "FAIL" not in [finding.grade for finding in run_checks(rig)]
    rig.close()
    assert lab.operator.requests == requests_to_home(lab.driver()) == []


@both_boards
def test_no_command_moves_a_stopped_robot(board, here, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # They are for this project's own tests.
    (here / "test_robot.py").write_text("def test_homing(robot):\n    robot.reset()\n")
    lab = Lab(board=board)
    train = ("train", "--learner", "q", "--max-steps", 3)
    with lab.served("socket://127.0.0.1:0") as port:
        on_robot = ("--port", port, "--yes")
        assert tolman(*train, *on_robot, "--out", "earlier").status == 0
        lab.faults.force("estop")
        assert tolman(*train, *on_robot).status == 1
        lab.cable.reboot = lambda seconds: lab.board.reboot()  # With no wait for a bootloader.
        lab.faults.rates["bootloader"] = 1
        performed, boot = len(lab.performed), lab.board.device.boot
        for command in (
            train,
            ("resume", "earlier", "--max-steps", 9),
            ("play", "earlier"),
            ("jog",),
            ("check",),
        ):
            finished = tolman(*command, *on_robot)
            assert (finished.status, lab.board.device.moves) == (1, 0), command
            assert STOP_REQUEST in finished.err
        arguments = [sys.executable, "-m", "pytest", "--robot-port", port]
        tested = subprocess.run(arguments, stdin=subprocess.PIPE, capture_output=True, text=True)
    assert (tested.returncode, STOP_REQUEST in tested.stdout) == (1, True)
    assert (len(lab.performed), lab.board.device.boot) == (performed, boot + 6)
