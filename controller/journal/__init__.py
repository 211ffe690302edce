"""The journal is the run: one SQLite database, from which everything else follows."""

from controller.journal.format import Event, Header, Session
from controller.journal.reader import Journal
from controller.journal.writer import JournalWriter

__all__ = ["Event", "Header", "Journal", "JournalWriter", "Session"]
