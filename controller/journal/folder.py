"""A run's folder: never an earlier run's, and never two processes' at once."""

import itertools
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from controller.journal.database import open_for_writing
from controller.journal.format import FILE_NAME
from controller.journal.writer import DRAFT_NAME
from firmware_protocol.errors import BadInput, RunFailed

_LOCK_NAME = "lock"


def check_vacant(folder: Path) -> None:
    """Refuse a folder that holds anything but the leavings of a run that never began."""
    if (folder / FILE_NAME).exists():
        raise BadInput(
            f"{folder} already holds a run. Go on with 'tolman resume', or choose another --out."
        )
    leavings = {_LOCK_NAME, DRAFT_NAME}
    if folder.is_file() or any(entry.name not in leavings for entry in folder.glob("*")):
        raise BadInput(f"{folder} exists and is not an empty folder. Choose another --out.")


@contextmanager
def new_run(folder: Path | None, title: str) -> Iterator[Path]:
    """Make and lock a folder: the one asked for, or else the next free `runs/TITLE-N`."""
    try:
        folder = folder or _numbered_folder(title)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot make {error.filename}: {error.strerror}.") from None
    with locked(folder):
        check_vacant(folder)
        yield folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a run. SQLite's own lock works on every system, and dies with its process."""
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(closing(open_for_writing(folder / _LOCK_NAME, 0.1)))
            try:
                lock.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                    f"PRAGMA user_version = {os.getpid()}; BEGIN IMMEDIATE"
                )
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                (holder,) = lock.execute("PRAGMA user_version").fetchone()
                raise RunFailed(
                    f"{folder} is in use by tolman process {holder}. Stop it, or let it finish."
                ) from None
        except sqlite3.Error as error:
            raise RunFailed(f"Cannot write {folder / _LOCK_NAME}: {error}.") from None
        yield


def _numbered_folder(title: str) -> Path:
    stem = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
    Path("runs").mkdir(exist_ok=True)
    numbers = itertools.count(1)
    while True:
        folder = Path("runs", f"{stem}-{next(numbers)}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
