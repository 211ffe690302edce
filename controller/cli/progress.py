"""A run as it happens: plain lines when piped, a live view on a terminal."""

import sys
import time

from controller.cli.terminal import TerminalAttendant, confirm, say
from controller.runs.audience import Audience, Run
from controller.steps import Step
from drivers.contract import Driver

_LINES_PER_RUN = 10
_LONGEST_SILENCE = 30.0


class CommandLineAudience(TerminalAttendant, Audience):
    def __init__(self, yes: bool) -> None:
        super().__init__()
        self.yes = yes

    def tell(self, news: str) -> None:
        say(news)

    def approve(self, plan: str) -> None:
        confirm(plan, self.yes)


class PlainLines(CommandLineAudience):
    def begin(self, run: Run, driver: Driver) -> None:
        self.run = run
        self.episodes_a_line = max(1, (run.budget.episodes or sys.maxsize) // _LINES_PER_RUN)
        self.next_line_at = time.monotonic() + _LONGEST_SILENCE
        if run.folder:
            say(f"Run: {run.folder}")

    def see(self, step: Step) -> None:
        milestone = step.episode % self.episodes_a_line == 0 and step.ends_episode
        if milestone or time.monotonic() > self.next_line_at:
            self.next_line_at = time.monotonic() + _LONGEST_SILENCE
            say(f"episode {step.episode:,}, step {step.number:,}; {recent_lengths(self.run)}")


def recent_lengths(run: Run, count: int = 8) -> str:
    return f"recent lengths: {' '.join(map(str, run.stats.lengths[-count:])) or 'none yet'}"


def audience_for_terminal(yes: bool) -> Audience:
    if not sys.stdout.isatty():
        return PlainLines(yes)
    from controller.cli.live import LiveView

    return LiveView(yes)
