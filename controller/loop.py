"""The one loop that puts a learner in charge of a robot."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from controller.learners.base import Learner, Transition
from controller.steps import Step, Tally
from drivers.contract import Driver, Outcome, StepLost
from firmware_protocol.errors import RunFailed


class Budget(NamedTuple):
    """Totals for the whole run, and the length at which an episode is cut off."""

    steps: int
    episodes: int | None = None
    episode_limit: int | None = None

    def spent(self, tally: Tally) -> bool:
        return tally.steps >= self.steps or (
            self.episodes is not None and tally.episodes >= self.episodes
        )


def drive(
    driver: Driver,
    learner: Learner,
    budget: Budget,
    tally: Tally,
    *,
    learning: bool = True,
    before_step: Callable[[Step], None] | None = None,
) -> Iterator[Step]:
    """Go on from `tally` until the budget is spent.

    Each step is yielded before the learner sees it, so that a learner's failure cannot lose it.
    """
    choose = learner.choose if learning else learner.perform
    actions = range(len(driver.description.actions))
    while not budget.spent(tally):
        readings = tally.readings or driver.reset()
        number, episode = tally.steps + 1, tally.episodes + 1
        action = choose(readings, number)
        if action not in actions:
            raise RunFailed(
                f"{type(learner).__name__} chose {action!r} at step {number}. "
                f"An action is a number from 0 to {actions[-1]}."
            )
        action = int(action)
        if before_step:
            before_step(Step(number, episode, readings, action, None))
        outcome: Outcome | None
        try:
            outcome = driver.step(action)
        except StepLost:
            outcome = None
        else:
            if tally.current_length + 1 == budget.episode_limit and not outcome.terminated:
                outcome = outcome._replace(truncated=True)
        step = Step(number, episode, readings, action, outcome)
        tally.add(step)
        yield step
        teach(learner, step, learning)


def teach(learner: Learner, step: Step, learning: bool = True) -> None:
    """Show a learner one step, live or from a journal. An unknown outcome is never learned."""
    _, _, readings, action, outcome = step
    if outcome is not None:
        transition = Transition(
            readings, action, outcome.reward, outcome.readings, outcome.terminated
        )
        if learning:
            learner.observe(transition)
        else:
            learner.follow(transition)
    if step.ends_episode:
        learner.end_episode()


def run_trial(driver: Driver, learner: Learner, budget: Budget) -> Tally:
    """Learn from scratch, keeping nothing but the totals."""
    tally = Tally()
    for _ in drive(driver, learner, budget, tally):
        pass
    return tally
