"""`tolman export`."""

import io
import sys
from pathlib import Path

from controller.journal import Journal
from controller.journal.export import export_steps


def export(run: Path, /) -> None:
    """Print every step of a run as CSV, with the readings taken after it.

    Parameters
    ----------
    run
        The run's folder. It may still be running.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Left alone, Windows would write its local code page, and turn each \n into \r\n.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    with Journal(run) as journal:
        export_steps(journal, sys.stdout)
