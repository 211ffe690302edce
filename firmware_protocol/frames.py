"""Frames on a byte stream: a zero, the COBS form of a payload and its CRC-32, and a zero.

No zero occurs inside a frame, so a reader is back in step at the next one, whatever came before.
"""

import zlib
from typing import NamedTuple

from cobs import cobs  # type: ignore[import-untyped]

DELIMITER = b"\0"
CRC_BYTES = 4

# No frame is this long, so a stream without zeros cannot fill the memory.
LONGEST_CHUNK = 512


class Junk(NamedTuple):
    """Bytes between two zeros that are no frame: a debug print, boot noise or a damaged frame."""

    data: bytes

    def as_text(self) -> str | None:
        """What was printed, or None if this is not text."""
        try:
            text = self.data.decode()
        except UnicodeDecodeError:
            return None
        return text if all(c.isprintable() or c in "\r\n\t" for c in text) else None


def frame(payload: bytes) -> bytes:
    encoded: bytes = cobs.encode(payload + _crc(payload))
    return DELIMITER + encoded + DELIMITER


class FrameReader:
    """Cuts a stream into payloads and junk, however it is split into reads."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._overflowed = False

    def feed(self, data: bytes) -> list[bytes | Junk]:
        *chunks, self._unfinished = (self._unfinished + data).split(DELIMITER)
        found: list[bytes | Junk] = []
        for chunk in chunks:
            if chunk:
                found.append(Junk(chunk) if self._overflowed else _unframe(chunk))
            self._overflowed = False
        if len(self._unfinished) > LONGEST_CHUNK:
            found.append(Junk(self._unfinished))
            self._unfinished, self._overflowed = b"", True
        return found


def _unframe(chunk: bytes) -> bytes | Junk:
    try:
        decoded: bytes = cobs.decode(chunk)
    except cobs.DecodeError:
        return Junk(chunk)
    payload, crc = decoded[:-CRC_BYTES], decoded[-CRC_BYTES:]
    return payload if payload and crc == _crc(payload) else Junk(chunk)


def _crc(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(CRC_BYTES, "little")
