"""When a robot may not move until an operator has answered.

That is after a latch, after the robot has asked to be put back, and after it has stood still for so
long that someone's hands may be in the mechanism.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from drivers.contract import Attendant
from drivers.link.computer import STATE_VARIABLE, Computer
from drivers.link.holds import Hold, HoldStore
from drivers.link.settings import LinkSettings
from firmware_protocol.host import Exchange
from firmware_protocol.messages import MOVES, Latch, ReplyKind, Result, Verdict
from firmware_protocol.pages import Nameplate

STAND_CLEAR = "The robot has been still for a while, and is about to move. Stand clear of it."
PLACE_ROBOT = "Put the robot and its task at the start by hand, then stand clear."
REQUESTS = {
    Hold.EMERGENCY: (
        "The emergency stop was pressed. Make the robot safe, release the stop and stand clear."
    ),
    Hold.OVERRUN: "A move overran its time. Free the mechanism, then stand clear.",
    Hold.PLACEMENT: PLACE_ROBOT,
}

_LATCH_HOLDS = {Latch.EMERGENCY: Hold.EMERGENCY, Latch.OVERRUN: Hold.OVERRUN}


class Interlock:
    """It sees every exchange with one robot, so no reply's latch goes unrecorded."""

    def __init__(
        self, nameplate: Nameplate, port: str, settings: LinkSettings, computer: Computer
    ) -> None:
        self.holds = HoldStore(nameplate, port, computer)
        self._now = computer.now
        self._pause_seconds = settings.pause_seconds
        self._still_since: float | None = None
        self._paused = False
        self._recording = True
        self._warning = None if nameplate.stores_latch else _warning_about(self.holds)

    @property
    def latched(self) -> Hold | None:
        return next((hold for hold in _LATCH_HOLDS.values() if hold in self.holds), None)

    @property
    def pending_request(self) -> str | None:
        """The first of the unanswered requests, from this command or an earlier one."""
        return next((REQUESTS[hold] for hold in Hold if hold in self.holds), self._warning)

    def note_latch(self, latch: Latch) -> None:
        if latch and self._recording:
            self.holds.add(_LATCH_HOLDS[latch])

    def observe(self, exchange: Exchange) -> None:
        """An exchange is over, with a final reply or without."""
        reply = exchange.reply
        if reply and (content := reply.content()):
            self.note_latch(content.latch)
            if isinstance(content, Result) and content.verdict == Verdict.NEEDS_OPERATOR:
                self.holds.add(Hold.PLACEMENT)
        taken = exchange.acknowledged and not (reply and reply.kind == ReplyKind.STRANGER)
        if taken and exchange.request.kind in MOVES:
            # The move may have ended, or been halted, at the start of the longest gap.
            self._still_since = exchange.heard_at - exchange.longest_gap

    @contextmanager
    def ignoring_latches(self) -> Iterator[None]:
        """For a latch that is set only as a test."""
        self._recording = False
        try:
            yield
        finally:
            self._recording = True

    def check_pause(self) -> bool:
        """Whether the robot has stood still for too long. That stays so until someone answers."""
        if self._still_since is None:
            self.restart_timer()
        elif self._now() - self._still_since > self._pause_seconds:
            self._paused = True
        return self._paused

    def restart_timer(self) -> None:
        self._still_since = self._now()

    def ask_about_latch(self, attendant: Attendant) -> None:
        assert self.latched
        self._ask(attendant, REQUESTS[self.latched])
        for hold in _LATCH_HOLDS.values():
            self.holds.remove(hold)

    def ask_to_place(self, attendant: Attendant) -> bool:
        """Have the robot put at the start, if it has asked for that, and say whether it had."""
        if Hold.PLACEMENT not in self.holds:
            return False
        self._ask(attendant, PLACE_ROBOT)
        self.holds.remove(Hold.PLACEMENT)
        return True

    def ask_to_stand_clear(self, attendant: Attendant) -> None:
        """Call this last before a move: whatever else is done or printed may take any time."""
        if self.check_pause() or self._warning:
            self._ask(attendant, self._warning or STAND_CLEAR)

    def _ask(self, attendant: Attendant, request: str) -> None:
        """Every request includes standing clear."""
        attendant.ask(request)
        self._paused, self._warning = False, None
        self.restart_timer()


def _warning_about(holds: HoldStore) -> str | None:
    if holds.error is None:
        return None
    return (
        "An earlier emergency stop may have been forgotten: this board does not store one, and "
        f"{holds.folder} cannot be written ({holds.error.strerror}). Make the robot safe and stand "
        f"clear. To run unattended, set {STATE_VARIABLE} to a writable folder."
    )
