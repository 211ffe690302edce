"""The `tolman` command. Each subcommand is a module, imported only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from cyclopts import App, CycloptsError, Group, Parameter

from controller import stopping
from controller.cli.terminal import warn
from firmware_protocol.errors import BadInput, RunFailed, TolmanError, unusable_path

INTERRUPTED = 130

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_COMMANDS = {
    "Learning": {
        "train": "Learn a task, in the simulator or on a robot.",
        "resume": "Go on with a run from where it stopped.",
        "play": "Perform what a run learned, without learning.",
        "deploy": "Write what a run learned as Python and C, for a robot on its own.",
        "calibrate": "Make a simulator of a robot from its runs.",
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
    )
    for order, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=order)
        for place, (name, summary) in enumerate(commands.items()):
            path = f"controller.cli.{name}:{name}"
            app.command(path, name=name, help=summary, group=group, sort_key=place)
    return app


def run(arguments: Sequence[str], after_imports: Callable[[], None] = lambda: None) -> int:
    """Carry out one command line, and return its exit status."""
    try:
        with stopping.on_signals(_stop_signals()):
            command, bound, _ = build_app().parse_args(list(arguments))
            after_imports()
            command(*bound.args, **bound.kwargs)
        print(end="", flush=True)
        return 0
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
    # Imports make many objects and no garbage. Collecting those, as they come and again on the way
    # out, would take a quarter of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # A shell starts background jobs deaf to Ctrl-C, and one that moves a robot must not be.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Started with it closed, as some schedulers do.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    status = run(sys.argv[1:], after_imports=gc.freeze)
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:  # That has been dealt with, but Python would try again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _stop_signals() -> list[int]:
    """A closed terminal stops a run too, unless nohup has said to ignore that."""
    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
