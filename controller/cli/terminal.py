"""Talking with the person at the terminal. Whatever is printed here is plain text."""

import sys
from collections import Counter
from contextlib import suppress
from typing import TextIO

from controller.cli import keyboard
from drivers.contract import Attendant
from firmware_protocol.errors import BadInput, RunFailed, printable

# A noisy line brings thousands of faults. Past this many of a kind, only the summary counts them.
_FAULTS_SHOWN = 5


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    # A closed pipe or terminal is no reason to stop a robot in mid-run.
    with suppress(OSError):
        spelt = printable(text).encode(stream.encoding or "utf-8", "backslashreplace")
        print(spelt.decode(stream.encoding or "utf-8"), file=stream, flush=True)


def confirm(question: str, yes: bool) -> None:
    """Show what is about to happen, and raise unless the user agrees."""
    say(question)
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInput("There is no terminal to ask on. Add --yes to go ahead.")
    if _answer("Go ahead? [y/N] ") not in ("y", "yes"):
        raise RunFailed("Cancelled, and nothing has moved.")


def _answer(prompt: str) -> str | None:
    keyboard.forget_typed_keys()  # One pressed hours ago must not answer for the operator.
    print(prompt, end="", file=sys.stderr, flush=True)
    line = keyboard.read_line()
    return line.strip().lower() if line else None


class TerminalAttendant(Attendant):
    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()

    def note_fault(self, kind: str, detail: str) -> None:
        self.seen[kind] += 1
        if self.seen[kind] <= _FAULTS_SHOWN:
            more = " (Any more of these are only counted.)" * (self.seen[kind] == _FAULTS_SHOWN)
            warn(f"Fault, {kind}: {detail}{more}")

    def note_text(self, text: str) -> None:
        warn(f"The robot says: {text}")

    def ask(self, request: str) -> None:
        """`--yes` never answers this: it takes a person who can see the robot."""
        if not sys.stdin.isatty():
            raise RunFailed(f"The robot needs an operator, and there is no terminal. {request}")
        warn(request)
        if (
            _answer("Press Enter when that is done and hands are clear, or Ctrl-C to stop. ")
            is None
        ):
            raise RunFailed(f"The robot needs an operator. {request}")
