"""What it takes to sit at the far end of a cable: bytes in, time passing, bytes out."""

from typing import Protocol


class Board(Protocol):
    def write(self, data: bytes) -> None:
        """These bytes have just come from the host."""

    def advance(self, seconds: float) -> bytes:
        """Let time pass, perhaps none, and give all that the board has sent since the last call."""

    def idle_seconds(self) -> float:
        """How long `advance` may be put off if the host sends nothing."""

    def reboot(self) -> None:
        """Press the reset button. The world stays as it is."""
