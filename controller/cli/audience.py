"""The person who started a run from the command line."""

from controller.cli.terminal import TerminalAttendant, confirm, say
from controller.runs.audience import Audience


class CommandLineAudience(TerminalAttendant, Audience):
    def __init__(self, yes: bool) -> None:
        super().__init__()
        self.yes = yes

    def tell(self, news: str) -> None:
        say(news)

    def approve(self, plan: str) -> None:
        confirm(plan, self.yes)
