"""`tolman export`."""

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
    with Journal(run) as journal:
        export_steps(journal, sys.stdout)
