"""The live view of a run: a bar with the time left, recent episodes and a picture."""

import time
from datetime import timedelta
from statistics import fmean

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from controller.cli.audience import CommandLineAudience
from controller.cli.pictures import picture
from controller.figures import LATE_EPISODES
from controller.runs.run import Run
from controller.steps import Step
from drivers.contract import Driver
from firmware_protocol.description import Readings

_REFRESHES_A_SECOND = 8


class LiveView(CommandLineAudience):
    """Rich redraws from a thread of its own, so a step costs only an assignment."""

    live: Live | None = None

    def begin(self, run: Run, driver: Driver) -> None:
        self.run, self.driver = run, driver
        self.readings: Readings | None = None
        self.started, self.steps_before = time.monotonic(), run.steps
        self.live = Live(get_renderable=self.render, refresh_per_second=_REFRESHES_A_SECOND)
        self.live.start()

    def see(self, step: Step) -> None:
        if step.outcome is not None:
            self.readings = step.outcome.readings

    def ask(self, request: str) -> None:
        if self.live is None:
            super().ask(request)
        else:  # The view would draw over the prompt.
            self.end()
            super().ask(request)
            self.begin(self.run, self.driver)

    def end(self) -> None:
        if self.live is not None:
            self.live.stop()
            self.live = None

    def render(self) -> RenderableType:
        run, budget = self.run, self.run.budget.in_force(self.run.stats)
        share, count = run.steps / budget.steps, f"step {run.steps:,} of {budget.steps:,}"
        if budget.episodes:
            share = max(share, run.stats.episodes / budget.episodes)
            count = f"episode {run.stats.episodes:,} of {budget.episodes:,}, step {run.steps:,}"
        bar = Table.grid(padding=(0, 2))
        bar.add_row(ProgressBar(1, share, width=24), Text(count), Text(self.time_left()))
        scene = picture(run.config.world, self.driver, self.readings) if self.readings else ""
        return Group(Text(scene, no_wrap=True), bar, Text(run.figures.recent()))

    def time_left(self) -> str:
        """Episodes shorten as the robot learns, so recent ones are the guide."""
        run, budget = self.run, self.run.budget.in_force(self.run.stats)
        steps_left: float = budget.steps - run.steps
        if budget.episodes:
            if not (recent := run.stats.lengths[-LATE_EPISODES:]):
                return ""
            episodes_left = budget.episodes - run.stats.episodes
            steps_left = min(steps_left, episodes_left * fmean(recent))
        pace = (time.monotonic() - self.started) / max(1, run.steps - self.steps_before)
        return f"{timedelta(seconds=round(min(steps_left * pace, 1e9)))} left"
