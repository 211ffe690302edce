"""A learner's state follows from the journal. This is how."""

from controller.journal import Journal
from controller.learners.base import Learner
from controller.learners.catalogue import choose_learner
from controller.loop import teach
from controller.runs.rehearsal import rehearse


def recall(journal: Journal) -> Learner:
    """The run's learner, as it was after the last step."""
    header = journal.header
    learner = choose_learner(header.config, header.robot).build(header.config.seed)
    rehearse(learner, journal.rehearsals())
    for step in journal.steps():
        teach(learner, step)
    return learner
