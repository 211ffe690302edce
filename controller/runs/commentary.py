"""What a run remarks on as it goes."""

from controller.learners.base import Learner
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
    def __init__(self, run: Run, learner: Learner, audience: Audience) -> None:
        self.run = run
        self.learner = learner
        self.audience = audience
        self._next_look: float | None = _PATIENCE
        self._announce_turn()

    def after(self, step: Step) -> None:
        self._announce_turn()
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

    def _announce_turn(self) -> None:
        """The learner has yet to see the latest step, so the turn is of whichever chose it."""
        if (turn := self.learner.turn) and turn.learner != self.run.acted_last:
            when = f" from step {self.run.steps:,}" if self.run.acted_last else ""
            self.audience.tell(f"Learner{when}: {turn.learner}, because {turn.reason}.")
            self.run.acted_last = turn.learner
