"""Writing a run, so that no kill, power cut or full disk loses a robot's step."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from controller.journal.format import FILE_NAME, SCHEMA, Category, Event, Header, Session, StepCodec
from controller.steps import Step
from firmware_protocol.errors import RunFailed

DRAFT_NAME = "journal.draft"

# Simulated steps follow from the seed, so a crash loses nothing by their waiting this long.
_BATCH_SECONDS = 0.2

_PLACES = ", ".join("?" * 9)


class JournalWriter(AbstractContextManager["JournalWriter"]):
    """Appends to a run whose lock the caller holds."""

    def __init__(
        self, folder: Path, header: Header, steps: int = 0, seconds: float = 0.0, sync: bool = True
    ) -> None:
        self.folder = folder
        self._codec = StepCodec(header.robot)
        self._physical = header.physical
        self._steps = steps
        self._zero = time.monotonic() - seconds
        self._pending: list[tuple[Any, ...]] = []
        self._events: list[Event] = []
        self._flush_at = 0.0
        with _writing(folder):
            self._db = sqlite3.connect(folder / FILE_NAME)
            level = "OFF" if not sync else "FULL" if header.physical else "NORMAL"
            self._db.execute(f"PRAGMA synchronous = {level}")
            self._db.execute("PRAGMA fullfsync = ON")  # Otherwise macOS only pretends to sync.

    @staticmethod
    def create(
        folder: Path, header: Header, session: Session, rehearsals: Iterable[Iterable[Step]] = ()
    ) -> None:
        """Start a journal. It appears whole or not at all."""
        draft, codec = folder / DRAFT_NAME, StepCodec(header.robot)
        with _writing(folder):
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as db:
                db.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {SCHEMA}")
                db.execute("INSERT INTO run VALUES (?, ?, ?, ?)", header.to_row())
                db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", session)
                for part, steps in enumerate(rehearsals):
                    rows = ((part, *codec.to_row(step)) for step in steps)
                    db.executemany(f"INSERT INTO rehearsal VALUES ({_PLACES})", rows)
                db.commit()
                db.execute("PRAGMA journal_mode = WAL")
            draft.rename(folder / FILE_NAME)

    def __exit__(self, *_: object) -> None:
        with closing(self._db):
            self.flush()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._zero

    def begin_session(self, session: Session, header: Header) -> None:
        """Note a resume, and the totals that it now runs to."""
        with _writing(self.folder), self._db:
            self._db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", session)
            self._db.execute("UPDATE run SET config = ?", header.to_row()[:1])

    def record(self, step: Step) -> None:
        """Store a step, over any earlier record of it.

        On a robot each step is recorded twice, durably: as unknown before it is sent, then whole.
        """
        seconds = self.seconds
        self._pending.append((*self._codec.to_row(step), seconds))
        self._steps = step.number
        if self._physical or seconds > self._flush_at:
            self.flush()

    def truncate_episode(self) -> None:
        """End the episode under way, for a robot that must start again from home."""
        with _writing(self.folder), self._db:
            self._db.execute("UPDATE steps SET truncated = 1 WHERE number = ?", (self._steps,))

    def note(self, category: Category, kind: str, detail: str) -> None:
        """Store an event with the next flush. Syncing in mid-move would starve the heartbeat."""
        self._events.append(Event(self._steps, self.seconds, category, kind, detail))

    def flush(self) -> None:
        with _writing(self.folder), self._db:
            self._db.executemany(f"INSERT OR REPLACE INTO steps VALUES ({_PLACES})", self._pending)
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", self._events)
        self._pending.clear()
        self._events.clear()
        self._flush_at = self.seconds + _BATCH_SECONDS


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise RunFailed(
            f"Cannot write the journal in {folder}: {error}. Check that the disk has free space."
        ) from error
