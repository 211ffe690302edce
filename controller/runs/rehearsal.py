"""Starting from the experience of another run."""

from collections.abc import Iterable, Iterator

from controller.journal import Journal
from controller.learners.base import Learner
from controller.loop import teach
from controller.steps import Step
from firmware_protocol.description import Description, Readings


def experience(journal: Journal, robot: Description) -> Iterator[Iterator[Step]]:
    """All that a run learned from, a run at a time, cut to the ranges of this robot's sensors."""

    def clip(readings: Readings) -> Readings:
        pairs = zip(robot.sensors, readings, strict=True)
        return tuple(min(max(value, sensor.low), sensor.high) for sensor, value in pairs)

    def fit(step: Step) -> Step:
        outcome = step.outcome and step.outcome._replace(readings=clip(step.outcome.readings))
        return step._replace(readings=clip(step.readings), outcome=outcome)

    for steps in (*journal.rehearsals(), journal.steps()):
        yield steps if robot.sensors == journal.header.robot.sensors else map(fit, steps)


def rehearse(learner: Learner, rehearsals: Iterable[Iterable[Step]]) -> int:
    """Teach a learner the experience of earlier runs, and count the steps."""
    count = 0
    for steps in rehearsals:
        step = None
        for step in steps:
            teach(learner, step)
            count += 1
        if step is not None:
            if not step.ends_episode:
                learner.end_episode()
            learner.end_rehearsal()
    return count
