"""Both state machines, joined by a line that loses, repeats, damages and even reorders frames."""

import itertools

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from firmware_protocol.description import Description, Sensor
from firmware_protocol.device import Device
from firmware_protocol.host import Host
from firmware_protocol.messages import Latch, ReplyKind, RequestKind, Result, State, Status, Verdict
from firmware_protocol.pages import Nameplate

# Every action that the host asks for has a number of its own, which the sensor reads back.
ACTIONS = tuple(str(number) for number in range(255))
ROBOT = Description("counter", (Sensor("last", "discrete", 0, 255),), ACTIONS, "", 1000)
SETTINGS = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    stateful_step_count=40,
    database=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
)
AGES = st.integers(0, 12)


class BothEnds(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.boots, self.tokens, self.actions = (itertools.count(1) for _ in range(3))
        self.performed, self.refused, self.running = [], [], None
        self.to_board, self.to_host = [], []
        self.reboot()
        self.reconnect()
        self.exchange_cleanly(rounds=4)

    def start_action(self, action):
        assert self.device.latch == Latch.NONE
        self.performed.append(action)
        self.running = action

    def start_reset(self, placed):
        self.running = 0

    def halt(self):
        self.running = None

    @rule()
    def reboot(self):
        self.halt()
        self.device = Device(Nameplate(ROBOT, 1000), self, next(self.boots))

    @rule()
    def reconnect(self):
        self.host = Host(next(self.tokens), self.now)
        self.host.begin(self.host.query(RequestKind.HELLO), self.now)

    @rule(seconds=st.sampled_from([0.1, 0.1, 0.5]), pressed=st.sampled_from([False] * 5 + [True]))
    def wait(self, seconds, pressed):
        self.now += seconds
        self.board_says(self.device.tick(round(1000 * self.now), pressed))
        if data := self.host.poll(self.now):
            self.to_board.append(data)

    @rule()
    def end_move(self):
        if self.running is not None:
            reading, self.running = self.running, None
            self.board_says(self.device.finish(Verdict.DONE, 0, (reading,)))

    @rule(age=AGES, damaged=st.booleans())
    def board_hears(self, age, damaged):
        data = pick(self.to_board, age, damaged)
        self.board_says(self.device.receive(data, round(1000 * self.now)))

    @rule(age=AGES, damaged=st.booleans())
    def host_hears(self, age, damaged):
        self.host.receive(pick(self.to_host, age, damaged), self.now)
        if self.host.exchange.reply:
            self.go_on(self.host.exchange.request, self.host.exchange.reply)

    @rule(rounds=st.integers(1, 4))
    def exchange_cleanly(self, rounds):
        for _ in range(rounds):
            self.wait(0.11, pressed=False)
            self.board_hears(0, damaged=False)
            self.end_move()
            self.host_hears(0, damaged=False)

    @rule()
    def lose_a_result(self):
        for _ in range(2):
            self.wait(0.11, pressed=False)
            self.board_hears(0, damaged=False)
            self.end_move()

    @invariant()
    def no_action_runs_twice(self):
        assert len(set(self.performed)) == len(self.performed), "an action ran twice"

    @invariant()
    def no_refused_action_runs(self):
        assert set(self.refused).isdisjoint(self.performed)

    @invariant()
    def the_motors_run_only_in_a_move(self):
        assert (self.running is not None) == (self.device.state == State.MOVING)

    def board_says(self, data):
        if data:
            self.to_host.append(data)

    def go_on(self, request, reply):
        host = self.host
        if request.kind == RequestKind.HELLO:
            host.begin(host.connect(Status.unpack(reply.body)), self.now)
        elif request.kind == RequestKind.CONNECT and Status.unpack(reply.body).yours:
            host.begin(host.command(RequestKind.RESET), self.now)
        elif request.kind == RequestKind.CONNECT or reply.kind == ReplyKind.STRANGER:
            self.reconnect()
        else:
            host.begin(self.after(request, Result.unpack(reply.body)), self.now)

    def after(self, request, result):
        if request.kind == RequestKind.ACT and result.verdict == Verdict.REFUSED:
            self.refused.append(request.argument)
        if result.verdict != Verdict.DONE:
            return self.host.command(RequestKind.CLEAR if result.latch else RequestKind.RESET)
        assert result.readings == (request.argument,), "a result was taken for another's"
        return self.host.command(RequestKind.ACT, next(self.actions))


def pick(frames, age, damaged):
    data = frames[-1 - age % len(frames)] if frames else b""
    return data[:4] + data[5:] if damaged else data


def test_no_action_runs_twice_or_is_mistaken_for_another():
    run_state_machine_as_test(BothEnds, settings=SETTINGS)


def test_that_test_fails_without_duplicate_suppression(monkeypatch):
    monkeypatch.setattr(Device, "_repeat", Device._run)
    with pytest.raises(AssertionError, match="ran twice"):
        run_state_machine_as_test(BothEnds, settings=SETTINGS)
