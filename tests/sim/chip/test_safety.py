"""Stopping and recovering in mid-move. Every time here is on the emulated chip's clock."""

import pytest

from drivers.contract import StepLost
from drivers.link.holds import Hold
from drivers.link.interlock import PLACE_ROBOT, REQUESTS
from firmware_protocol.errors import RunFailed
from firmware_protocol.messages import Request, RequestKind
from sim.chip.uno import FLASH_BYTES
from tests.chips import ChipLab, perform

pytestmark = pytest.mark.firmware

JUMP_TO_ITSELF = b"\xff\xcf"
LONG_MOVES = {"gripper": ("left", "hand_step"), "m-maze": ("north", "step")}


class Trial:
    """A homed robot, and a record of when its motors last did anything."""

    def __init__(self, task, action, step_pin):
        self.lab = ChipLab(task, same_clock=True)
        self.board, self.plant, self.uno = self.lab.board, self.lab.plant, self.lab.plant.uno
        self.driver = self.lab.driver()
        self.start = self.driver.reset()
        self.action = action
        self.steps_at, self.off_at = [], []
        uno, pins = self.uno, self.plant.pins
        uno.on_rise(pins[step_pin], lambda: self.steps_at.append(uno.now_ms))
        uno.on_rise(pins["motors_off"], lambda: self.off_at.append(uno.now_ms))

    def lose_a_step(self, mishap, after_ms):
        """Returns how long the motors went on for after the mishap."""
        struck_at = []
        self.board.after(after_ms, lambda: (struck_at.append(self.uno.now_ms), mishap()))
        with pytest.raises(StepLost):
            perform(self.driver, self.action)
        assert self.steps_at[0] < struck_at[0], "the move had not begun"
        assert not self.plant.motors_on
        return max(self.steps_at[-1], self.off_at[-1]) - struck_at[0]

    def when_asked(self, deed):
        ask = self.lab.operator.ask
        self.lab.operator.ask = lambda request: (ask(request), deed())

    def assert_recovery(self):
        assert self.driver.reset() == self.start
        assert perform(self.driver, self.action).readings != self.start
        assert self.plant.collisions == 0


@pytest.fixture(params=LONG_MOVES)
def trial(request):
    return Trial(request.param, *LONG_MOVES[request.param])


@pytest.mark.parametrize("after_ms", [50, 251, 502])
def test_the_motors_stop_within_10_ms_of_the_pin_and_wait_for_the_operator(trial, after_ms):
    trial.when_asked(lambda: trial.plant.press_stop(False))
    assert trial.lose_a_step(trial.plant.press_stop, after_ms) <= 10
    assert trial.lab.operator.requests == [REQUESTS[Hold.EMERGENCY]]
    trial.assert_recovery()


def test_a_flood_of_requests_does_not_delay_the_stop(trial):
    trial.when_asked(lambda: trial.plant.press_stop(False))
    trial.board.after(100, lambda: trial.uno.write(50 * Request(RequestKind.DESCRIBE, 1).framed()))
    assert trial.lose_a_step(trial.plant.press_stop, after_ms=150) <= 10


def test_the_motors_stop_within_500_ms_of_the_host_falling_silent(trial):
    def cut_the_line():
        trial.board.write = lambda data: None

    assert trial.lose_a_step(cut_the_line, after_ms=80) <= 500
    assert trial.lab.operator.faults["halted"] == 1
    trial.board.write = trial.uno.write
    trial.assert_recovery()
    assert trial.lab.operator.requests == []


def test_a_reset_in_mid_move_gives_an_unknown_step_and_a_recovery(trial):
    trial.when_asked(trial.plant.place_at_start)
    assert trial.lose_a_step(trial.uno.reset, after_ms=300) <= 1
    assert trial.lab.operator.faults["reboot"] == 1
    trial.assert_recovery()
    # The gripper has switches to home by, and the maze robot has forgotten its trail.
    lost = trial.driver.description.name == "maze"
    assert trial.lab.operator.requests == lost * [PLACE_ROBOT]
    assert trial.lab.performed == [trial.action, trial.action]


def test_the_watchdog_stops_a_sketch_that_hangs(trial):
    uno, program = trial.uno, trial.uno.read_flash()

    def hang():
        uno.load(JUMP_TO_ITSELF * (FLASH_BYTES // 2))
        uno.on_rise(trial.plant.pins["motors_off"], lambda: uno.load(program))

    trial.when_asked(trial.plant.place_at_start)
    assert trial.lose_a_step(hang, after_ms=300) <= 300
    assert trial.lab.operator.faults["reboot"] == 1
    trial.assert_recovery()


def test_nothing_moves_after_power_on_or_with_the_stop_wire_cut(trial):
    trial.uno.reset()
    trial.plant.press_stop()
    trial.lab.operator.present = False
    with pytest.raises(RunFailed, match="emergency stop"):
        trial.driver.reset()
    assert trial.steps_at == trial.off_at == []


def test_the_stop_ends_the_servos_pulses():
    lab = ChipLab("gripper", same_clock=True)
    lab.homed_driver()
    uno, pulses = lab.plant.uno, []
    uno.on_rise(lab.plant.pins["servo"], lambda: pulses.append(uno.now_ms))
    uno.run(100)
    pressed_at = uno.now_ms
    lab.plant.press_stop()
    uno.run(100)
    assert pressed_at - 25 < pulses[-1] <= pressed_at + 10
