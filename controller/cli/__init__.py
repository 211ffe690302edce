"""The `tolman` command. Each subcommand is a module, imported only when it runs."""

import os
import signal
import sys
import time
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from cyclopts import App, CycloptsError, Group, Parameter

from controller.cli.terminal import warn
from firmware_protocol.errors import BadInput, RunFailed, TolmanError, unusable_path

INTERRUPTED = 130

_COMMANDS = {
    "Learning": {
        "train": "Learn a task, in the simulator or on a robot.",
        "resume": "Go on with a run from where it stopped.",
        "play": "Perform what a run learned, without learning.",
        "calibrate": "Fit the simulator to a robot's run.",
    },
    "Results": {
        "export": "Print every step of a run as CSV.",
        "report": "Write one HTML page about one or more runs.",
        "compare": "Compare learners over many simulated trials.",
        "papers": "Run both papers' experiments again.",
    },
    "At the bench": {
        "ports": "List serial ports, without opening them.",
        "flash": "Build a sketch and upload it to a board.",
        "jog": "Drive a robot by keyboard, with live readings.",
        "check": "Test a robot's firmware against the protocol.",
        "emulate": "Put a virtual robot behind a serial port.",
    },
}

# How long a stop signal is left to stop the robot and save the run before another may cut in.
_CLEAN_UP_SECONDS = 3.0


def build_app() -> App:
    app = App(
        name="tolman",
        help="Teach a small lab robot a task by trial and error.",
        version=lambda: metadata.version("tolman"),
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
        exit_on_error=False,
        print_error=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for order, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=order)
        for place, (name, summary) in enumerate(commands.items()):
            path = f"controller.cli.{name}:{name}"
            app.command(path, name=name, help=summary, group=group, sort_key=place)
    return app


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and return its exit status."""
    try:
        status = int(build_app()(list(arguments)))
        print(end="", flush=True)
        return status
    except CycloptsError as error:
        error.verbose = False
        return _report(BadInput(f"{error}\nSee 'tolman --help', or 'tolman COMMAND --help'."))
    except TolmanError as error:
        return _report(error)
    except KeyboardInterrupt as interrupt:
        warn("\n".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]))
        return INTERRUPTED
    except BrokenPipeError:
        return 0  # The reader, such as `head`, has had enough.
    except OSError as error:
        return _report(unusable_path(error) if error.filename else RunFailed(f"{error.strerror}."))


def _report(error: TolmanError) -> int:
    warn("\n".join([f"Error: {error}", *getattr(error, "__notes__", ())]))
    return error.exit_status


def main() -> None:
    _treat_stop_signals_as_ctrl_c()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Started with it closed, as some schedulers do.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # That has been dealt with, but Python would try again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _treat_stop_signals_as_ctrl_c() -> None:
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _CLEAN_UP_SECONDS
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    # Under nohup a hang-up is ignored, and must stay so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, interrupt)
