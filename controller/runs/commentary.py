"""What a run remarks on as it goes."""

from controller.run_statistics import BLOCK_STEPS
from controller.runs.audience import Audience
from controller.runs.run import Run
from controller.steps import Step
from firmware_protocol.task import TaskKind

# The steps after which a run says that it has found no goal, or may say that it has levelled off.
_PATIENCE = 1000

# Looking for a level takes a pass over the run, so a long one looks less often.
_GROWTH_BETWEEN_LOOKS = 1.02


class Commentary:
    def __init__(self, run: Run, audience: Audience) -> None:
        self.run = run
        self.audience = audience
        self._next_look: float | None = _PATIENCE

    def after(self, step: Step) -> None:
        if step.number % BLOCK_STEPS:
            return
        figures = self.run.figures
        if step.number == _PATIENCE and figures.kind == TaskKind.GOAL and not figures.successes:
            what = "reached a goal" if figures.failures else "ended the task"
            self.audience.tell(
                f"No episode has {what} in {_PATIENCE:,} steps. If that is more than "
                "chance should need, check that the goal can be reached and is reported."
            )
        if self._next_look is not None and step.number >= self._next_look:
            self._next_look = step.number * _GROWTH_BETWEEN_LOOKS
            # A rate that has been flat from the start may only mean that learning is yet to begin.
            if level_from := figures.levelled_off_at:
                self._next_look = None
                self.audience.tell(
                    f"Learning levelled off at about step {level_from:,}, "
                    f"at {figures.late_reward_rate:z.3g} a step. Ctrl-C stops and saves the run."
                )
