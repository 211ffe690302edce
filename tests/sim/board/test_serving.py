import os
from contextlib import closing

import pytest

from firmware_protocol.errors import BadInput
from firmware_protocol.messages import Request, RequestKind
from sim.board.cable import Cable
from sim.board.faults import BYTE_FAULTS, Faults, parse_rates
from sim.board.serve import open_outlet
from tests.systems import needs_ptys


class Echo:
    """A board that sends back one byte a millisecond, as a real UART would."""

    def __init__(self):
        self.waiting = b""

    def write(self, data):
        self.waiting += data

    def advance(self, seconds):
        count = round(seconds * 1000)
        sent, self.waiting = self.waiting[:count], self.waiting[count:]
        return sent


FRAMES = b"".join(Request(RequestKind.HELLO, 1, number).framed() for number in range(20))


def echoed(faults):
    cable = Cable(Echo(), faults)
    cable.write(FRAMES)
    return b"".join(cable.advance(0.005) for _ in range(400))


def test_a_sound_cable_changes_nothing():
    assert echoed(Faults()) == FRAMES


def test_faults_follow_from_the_seed():
    first, again, other = (echoed(Faults(dict.fromkeys(BYTE_FAULTS, 0.1), s)) for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["dorp=0.1"], "Did you mean drop"),
        (["drop"], "KIND=RATE"),
        (["drop=5"], "from 0 to 1"),
        (["drop=nan"], "from 0 to 1"),
        (["drop=0.1", "drop=0.2"], "twice"),
    ],
)
def test_a_bad_fault_is_refused(options, complaint):
    with pytest.raises(BadInput, match=complaint):
        Faults(parse_rates(options))


@needs_ptys
def test_the_link_lasts_as_long_as_the_outlet_and_is_not_shared(tmp_path):
    link = tmp_path / "robot"
    with closing(open_outlet(str(link))):
        with pytest.raises(BadInput, match="exists"):
            open_outlet(str(link))
        assert link.is_char_device()
    assert not link.is_symlink()


@needs_ptys
def test_a_stale_link_is_replaced(tmp_path):
    (link := tmp_path / "robot").symlink_to("/dev/pts/999999")
    with closing(open_outlet(str(link))):
        assert link.is_char_device()


@needs_ptys
def test_so_is_one_whose_pty_number_has_been_reused(tmp_path):
    with closing(open_outlet(str(tmp_path / "newer"))):
        (link := tmp_path / "robot").symlink_to(reused := (tmp_path / "newer").readlink())
        os.utime(link, (0, 0), follow_symlinks=False)
        with closing(open_outlet(str(link))):
            assert link.readlink() != reused


@needs_ptys
def test_nothing_else_is_replaced(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "dangling").symlink_to("elsewhere")
    for name in ("file", "dangling", "no/folder"):
        with pytest.raises(BadInput, match="Give another --link"):
            open_outlet(str(tmp_path / name))
    assert (tmp_path / "file").read_text() == "mine"
    assert (tmp_path / "dangling").readlink().name == "elsewhere"


@pytest.mark.parametrize("url", ["socket://0.0.0.0:0", "socket://127.0.0.1", "tcp://127.0.0.1:0"])
def test_only_a_loopback_socket_is_offered(url, mocker):
    listen = mocker.patch("socket.create_server")
    with pytest.raises(BadInput, match="the form is"):
        open_outlet(url)
    listen.assert_not_called()
