"""One stretch of learning, with everything that happens in it journalled."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from controller import stopping
from controller.journal import Journal, JournalWriter
from controller.journal.monitor import Monitor
from controller.learners.base import Learner
from controller.loop import drive, short_collections
from controller.objective import Objective, ObjectiveFailed
from controller.runs.audience import Audience
from controller.runs.commentary import Commentary
from controller.runs.run import Run
from controller.runs.snapshots import Snapshots
from controller.runs.source import Source
from drivers.contract import Attendant, Driver
from drivers.simulator import uncovered_steps
from firmware_protocol.errors import BadInput, RunFailed, TolmanError, unusable_path
from firmware_protocol.shell import command_line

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


def learn(
    run: Run,
    driver: Driver,
    learner: Learner,
    journal: JournalWriter,
    audience: Audience,
    started: float,
    seconds: Sequence[float] = (),
) -> None:
    """Spend the run's budget. However that ends, the robot is stopped before anything else."""
    driver.attendant = Recorder(run, audience, journal)
    at_once, commentary = not driver.replayable, Commentary(run, learner, audience)
    snapshots = Snapshots(learner, journal)
    steps = drive(
        driver,
        learner,
        run.budget,
        run.stats,
        objective=Objective.of(run.config, run.robot),
        before_step=journal.record if at_once else None,
        after_teaching=snapshots.after_step,
    )
    with (
        Monitor(journal.folder, run.robot.name, started, run, seconds) as monitor,
        on_show(run, driver, audience),
    ):
        for step in steps:
            journal.record(step, at_once)
            monitor.add(step, journal.seconds)
            commentary.after(step)
            audience.see(step)
    snapshots.save()


def unanswered(past: Journal, driver: Driver) -> str | None:
    """What the run's operator never confirmed, unless the driver is about to ask it anyway."""
    request = past.open_request()
    return None if request == driver.pending_request else request


@contextmanager
def running(driver: Driver | None) -> Iterator[ExitStack]:
    """Around all of `train`, `resume` or `play`. A driver that was passed is closed in any case."""
    with stopping.on_signals(), ExitStack() as stack, explained():
        if driver is not None:
            stack.enter_context(driver)
        yield stack


@contextmanager
def on_show(run: Run, driver: Driver, audience: Audience) -> Iterator[None]:
    try:
        with driver:
            run.uncovered = uncovered_steps(driver)
            audience.begin(run, driver)
            with short_collections():
                yield
    finally:
        audience.end()


@contextmanager
def resumable(folder: Path, source: Source) -> Iterator[None]:
    """Add the way to go on to whatever stops a run."""
    try:
        with explained():
            yield
    except ObjectiveFailed as stop:
        command = command_line("tolman", "train", "--from", folder)
        stop.add_note(f"The run is saved. With the objective mended, go on with: {command} ...")
        raise
    except BadInput as stop:  # A resume would meet it again.
        stop.add_note(f"The steps so far are saved in {folder}.")
        raise
    except (TolmanError, KeyboardInterrupt) as stop:
        stop.add_note(f"The run is saved. Go on with: {source.how_to_resume(folder)}")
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
