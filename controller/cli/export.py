"""`tolman export`."""

import errno
import io
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from controller.journal import Journal
from controller.journal.export import export_steps


def export(run: Path, /, *, full: Annotated[bool, Parameter(show_default=False)] = False) -> None:
    """Print every step of a run as CSV, with the readings taken after it.

    Parameters
    ----------
    run
        The run's folder. It may still be running.
    full
        Add how each step came out, and the reward and ending that the robot itself reported.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Left alone, Windows would write its local code page, and turn each \n into \r\n.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    with Journal(run) as journal:
        try:
            export_steps(journal, sys.stdout, full)
            sys.stdout.flush()
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL:
                raise BrokenPipeError from None  # That is how Windows reports a closed pipe.
            raise
