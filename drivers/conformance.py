"""Checks that a board keeps the rules of docs/protocol.md, whoever wrote its firmware.

They go by the board's replies and its count of moves, never by its readings: an action that runs
twice often leaves the same readings as one that runs once.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from drivers.link.port import LinkLost
from drivers.link.rig import Rig, Violation, require
from firmware_protocol.description import Description
from firmware_protocol.messages import (
    WRAP,
    Latch,
    Malformed,
    ReplyKind,
    Request,
    RequestKind,
    Result,
    State,
    Verdict,
)

PROMISED_STOP_SECONDS = 0.5
ACTIONS_TRIED_IN_SILENCE = 4
ACTIONS_IN_OTHER_CHECKS = 2


class Finding(NamedTuple):
    rule: str
    grade: Literal["ok", "FAIL", "skip"]
    detail: str = ""


class Untestable(Exception):
    """This robot offers no way to put a rule to the test."""


def starts_disarmed(rig: Rig) -> None:
    rig.connect()
    require(
        rig.command(RequestKind.ACT).verdict == Verdict.REFUSED,
        "it took an action before any reset",
    )


def performs_each_action(rig: Rig) -> None:
    for action, name in enumerate(rig.robot.actions):
        rig.make_ready()
        before = rig.channel.hello().moves
        result = rig.command(RequestKind.ACT, action)
        rig.require_sound(result)
        after = rig.channel.hello()
        moves = (after.moves - before) % WRAP
        require(moves == 1, f"it counted {moves} moves for one {name!r}")
        expected = State.READY if result.verdict == Verdict.DONE else State.DISARMED
        require(after.state == expected, f"it was {after.state.name} after {result.verdict.name}")


def replays_a_repeat(rig: Rig) -> None:
    rig.make_ready()
    request = rig.next_command(RequestKind.ACT)
    first = rig.send(request)
    before = rig.channel.hello().moves
    second = rig.send(request)
    require(rig.channel.hello().moves == before, "it ran the action again")
    require(second.kind == ReplyKind.REPLAY, "it treated the repeat as a new command")
    require(second.body == first.body, "the replayed result differs from the first")


def ignores_other_numbers(rig: Rig) -> None:
    rig.make_ready()
    old = rig.next_command(RequestKind.ACT)
    rig.send(old)
    rig.command(RequestKind.ACT, len(rig.robot.actions))  # Uses up a number without moving.
    rig.require_ignored(old.framed(), "an old command")
    rig.require_ignored(old._replace(number=old.number + 3).framed(), "a command out of turn")


def ignores_other_hosts(rig: Rig) -> None:
    rig.make_ready()
    host, status = rig.channel.host, rig.channel.hello()
    stranger = Request(RequestKind.ACT, host.token ^ 1, host.number + 1)
    rig.require_ignored(stranger.framed(), "a command with another token")
    require(rig.send(stranger).kind == ReplyKind.STRANGER, "it did not answer STRANGER")
    connect = host.connect(status)._replace(token=stranger.token)
    late = connect._replace(number=(status.connections - 1) % WRAP)
    rig.require_ignored(late.framed(), "a late CONNECT")
    rig.require_ignored(
        connect._replace(argument=status.boot ^ 1).framed(), "another boot's CONNECT"
    )


def ignores_damage(rig: Rig) -> None:
    rig.make_ready()
    host = rig.channel.host
    frame = Request(RequestKind.ACT, host.token, host.number + 1).framed()
    for at in range(1, len(frame) - 1):
        flipped = frame[:at] + bytes([frame[at] ^ 1 << at % 8]) + frame[at + 1 :]
        rig.require_ignored(flipped, "a command with a flipped bit")
        rig.require_ignored(frame[:at] + frame[at + 1 :], "a command with a byte missing")
    rig.require_ignored(b"AT+GCAP\r\n" * 4, "text")


def refuses_unknown_action(rig: Rig) -> None:
    rig.make_ready()
    verdict = rig.command(RequestKind.ACT, len(rig.robot.actions)).verdict
    require(verdict == Verdict.REFUSED, f"it answered {verdict.name}")


def stops_without_latching(rig: Rig) -> None:
    rig.make_ready()
    status = rig.query(RequestKind.STOP)
    require(status.state == State.DISARMED, "it stayed armed")
    require(not status.yours, "it kept the connection")
    require(status.latch == Latch.NONE, "it set a latch")


def latches_emergency_stop(rig: Rig) -> None:
    rig.connect()
    with rig.interlock.ignoring_latches():
        require(rig.query(RequestKind.EMERGENCY_STOP).latch == Latch.EMERGENCY, "it set no latch")
        require(rig.channel.connect().latch == Latch.EMERGENCY, "a new connection lifted the latch")
        verdict = rig.command(RequestKind.RESET).verdict
        require(verdict == Verdict.REFUSED, "it took a reset while latched")
        verdict = rig.command(RequestKind.CLEAR).verdict
        require(verdict == Verdict.CLEARED, "CLEAR did not lift the latch")
    require(rig.command(RequestKind.ACT).verdict == Verdict.REFUSED, "CLEAR armed it")


def halts_in_silence(rig: Rig) -> None:
    for action in range(len(rig.robot.actions))[-ACTIONS_TRIED_IN_SILENCE:]:
        rig.make_ready()
        request = rig.next_command(RequestKind.ACT, action)
        rig.channel.port.write(request.framed())
        rig.computer.sleep(PROMISED_STOP_SECONDS)
        require(rig.channel.hello().state != State.MOVING, "it was still moving")
        if Result.unpack(rig.send(request).body).verdict == Verdict.HALTED:
            return
    raise Untestable("no action took long enough")


# The one that cuts a move short comes last, as it may leave the robot lost.
CHECKS: dict[str, Callable[[Rig], None]] = {
    "A new connection starts disarmed": starts_disarmed,
    "A reset and each action give readings in range": performs_each_action,
    "A repeated command is replayed, and does not run twice": replays_a_repeat,
    "Commands out of sequence do not run": ignores_other_numbers,
    "Frames from other connections and boots do nothing": ignores_other_hosts,
    "Damaged frames and text do nothing": ignores_damage,
    "An unknown action is refused": refuses_unknown_action,
    "STOP disarms, and sets no latch": stops_without_latching,
    "An emergency stop holds until it is cleared": latches_emergency_stop,
    "A move stops within 500 ms of the host falling silent": halts_in_silence,
}


def most_actions(robot: Description) -> int:
    """How many actions the checks ask of a board that keeps the rules."""
    return len(robot.actions) + ACTIONS_IN_OTHER_CHECKS + ACTIONS_TRIED_IN_SILENCE


def run_checks(rig: Rig) -> Iterator[Finding]:
    for rule, check in CHECKS.items():
        try:
            check(rig)
        except Untestable as reason:
            yield Finding(rule, "skip", str(reason))
        except (Violation, LinkLost, Malformed) as violation:
            # Whatever it is doing now, it should not go on while the finding is read.
            rig.channel.stop()
            yield Finding(rule, "FAIL", str(violation))
        else:
            yield Finding(rule, "ok")
