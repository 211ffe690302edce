"""The one loop that puts a learner in charge of a robot."""

from collections.abc import Callable, Iterator

from controller.budget import Budget
from controller.learners.base import Learner, Transition
from controller.steps import RunStatistics, Step
from drivers.contract import Driver, MoveFailed, Outcome, StepLost
from firmware_protocol.errors import RunFailed


def drive(
    driver: Driver,
    learner: Learner,
    budget: Budget,
    stats: RunStatistics,
    *,
    learning: bool = True,
    before_step: Callable[[Step], None] | None = None,
) -> Iterator[Step]:
    """Go on from `stats` until the budget is spent.

    Each step is yielded before the learner sees it, so that a learner's failure cannot lose it.
    """
    choose = learner.choose if learning else learner.perform
    actions = range(len(driver.description.actions))
    while not budget.spent(stats):
        readings = stats.readings or driver.reset()
        number, episode = stats.steps + 1, stats.episodes + 1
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
        except StepLost as loss:
            outcome, failed = None, isinstance(loss, MoveFailed)
        else:
            failed = False
            if stats.current_length + 1 == budget.episode_limit and not outcome.terminated:
                outcome = outcome._replace(truncated=True)
        step = Step(number, episode, readings, action, outcome, failed)
        stats.add(step)
        yield step
        teach(learner, step, learning)


def teach(learner: Learner, step: Step, learning: bool = True) -> None:
    """Show a learner one step, live or from a journal. An unknown outcome is never learned."""
    readings, action, outcome = step.readings, step.action, step.outcome
    if step.failed and learning:
        learner.observe_failure(readings, action)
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


def run_trial(driver: Driver, learner: Learner, budget: Budget) -> RunStatistics:
    """Learn from scratch, keeping nothing but the totals."""
    stats = RunStatistics()
    for _ in drive(driver, learner, budget, stats):
        pass
    return stats
