"""Ctrl-C and its kin, as a request to stop that is never lost.

Python raises KeyboardInterrupt in whatever code happens to be running. A finaliser, a ctypes
callback or a bare `except` swallows it, and Numba's glue crashes on it. So the request is kept:
it is raised again until the program is unwinding from it, and the loop checks it before each move.
"""

import _thread
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

_REPEAT_SECONDS = 0.05

# How long one request is left to stop the robot and save the run before another may cut in.
_CLEAN_UP_SECONDS = 3.0

# Modules that are called from native code which does not expect an exception.
_NATIVE_GLUE = ("llvmlite", "numba.core.serialize", "numba.core.codegen")

_requested_at: float | None = None


def check() -> None:
    """Raise if a stop has been requested, whatever became of the first exception."""
    if _requested_at is not None and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


@contextmanager
def on_signals(signals: Sequence[int] = (signal.SIGINT,)) -> Iterator[None]:
    """Take these signals as requests to stop, apart from any that a program handles itself."""
    global _requested_at
    in_main_thread = threading.current_thread() is threading.main_thread()
    unclaimed = (signal.SIG_DFL, signal.default_int_handler)
    ours = [each for each in signals if in_main_thread and signal.getsignal(each) in unclaimed]
    if not ours:
        yield
        return
    handler = _Handler()
    previous = {each: signal.signal(each, handler) for each in ours}
    try:
        yield
        check()
    except Exception as error:
        if _requested_at is None:
            raise
        # An import, for one, turns the interrupt into an error of its own.
        interrupt = KeyboardInterrupt()
        for note in getattr(error, "__notes__", ()):
            interrupt.add_note(note)
        raise interrupt from error
    finally:
        handler.close()
        for each, earlier in previous.items():
            signal.signal(each, earlier)
        _requested_at = None


class _Handler:
    def __init__(self) -> None:
        self._open = True
        self._repeating = False
        self._repeater: threading.Thread | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        global _requested_at
        repeated, self._repeating = self._repeating, False
        if not self._open:
            return
        if _requested_at is None:
            _requested_at = time.monotonic()
            self._repeater = threading.Thread(target=self._repeat, args=(number,), daemon=True)
            self._repeater.start()
        impatient = not repeated and time.monotonic() > _requested_at + _CLEAN_UP_SECONDS
        if impatient or not (_is_unwinding() or _in_native_glue(frame)):
            raise KeyboardInterrupt

    def close(self) -> None:
        self._open = False
        if self._repeater:
            self._repeater.join()

    def _repeat(self, number: int) -> None:
        while self._open:
            time.sleep(_REPEAT_SECONDS)
            self._repeating = True
            _thread.interrupt_main(signal.Signals(number))


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _in_native_glue(frame: FrameType | None) -> bool:
    """Generated code counts too, since Numba calls that of named tuples."""
    for each, _ in traceback.walk_stack(frame):
        module = each.f_globals.get("__name__", "")
        generated = each.f_code.co_filename == "<string>" and module != "__main__"
        if generated or module.startswith(_NATIVE_GLUE):
            return True
    return False
