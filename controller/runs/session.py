"""One stretch of learning, with everything that happens in it journalled."""

import shlex
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from controller.journal import JournalWriter, Session
from controller.journal.tables import Monitor
from controller.learners.base import Learner
from controller.loop import drive
from controller.runs.audience import Audience, Run
from drivers.contract import Attendant, Driver
from firmware_protocol.errors import RunFailed, TolmanError, unusable_path

# The steps after which a run with no ending yet says so.
_PATIENCE = 1000

# A print in the firmware's main loop would otherwise fill the disk and the screen.
_MOST_LINES_A_STEP = 20


class Recorder(Attendant):
    """Counts a driver's faults, and journals all that it says before passing it on."""

    drives_unattended = True

    def __init__(self, run: Run, audience: Audience, journal: JournalWriter) -> None:
        self.run = run
        self.audience = audience
        self.journal = journal
        self.talkative_step, self.lines = 0, 0

    def note_fault(self, kind: str, detail: str) -> None:
        self.run.faults[kind] += 1
        self.journal.note("fault", kind, detail)
        self.audience.note_fault(kind, detail)

    def note_text(self, text: str) -> None:
        self.lines = self.lines + 1 if self.talkative_step == self.run.steps else 1
        self.talkative_step = self.run.steps
        if self.lines == _MOST_LINES_A_STEP + 1:
            text = "(Any more lines during this step are left out.)"
        if self.lines <= _MOST_LINES_A_STEP + 1:
            self.journal.note("text", "", text)
            self.audience.note_text(text)

    def ask(self, request: str) -> None:
        # A request with no answer after it is asked again on resuming, whatever the board forgot.
        self.journal.note("request", "", request)
        self.journal.flush()
        self.audience.ask(request)
        self.journal.note("answer", "", request)
        self.journal.flush()


def this_session(run: Run, learner: Learner) -> Session:
    version = metadata.version("tolman")
    return Session(time.time(), run.steps + 1, run.port, version, learner.version)


def learn(
    run: Run,
    driver: Driver,
    learner: Learner,
    journal: JournalWriter,
    audience: Audience,
    started: float,
    episode_ends: Sequence[float] = (),
) -> None:
    """Spend the run's budget. However that ends, the robot is stopped before anything else."""
    stats = run.stats
    driver.attendant = Recorder(run, audience, journal)
    record_intent = journal.record if driver.physical else None
    with (
        Monitor(journal.folder, run.robot.name, started, stats, episode_ends) as monitor,
        on_show(run, driver, audience),
    ):
        for step in drive(driver, learner, run.budget, stats, before_step=record_intent):
            journal.record(step)
            if step.ends_episode:
                monitor.add_last_episode(stats, journal.seconds)
            if step.number == _PATIENCE and not any(stats.terminated):
                audience.tell(
                    f"No episode has ended the task in {_PATIENCE:,} steps. If that is more than "
                    "chance should need, check that the goal can be reached and is reported."
                )
            audience.see(step)


@contextmanager
def on_show(run: Run, driver: Driver, audience: Audience) -> Iterator[None]:
    try:
        with driver:
            audience.begin(run, driver)
            yield
    finally:
        audience.end()


@contextmanager
def resumable(folder: Path, port: str | None) -> Iterator[None]:
    """Add the command that goes on to whatever stops a run."""
    try:
        with explained():
            yield
    except (TolmanError, KeyboardInterrupt) as stop:
        command = ["tolman", "resume", str(folder), *(["--port", port] if port else [])]
        stop.add_note(f"The run is saved. Go on with: {shlex.join(command)}")
        raise


@contextmanager
def explained() -> Iterator[None]:
    """Turn a crash, most likely in a user's learner or environment, into a cause and a place."""
    try:
        yield
    except TolmanError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise unusable_path(error) from error
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise RunFailed(
            f"{type(error).__name__} in {place.name} ({place.filename}, line {place.lineno}): "
            f"{error}"
        ) from error
