"""`tolman report`."""

from pathlib import Path

from controller.cli.terminal import say
from controller.report.files import check_file_name, write
from controller.report.page import OPENING, render_report
from firmware_protocol.errors import BadInput

_NAME = "report.html"


def report(*runs: Path, out: Path | None = None) -> None:
    """Write one self-contained HTML page about one or more runs.

    Parameters
    ----------
    runs
        The runs' folders. They may still be running.
    out
        The page. By default, report.html in the run's folder, or in this one for several runs.
    """
    if out is not None:
        check_file_name(out, (".html", ".htm"))
    else:
        out = runs[0] / _NAME if len(runs) == 1 else Path(_NAME)
        if not _free_or_ours(out):
            raise BadInput(f"{out} exists, and is no report of Tolman's. Name a file with --out.")
    write(out, render_report(runs).encode())
    say(str(out))


def _free_or_ours(path: Path) -> bool:
    if path.is_symlink():  # In someone else's run, it could point anywhere.
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(OPENING)) == OPENING.encode()
    except OSError:
        return not path.exists()
