"""What a run shows to whoever started it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from controller.runs.run import Run
from controller.steps import Step
from drivers.contract import Attendant, Driver

_SHORT_WAIT_SECONDS = 3.0


class Audience(Attendant):
    """Subclass this to watch a run. As it stands it is silent, and agrees to start."""

    drives_unattended = True

    def tell(self, news: str) -> None:
        """Something that the user should know."""

    def approve(self, plan: str) -> None:
        """A robot is about to be disturbed. Raise to prevent it."""

    def begin(self, run: Run, driver: Driver) -> None:
        """The first step is next."""

    def see(self, step: Step) -> None:
        """A step has been taken and recorded."""

    def end(self) -> None:
        """The run is over, however it ended, and the robot has been stopped."""


@contextmanager
def preparing_learner(audience: Audience) -> Iterator[None]:
    """Explain the wait, if there turns out to be one."""
    news = "Preparing the learner: compiling it on first use, or going over earlier steps."
    timer = threading.Timer(_SHORT_WAIT_SECONDS, audience.tell, [news])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
