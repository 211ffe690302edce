"""Only what is typed after a question answers it."""

import importlib.util
import os
import sys
from types import SimpleNamespace

import pytest

from controller.cli import keyboard, terminal
from tests.systems import needs_ptys


def ask():
    terminal.TerminalAttendant().ask("Stand clear.")


def test_on_windows_an_earlier_enter_is_dropped(monkeypatch):
    typed, waiting_at_the_question = list("\r\r"), []
    console = SimpleNamespace(kbhit=lambda: bool(typed), getwch=typed.pop)
    windows_keyboard = importlib.util.module_from_spec(keyboard.__spec__)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setitem(sys.modules, "msvcrt", console)
        keyboard.__spec__.loader.exec_module(windows_keyboard)
    monkeypatch.setattr(terminal, "keyboard", windows_keyboard)

    def readline():
        waiting_at_the_question.append(len(typed))
        return "\n"

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=readline))
    ask()
    assert waiting_at_the_question == [0]


@needs_ptys
def test_a_second_enter_does_not_answer_the_next_question(monkeypatch):
    keys, tty = os.openpty()
    answers = [b"\n\n", b"\x04"]
    prompt = SimpleNamespace(
        encoding=None,
        flush=lambda: None,
        write=lambda text: "Press Enter" in text and os.write(keys, answers.pop(0)),
    )
    with os.fdopen(tty) as stdin, os.fdopen(keys), monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stderr", prompt)
        with keyboard.single_keys():
            ask()
            with pytest.raises(terminal.RunFailed, match="needs an operator"):
                ask()
