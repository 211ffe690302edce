"""Opening a journal's SQLite file, wherever it lies."""

import os
import sqlite3
import sys
from pathlib import Path
from urllib.parse import quote

# With no locks, SQLite keeps the index of the write-ahead log in memory instead of in a file.
_NO_LOCKS = "win32-none" if sys.platform == "win32" else "unix-none"


def address(path: Path, options: str = "mode=rwc") -> str:
    """A URI for SQLite. It takes a plain `file:y` for one, and refuses `as_uri` of a share."""
    absolute = path.resolve().as_posix()
    slashes = "//" if absolute.startswith("/") else "///"
    return f"file:{slashes}{quote(os.fsencode(absolute), safe='/:')}?{options}"


def open_for_writing(path: Path, timeout: float = 5.0) -> sqlite3.Connection:
    return sqlite3.connect(address(path), timeout, uri=True)


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A connection in a read transaction, which leaves the database and its log as they are."""
    if has_log(path):  # Running or killed. A writable connection would fold the log in.
        usual, without_side_files = "mode=ro", f"mode=ro&vfs={_NO_LOCKS}"
    else:  # Only a writable connection removes SQLite's side files again.
        usual, without_side_files = "mode=rw", "immutable=1"
    try:
        return _begin(address(path, usual), "NORMAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise
    # SQLite could not make its side files: the disk is full or read-only. A running writer would
    # have made them already, so there is none.
    return _begin(address(path, without_side_files), "EXCLUSIVE")


def has_log(path: Path) -> bool:
    """Whether anything is in the write-ahead log. A reader may leave an empty one."""
    try:
        return Path(f"{path}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def _begin(uri: str, locking: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, uri=True)
    try:
        db.execute(f"PRAGMA locking_mode = {locking}")
        db.execute("BEGIN")
        db.execute("PRAGMA user_version")
    except BaseException:
        db.close()
        raise
    return db
