"""A robot on a serial port. `step` never repairs anything; `reset` repairs all that it can."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from drivers.contract import Attendant, Driver, MoveFailed, Outcome, StepLost
from drivers.link.budget import FaultBudget
from drivers.link.channel import Channel
from drivers.link.computer import Computer
from drivers.link.finder import Finder
from drivers.link.port import LinkLost
from drivers.link.settings import LinkSettings
from firmware_protocol.description import Readings
from firmware_protocol.errors import RunFailed
from firmware_protocol.host import Fault, Text
from firmware_protocol.messages import (
    MEASURED,
    Latch,
    Malformed,
    ReplyKind,
    RequestKind,
    Result,
    Status,
    Verdict,
)

# After a longer loss, someone's hands may be in the mechanism.
UNATTENDED_LOSS_SECONDS = 10.0

STAND_CLEAR = "The robot was out of touch for a while, and is about to home. Stand clear of it."
PLACE_ROBOT = "Put the robot and its task at the start by hand, then stand clear."
LATCHES = {
    Latch.EMERGENCY: (
        Fault("emergency-stop", "the emergency stop was pressed"),
        "The emergency stop was pressed. Make the robot safe, release the stop and stand clear.",
    ),
    Latch.OVERRUN: (
        Fault("overrun", "a move overran its time"),
        "A move overran its time. Free the mechanism, then stand clear.",
    ),
}
_SETBACKS = {
    Verdict.HALTED: Fault("halted", "the board stopped in mid-move, having not heard from us"),
    Verdict.REFUSED: Fault("refused", "the board refused to move"),
}
_JAM = Fault("jam", "the robot reported that its move failed")
_PAUSE = Fault("pause", "the computer was asleep or suspended")


class Setback(Exception):
    """A command gave nothing to go on with. The fault has been counted."""


class SerialDriver(Driver):
    """Making one opens and locks the port and reads the description. It moves nothing."""

    physical = True

    def __init__(
        self,
        port: str,
        settings: LinkSettings = LinkSettings(),  # noqa: B008 - frozen
        attendant: Attendant = Driver.attendant,
        *,
        computer: Computer | None = None,
    ) -> None:
        self.port = str(port)
        self.attendant = attendant
        self._computer = computer or Computer()
        self._budget = FaultBudget(settings.fault_budget)
        self._finder = Finder(self.port, settings, self._computer, self._hear)
        self._channel: Channel | None = self._finder.first_contact()
        self.nameplate = self._finder.nameplate
        self.description = self.nameplate.robot

        self._connection: Status | None = None  # The board as it was when we took charge.
        self._ready = False
        self._closed = False
        self._lost_at: float | None = None
        self._last_command: tuple[float, float] | None = None  # Its clock time and CPU time.
        self._latch = Latch.NONE  # Kept here until an operator answers, so no reboot clears it.

    def reset(self) -> Readings:
        if self._closed:
            raise RunFailed(f"The connection to {self.description.label} has been closed.")
        self._ready = False
        while True:
            self._budget.check()
            try:
                with self._stopping_on_failure():
                    readings = self._home()
            except Setback:
                continue
            self._ready = True
            return readings

    def step(self, action: int) -> Outcome:
        self.check_action(action)
        if not self._ready:
            raise RunFailed("The robot must be reset first, and after each ending or lost step.")
        self._ready, result = False, None
        try:
            with self._stopping_on_failure():
                if self._was_asleep():
                    raise self._setback(_PAUSE)
                result = self._command(RequestKind.ACT, action, self.description.longest_action_ms)
                self._check(result)
        except Setback as setback:
            if result and result.verdict == Verdict.FAILED:
                raise MoveFailed(f"The move failed: {setback}.") from None
            raise StepLost(f"The step was lost: {setback}.") from None
        self._budget.earn()
        self._ready = result.verdict == Verdict.DONE
        ended, truncated = result.verdict == Verdict.ENDED, result.verdict == Verdict.TRUNCATED
        return Outcome(result.readings, result.reward, ended, truncated)

    def close(self) -> None:
        self._closed, self._ready = True, False
        self._disconnect()

    def _home(self) -> Readings:
        if self._connection is None:
            self._connect()
        elif self._was_asleep():
            self._count(_PAUSE)
        self._warn_after_long_loss()
        if self._latch:
            self._clear_latch()
        longest_ms = self.nameplate.longest_reset_ms
        result = self._command(RequestKind.RESET, False, longest_ms)
        if result.verdict == Verdict.NEEDS_OPERATOR:
            self.attendant.ask(PLACE_ROBOT)
            result = self._command(RequestKind.RESET, True, longest_ms)
        if result.verdict in (Verdict.ENDED, Verdict.TRUNCATED):
            raise self._setback(Fault("jam", "the task was already over after its reset"))
        self._check(result._replace(reward=0.0))
        return result.readings

    def _connect(self) -> None:
        self._channel = self._channel or self._finder.find_again()
        self._connection = self._channel.connect()
        self._latch = self._connection.latch or self._latch

    def _was_asleep(self) -> bool:
        """Whether we were away for long, during the last command or since. Thinking is not that."""
        last, self._last_command = self._last_command, None
        if last is None or not self.attendant.drives_unattended:
            return False
        heard_at, cpu_seconds = last
        idle = self._computer.now() - heard_at - (time.process_time() - cpu_seconds)
        if idle > UNATTENDED_LOSS_SECONDS:
            self._lost_at = heard_at
        return idle > UNATTENDED_LOSS_SECONDS

    def _warn_after_long_loss(self) -> None:
        gap = 0.0 if self._lost_at is None else self._computer.now() - self._lost_at
        # A latch brings the operator anyway.
        if gap > UNATTENDED_LOSS_SECONDS and not self._latch:
            self.attendant.ask(STAND_CLEAR)
        self._lost_at = None

    def _clear_latch(self) -> None:
        self._call_operator()
        result = self._exchange(RequestKind.CLEAR, 0, 0)
        if result.verdict != Verdict.CLEARED:
            self._latch = result.latch
            raise Setback("the emergency stop is still pressed")

    def _call_operator(self) -> None:
        fault, request = LATCHES[self._latch]
        try:
            # First of all, since the attendant's record of this request is what outlasts a crash.
            self.attendant.ask(request)
        finally:
            self._count(fault)
        self._latch = Latch.NONE

    def _command(self, kind: RequestKind, argument: int, move_ms: int) -> Result:
        result = self._exchange(kind, argument, move_ms)
        if result.latch:
            self._latch = result.latch
            self._clear_latch()
            raise Setback(LATCHES[result.latch][0].detail)
        if result.verdict in MEASURED:
            self._last_command = (self._last_heard(), time.process_time())
        return result

    def _exchange(self, kind: RequestKind, argument: int, move_ms: int) -> Result:
        assert self._channel is not None
        reply = self._channel.exchange(self._channel.host.command(kind, argument), move_ms)
        if reply.kind == ReplyKind.STRANGER:
            raise self._why_a_stranger(Status.unpack(reply.body))
        return Result.unpack(reply.body)

    def _why_a_stranger(self, status: Status) -> Exception:
        assert self._channel is not None
        assert self._connection is not None
        if status.latch:
            self._latch = status.latch
            self._call_operator()
        # A board whose boot number repeats still forgets its connections.
        if status.boot != self._connection.boot or status.connections == 0:
            return LinkLost("reboot", "the board rebooted")
        if status.connections == self._connection.connections:
            return LinkLost("halted", "a stop that was not ours ended the connection")
        self._channel.release()
        return RunFailed(f"Another program has taken charge of {self.description.label}. End it.")

    def _check(self, result: Result) -> None:
        if result.verdict == Verdict.HALTED:
            self._note_loss()
        if result.verdict not in MEASURED:
            raise self._setback(_SETBACKS.get(result.verdict, _JAM))
        if not math.isfinite(result.reward):
            raise self._setback(Fault("reading", f"the reward was {result.reward}"))
        if flaw := self.description.flaw_in(result.readings):
            raise self._setback(Fault("reading", flaw))

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """However an exchange breaks off, Ctrl-C included, the robot is not left moving."""
        try:
            yield
        except Setback:
            raise
        except Malformed as flaw:
            self._connection = None
            raise self._setback(
                Fault("malformed", f"the board broke the protocol: {flaw}")
            ) from None
        except LinkLost as loss:
            self._note_loss()
            self._connection = None
            # A board that has rebooted is there and still, and reopening would reboot it again.
            if loss.kind != "reboot":
                self._disconnect()
            raise self._setback(Fault(loss.kind, str(loss))) from None
        except BaseException:
            self._disconnect()
            raise

    def _note_loss(self) -> None:
        if self._channel and self._lost_at is None:
            self._lost_at = self._last_heard()

    def _last_heard(self) -> float:
        """Now, less the longest silence of the last exchange."""
        assert self._channel is not None
        return self._computer.now() - self._channel.host.longest_gap

    def _disconnect(self) -> None:
        channel, self._channel, self._connection = self._channel, None, None
        if channel:
            channel.close()
            if not self._closed:
                self._finder.note_loss()

    def _setback(self, fault: Fault) -> Setback:
        self._count(fault)
        return Setback(fault.detail)

    def _count(self, fault: Fault) -> None:
        self.attendant.note_fault(fault.kind, self._budget.spend(*fault))

    def _hear(self, note: Fault | Text) -> None:
        if isinstance(note, Text):
            self.attendant.note_text(note.text)
        else:
            self.attendant.note_fault(*note)
