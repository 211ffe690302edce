import pytest

from firmware_protocol.host import LEAST_RETRY_SECONDS, MOST_RETRY_SECONDS, Fault, Host
from firmware_protocol.messages import Reply, ReplyKind, RequestKind

TOKEN = 5


def sending_times(host, start, seconds):
    return [ms for ms in range(round(seconds * 1000)) if host.poll(start + ms / 1000)]


@pytest.mark.parametrize(
    ("round_trip", "wait"),
    [(0.001, LEAST_RETRY_SECONDS), (0.04, 0.04), (0.3, MOST_RETRY_SECONDS)],
)
def test_the_retry_timer_follows_the_round_trip(round_trip, wait):
    host = Host(TOKEN, 0)
    for second in range(50):
        request = host.begin(host.command(RequestKind.ACT), second).request
        host.poll(second)
        host.receive(Reply(ReplyKind.RESULT, TOKEN, request.number).framed(), second + round_trip)
    host.begin(host.command(RequestKind.ACT), 50)
    assert sending_times(host, 50, 0.2)[1] == pytest.approx(1000 * wait, abs=2)
    assert [note.kind for note in host.take_notes()] == ["retry"]


def test_busy_brings_heartbeats_and_is_no_fault():
    host = Host(TOKEN, 0)
    exchange = host.begin(host.command(RequestKind.ACT), 0)
    host.poll(0)
    host.receive(Reply(ReplyKind.BUSY, TOKEN, 1).framed(), 0)
    assert len(sending_times(host, 0, 1)) == 19
    assert exchange.reply is None
    assert host.take_notes() == []


def test_hellos_are_spaced_out():
    host = Host(TOKEN, 0)
    host.begin(host.query(RequestKind.HELLO), 0)
    assert sending_times(host, 0, 1) == [0, 250, 500, 750]


def test_only_the_fitting_reply_counts():
    host = Host(TOKEN, 0)
    exchange = host.begin(host.command(RequestKind.ACT), 0)
    echo = host.poll(0)
    strays = [
        (ReplyKind.RESULT, TOKEN + 1, 1),
        (ReplyKind.RESULT, TOKEN, 0),
        (ReplyKind.STATUS, TOKEN, 1),
    ]
    host.receive(echo + b"".join(Reply(*stray).framed() for stray in strays), 0)
    assert exchange.reply is None
    host.receive(Reply(ReplyKind.REPLAY, TOKEN, 1).framed(), 0)
    assert exchange.reply.kind == ReplyKind.REPLAY
    assert host.take_notes() == [Fault("retry", "a result went missing, and the board replayed it")]
