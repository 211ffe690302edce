"""Reading a run, finished or running, without changing it."""

import hashlib
import os
import sqlite3
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from controller.journal.format import (
    APPLICATION_ID,
    FILE_NAME,
    FORMAT_VERSION,
    STEP_FIELDS,
    Event,
    Header,
    Session,
    StepCodec,
)
from controller.steps import RunStatistics, Step
from firmware_protocol.errors import BadInput, RunFailed


class Journal(AbstractContextManager["Journal"]):
    """A run as it stood at the moment of opening."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        path = self.folder / FILE_NAME
        if not path.is_file():
            raise BadInput(f"{self.folder} is not a run: it has no {FILE_NAME}.")
        with self._reading():
            self._db = sqlite3.connect(f"{path.resolve().as_uri()}?{_access(path)}", uri=True)
            try:
                self._db.execute("BEGIN")
                self._check_format()
                self.header = Header.from_row(*self._db.execute("SELECT * FROM run").fetchone())
                self.sessions = [Session(*row) for row in self._rows("sessions")]
                if not self.sessions:
                    raise ValueError("it records no session")
            except BaseException:
                self._db.close()
                raise

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def steps(self) -> Iterator[Step]:
        return self._steps(f"SELECT {STEP_FIELDS} FROM steps ORDER BY number")

    def rehearsals(self) -> Iterator[Iterator[Step]]:
        """The steps copied from earlier runs, a run at a time, oldest first."""
        with self._reading():
            parts = self._db.execute("SELECT DISTINCT part FROM rehearsal ORDER BY part").fetchall()
        query = f"SELECT {STEP_FIELDS} FROM rehearsal WHERE part = ? ORDER BY rowid"
        return (self._steps(query, part) for (part,) in parts)

    def stats(self) -> RunStatistics:
        stats = RunStatistics()
        for step in self.steps():
            stats.add(step)
        return stats

    def fingerprint(self, steps: int) -> str:
        """A hash of the rehearsal and of the first so many steps, for caches to go by.

        Whether the last of those was cut off is left out, since a resume may cut it off later.
        """
        digest = hashlib.sha256()
        fields = "episode, before, action, after, reward, terminated"
        with self._reading():
            for query, values in (
                (f"SELECT {fields} FROM rehearsal ORDER BY rowid", ()),
                (f"SELECT {fields} FROM steps WHERE number <= ? ORDER BY number", (steps,)),
            ):
                for row in self._db.execute(query, values):
                    digest.update(repr(row).encode())
        return digest.hexdigest()

    def seconds(self) -> Iterator[float]:
        """When each step ended, in seconds of running time. Pauses between sessions don't count."""
        with self._reading():
            for (seconds,) in self._db.execute("SELECT seconds FROM steps ORDER BY number"):
                yield float(seconds)

    def events(self) -> Iterator[Event]:
        with self._reading():
            yield from (Event(*row) for row in self._rows("events"))

    def faults(self) -> Counter[str]:
        return Counter(event.kind for event in self.events() if event.category == "fault")

    def open_request(self) -> str | None:
        """What the operator was asked and never confirmed, such as to clear an emergency stop."""
        request = None
        for event in self.events():
            if event.category in ("request", "answer"):
                request = event.detail if event.category == "request" else None
        return request

    def require_current(self) -> None:
        """Fail if anything has been written since the moment of opening."""
        with self._reading():
            then = self._db.execute("PRAGMA data_version").fetchone()
            self._db.rollback()
            if self._db.execute("PRAGMA data_version").fetchone() != then:
                raise RunFailed(f"Another process has only just left {self.folder}. Try again.")

    def _rows(self, table: str) -> Iterator[Any]:
        return self._db.execute(f"SELECT * FROM {table} ORDER BY rowid")

    def _steps(self, query: str, *parameters: object) -> Iterator[Step]:
        codec, step = StepCodec(self.header.robot), None
        with self._reading():
            for row in self._db.execute(query, parameters):
                step = codec.from_row(row, step)
                yield step

    def _check_format(self) -> None:
        def pragma(name: str) -> Any:
            return self._db.execute(f"PRAGMA {name}").fetchone()[0]

        version = pragma("user_version")
        if version > FORMAT_VERSION:
            raise BadInput(
                f"{self.folder} is stored in format {version}, newer than this Tolman's "
                f"{FORMAT_VERSION}. Upgrade Tolman to open it; the run is untouched."
            )
        if pragma("application_id") != APPLICATION_ID or version < 1:
            raise ValueError("it is not a Tolman journal")
        if (verdict := pragma("quick_check(1)")) != "ok":
            raise ValueError(" ".join(verdict.split()))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, struct.error, ValueError, TypeError, KeyError) as error:
            raise BadInput(
                f"{self.folder / FILE_NAME} is damaged or unreadable ({error}). "
                "It has been left untouched: restore it from a copy, or start a new run."
            ) from None


def _access(path: Path) -> str:
    """The way to open a write-ahead database that leaves its folder as it was."""
    if Path(f"{path}-wal").exists():
        return "mode=ro"  # Running or killed. A writable connection would fold the log in.
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return "mode=rw"  # Only a writable connection removes SQLite's side files again.
    return "immutable=1"
