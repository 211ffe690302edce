"""A run as it happens: plain lines when piped, a live view on a terminal."""

import sys
import time

from controller.cli.audience import CommandLineAudience
from controller.cli.terminal import say
from controller.runs.audience import Audience
from controller.runs.run import Run
from controller.steps import Step
from drivers.contract import Driver
from firmware_protocol.task import TaskKind

_LINES_PER_RUN = 10
_LONGEST_SILENCE = 30.0


class PlainLines(CommandLineAudience):
    def begin(self, run: Run, driver: Driver) -> None:
        self.run, budget = run, run.budget
        self.episodes_a_line = max(1, (budget.episodes or sys.maxsize) // _LINES_PER_RUN)
        self.steps_a_line = max(
            1,
            (budget.steps_without_goal or budget.steps_without_end or budget.steps)
            // _LINES_PER_RUN,
        )
        self.next_line_at = time.monotonic() + _LONGEST_SILENCE
        if run.folder:
            say(f"Run: {run.folder}")

    def see(self, step: Step) -> None:
        if self._is_milestone(step) or time.monotonic() > self.next_line_at:
            self.next_line_at = time.monotonic() + _LONGEST_SILENCE
            figures = self.run.figures
            episode = f"episode {step.episode:,}, " * (not figures.in_blocks)
            say(f"{episode}step {step.number:,}; {figures.recent()}")

    def _is_milestone(self, step: Step) -> bool:
        if step.episode % self.episodes_a_line == 0 and step.ends_episode:
            return True
        if step.number % self.steps_a_line or self.run.kind == TaskKind.GOAL:
            return False
        return not self.run.budget.episodes or self.run.stats.steps_without_end > self.steps_a_line


def audience_for_terminal(yes: bool) -> Audience:
    if not sys.stdout.isatty():
        return PlainLines(yes)
    from controller.cli.live import LiveView

    return LiveView(yes)
