"""The one loop that puts a learner in charge of a robot."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from controller import stopping
from controller.budget import Budget
from controller.learners.base import Learner, Transition
from controller.objective import Objective, ObjectiveFailed
from controller.run_statistics import RunStatistics
from controller.steps import Step, within_range
from drivers.contract import Driver, MoveFailed, Outcome, StepLost
from firmware_protocol.description import Description, Readings
from firmware_protocol.errors import RunFailed


def drive(
    driver: Driver,
    learner: Learner,
    budget: Budget,
    stats: RunStatistics,
    *,
    objective: Objective | None = None,
    learning: bool = True,
    before_step: Callable[[Step], None] | None = None,
    after_teaching: Callable[[Step], None] | None = None,
) -> Iterator[Step]:
    """Go on from `stats` until the budget is spent.

    Each step is yielded before the learner sees it, so that a learner's failure cannot lose it.
    """
    robot, pace = driver.description, _Pace(driver) if driver.keeps_pace else None
    choose = learner.choose if learning else learner.perform
    first, losses, loss = stats.steps, 0, ""
    while not budget.spent(stats):
        stopping.check()
        readings = stats.readings or robot.clamp(driver.reset())
        number, episode = stats.steps + 1, stats.episodes + 1
        if pace and pace.overdue is not None:
            step = Step(number, episode, readings, pace.overdue, None, late=True)
        else:
            action = _checked(choose(readings, number), learner, robot, number)
            step = Step(number, episode, readings, action, None)
        stopping.check()
        if before_step:
            before_step(step)
        report = failure = None
        try:
            report = driver.step(step.action)
        except StepLost as error:
            step = step._replace(failed=isinstance(error, MoveFailed))
            losses, loss = losses + 1, str(error)
        if pace:
            step = pace.as_taken(step)
        if report:
            if stats.current_length + 1 == budget.episode_limit and not report.terminated:
                report = report._replace(truncated=True)
            try:
                step = judged(step, report, robot, objective, stats.reported_readings)
            except ObjectiveFailed as error:
                step, failure = step._replace(report=report), error
        if pace and step.ends_episode:
            pace.end_episode()
        stats.add(step)
        yield step
        if failure:
            raise failure
        teach(learner, step, learning)
        if after_teaching:
            after_teaching(step)
    if losses and losses == stats.steps - first:
        raise RunFailed(f"Not one of {losses:,} steps had an outcome to learn from. {loss}")


class _Pace:
    """A paced robot repeats its last action if the next is late. That one is then offered again."""

    def __init__(self, driver: Driver) -> None:
        self.overdue: int | None = None
        self._driver = driver
        self._last_taken = 0

    def as_taken(self, offered: Step) -> Step:
        if self._driver.missed_period:
            self.overdue = offered.action
            return offered._replace(action=self._last_taken, late=True)
        self.overdue, self._last_taken = None, offered.action
        return offered

    def end_episode(self) -> None:
        self.overdue = None
        self._driver.stop_pacing()


def judged(
    step: Step,
    report: Outcome,
    robot: Description,
    objective: Objective | None,
    last: Readings | None,
) -> Step:
    """A step with what its report comes to. `last` is the report before, in the same episode."""
    outcome, success = report, None
    if objective:
        outcome, success = objective.judge(last or step.readings, step.action, report)
    outcome = within_range(outcome, robot)
    differing = None if outcome == report else report
    number, episode, readings, action = step[:4]
    return Step(
        number, episode, readings, action, outcome, False, differing, success, late=step.late
    )


def teach(learner: Learner, step: Step, learning: bool = True) -> None:
    """Show a learner one step, live or from a journal. An unknown outcome is never learned."""
    readings, action, outcome = step.readings, step.action, step.outcome
    if outcome is not None and not step.flawed:
        transition = Transition(
            readings, action, outcome.reward, outcome.readings, outcome.terminated
        )
        if learning:
            learner.observe(transition)
        else:
            learner.follow(transition)
        if step.late:
            learner.forget_plan()
    elif step.failed and learning:
        learner.observe_failure(readings, action)
    if step.ends_episode or step.flawed:
        learner.end_episode()


def run_trial(driver: Driver, learner: Learner, budget: Budget) -> RunStatistics:
    """Learn from scratch, keeping nothing but the totals."""
    stats = RunStatistics()
    for _ in drive(driver, learner, budget, stats):
        pass
    return stats


@contextmanager
def short_collections() -> Iterator[None]:
    """Hide what exists so far from the garbage collector, or it stalls a step on all of Numba."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _checked(action: int, learner: Learner, robot: Description, number: int) -> int:
    if action not in range(len(robot.actions)):
        raise RunFailed(
            f"{type(learner).__name__} chose {action!r} at step {number}. "
            f"An action is a number from 0 to {len(robot.actions) - 1}."
        )
    return int(action)
