import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware_protocol.frames import LONGEST_CHUNK, FrameReader, Junk, frame

PAYLOAD = b"\x10\0\0move\0"


def payloads(reader, data):
    return [found for found in reader.feed(data) if not isinstance(found, Junk)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.binary(min_size=1, max_size=200), max_size=4), st.binary(), st.integers(1, 30))
def test_frames_survive_junk_before_them_and_any_split(sent, junk, size):
    stream, reader = junk + b"".join(map(frame, sent)), FrameReader()
    pieces = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert [found for piece in pieces for found in payloads(reader, piece)] == sent


def test_no_flipped_bit_passes_or_harms_the_next_frame():
    for bit in range(8, 8 * len(frame(PAYLOAD))):
        damaged = bytearray(frame(PAYLOAD))
        damaged[bit // 8] ^= 1 << bit % 8
        assert payloads(FrameReader(), bytes(damaged) + frame(b"next")) == [b"next"]


def test_mangled_streams_yield_only_what_was_sent():
    luck, reader, passed = random.Random(1), FrameReader(), 0
    sent = {luck.randbytes(luck.randint(1, 40)) for _ in range(50)}
    frames = [frame(payload) for payload in sorted(sent)]
    for _ in range(20_000):
        data = bytearray(luck.choice(frames))
        for _ in range(luck.randrange(4)):
            at = luck.randrange(len(data) + 1)
            data[at : at + luck.randrange(3)] = luck.randbytes(luck.randrange(3))
        found = payloads(reader, bytes(data))
        assert sent.issuperset(found)
        passed += len(found)
    assert 5_000 < passed < 10_000


def test_a_stream_without_zeros_is_not_hoarded_and_its_tail_is_no_frame():
    reader = FrameReader()
    assert reader.feed(b"x" * (LONGEST_CHUNK + 1)) == [Junk(b"x" * (LONGEST_CHUNK + 1))]
    assert payloads(reader, frame(b"tail")[1:] + frame(PAYLOAD)) == [PAYLOAD]


@pytest.mark.parametrize(
    ("data", "text"), [("5 µs\r\n".encode(), "5 µs\r\n"), (b"\x1b[2J", None), (b"\xff", None)]
)
def test_text_is_told_from_noise(data, text):
    assert Junk(data).as_text() == text
