"""A board on the test bench, to be sent good requests and bad."""

import math
import statistics

from drivers.contract import Attendant
from drivers.link.computer import Computer
from drivers.link.driver import LATCHES, PLACE_ROBOT
from drivers.link.finder import Finder
from drivers.link.port import LinkLost
from drivers.link.settings import LinkSettings
from firmware_protocol.errors import RunFailed
from firmware_protocol.messages import (
    MEASURED,
    Malformed,
    Reply,
    ReplyKind,
    Request,
    RequestKind,
    Result,
    State,
    Status,
    Verdict,
)

ROUND_TRIPS = 25


class Breach(Exception):
    """The board broke a rule."""


def require(condition: bool, breach: str) -> None:
    if not condition:
        raise Breach(breach)


class Rig:
    """A board under test. Unlike the driver, it hides no fault and recovers from none."""

    def __init__(
        self,
        port: str,
        settings: LinkSettings,
        attendant: Attendant,
        computer: Computer | None = None,
    ) -> None:
        self.attendant = attendant
        self.computer = computer or Computer()
        finder = Finder(port, settings, self.computer, listener=lambda note: None)
        self.channel = finder.first_contact()
        self.robot, self.longest_reset_ms = finder.nameplate

    def close(self) -> None:
        self.channel.close()

    def round_trip(self) -> float:
        times = []
        for _ in range(ROUND_TRIPS):
            start = self.computer.now()
            try:
                self.channel.hello()
            except (LinkLost, Malformed) as failure:
                raise RunFailed(f"The board stopped answering: {failure}.") from None
            times.append(self.computer.now() - start)
        return statistics.median(times)

    def next_command(self, kind: RequestKind, argument: int = 0) -> Request:
        return self.channel.host.command(kind, argument)

    def send(self, request: Request) -> Reply:
        is_reset = request.kind == RequestKind.RESET
        move_ms = self.longest_reset_ms if is_reset else self.robot.longest_action_ms
        return self.channel.exchange(request, move_ms)

    def command(self, kind: RequestKind, argument: int = 0) -> Result:
        reply = self.send(self.next_command(kind, argument))
        require(reply.kind != ReplyKind.STRANGER, "it forgot the connection, as if it had rebooted")
        return Result.unpack(reply.body)

    def query(self, kind: RequestKind) -> Status:
        return Status.unpack(self.send(self.channel.host.query(kind)).body)

    def connect(self) -> None:
        """Start afresh. A latch that no check set is the operator's to clear."""
        if latch := self.channel.connect().latch:
            self.attendant.ask(LATCHES[latch][1])
            require(
                self.command(RequestKind.CLEAR).verdict == Verdict.CLEARED, "its latch stays set"
            )

    def make_ready(self) -> None:
        status = self.channel.hello()
        if status.yours and status.state == State.READY:
            return
        self.connect()
        result = self.command(RequestKind.RESET)
        if result.verdict == Verdict.NEEDS_OPERATOR:
            self.attendant.ask(PLACE_ROBOT)
            result = self.command(RequestKind.RESET, True)
        require(result.verdict == Verdict.DONE, f"a reset ended in {result.verdict.name}")
        self.require_sound(result._replace(reward=0.0))

    def require_sound(self, result: Result) -> None:
        require(result.verdict in MEASURED, f"an action ended in {result.verdict.name}")
        require(math.isfinite(result.reward), f"the reward was {result.reward}")
        if flaw := self.robot.flaw_in(result.readings):
            raise Breach(flaw)

    def require_ignored(self, data: bytes, what: str) -> None:
        """Bytes are handled in order, so the second status shows whatever these did."""
        before = self.channel.hello()
        self.channel.port.write(data)
        after = self.channel.hello()
        require(after.moves == before.moves, f"{what} made it move")
        require(after == before, f"{what} changed its state")
