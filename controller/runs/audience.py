"""What a run shows to whoever started it."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from controller.budget import Budget
from controller.config import Config
from controller.steps import RunStatistics, Step
from drivers.contract import Attendant, Driver
from firmware_protocol.description import Description

LATE_EPISODES = 10

_SHORT_WAIT_SECONDS = 3.0


@dataclass
class Run:
    """A run under way or done, as `train`, `resume` and `play` return it."""

    config: Config
    robot: Description
    budget: Budget
    stats: RunStatistics
    folder: Path | None = None
    port: str | None = None
    faults: Counter[str] = field(default_factory=Counter)
    physical: bool = False

    @property
    def steps(self) -> int:
        return self.stats.steps

    @property
    def episode_lengths(self) -> list[int]:
        return self.stats.lengths.tolist()

    @property
    def late_length(self) -> float | None:
        """The mean length of the last ten episodes."""
        return fmean(self.stats.lengths[-LATE_EPISODES:]) if self.stats.episodes else None

    @property
    def optimum(self) -> float | None:
        """The best mean episode length in the task's simulator, where that is known."""
        return self.config.optimum()

    @property
    def wasted_steps(self) -> float | None:
        """Steps beyond what the best policy would need to complete the task as often."""
        optimum = self.optimum
        return None if optimum is None else self.steps - optimum * sum(self.stats.terminated)

    def plan(self, verb: str) -> str:
        """Which robot will move, and for how long at most."""
        where = f" on {self.port}" if self.port else ""
        goal = f"until episode {self.budget.episodes:,}, " if self.budget.episodes else ""
        steps = self.budget.steps - self.steps
        return f"{verb} {self.robot.label}{where}, {goal}for at most {steps:,} steps."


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
