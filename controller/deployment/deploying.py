"""`deploy`: from a run to a program, its score and its files."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from controller.deployment.distilling import distil
from controller.deployment.files import check_replaceable, signed, write_sources
from controller.deployment.judge import Judge
from controller.deployment.program import Scale, size_in_words
from controller.deployment.simulators import simulation_for
from controller.deployment.sources import HEADER, PYTHON, Writer
from controller.deployment.teacher import Teacher
from controller.deployment.trials import Deployed, Score
from controller.deployment.tuning import TUNING
from controller.journal import Journal
from controller.learners.uniform import Uniform
from controller.runs.audience import Audience, preparing_learner
from controller.runs.performer import recall_performer
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from firmware_protocol.task import TaskKind

# Of the simulator's seeds, a run has this many for choosing a program and as many for scoring it.
_SEEDS = 1_000_000


@dataclass(frozen=True)
class Deployment:
    """A policy's two sources, and its score beside others' on the same fresh episodes."""

    robot: Description
    python: str
    c: str
    form: str  # "table", "automaton" or "tree".
    states: int
    rules: int
    simulator: str
    faithful: bool  # Whether the learner does in it about as it did in training.
    kind: TaskKind
    score: Score
    learner_score: Score
    random_score: Score

    @property
    def size(self) -> str:
        return size_in_words(self.form, self.states, self.rules)

    @property
    def shortfall(self) -> float:
        """The share of the learner's lead over random actions that is lost.

        With a goal, it is how much longer the episodes are, as a share of the learner's.
        """
        if self.kind == TaskKind.GOAL:
            return self.score.length / self.learner_score.length - 1
        lead = self.learner_score.reward - self.random_score.reward
        return (self.learner_score.reward - self.score.reward) / lead if lead > 0 else 0.0


def deploy(
    run: str | Path, *, out: str | Path | None = None, audience: Audience | None = None
) -> Deployment:
    """Turn a run's policy into policy.py and policy.h, in the folder `out` if one is given."""
    audience = audience or Audience()
    with Journal(run) as journal:
        if out is not None:
            check_replaceable(Path(out), (PYTHON, HEADER))
        config, robot, trained = journal.header.config, journal.header.robot, journal.stats()
        seen = sorted({step.readings for step in journal.steps() if not step.flawed})
        if not seen:
            raise BadInput(f"{run} has no steps, so it has no policy. Resume it first.")
        with preparing_learner(audience):
            performer = recall_performer(journal, trained)
        trials, where, faithful = simulation_for(journal, trained, performer)
    random = Uniform(robot, Uniform.Settings(), config.seed)
    first_seed = (2 * config.seed + 1) * _SEEDS % 2**31

    audience.tell(f"Watching the learner in {where}.")
    teacher = Teacher(performer, trials, itertools.count(first_seed))
    columns = zip(*seen, *(step.readings for step in teacher.steps), strict=True)
    writer = Writer(robot, list(map(Scale.of, robot.sensors, columns)), teacher.guard())
    with threadpool_limits(1):  # The matrices are small, and threads wait long on a busy machine.
        program = distil(Judge(teacher, writer, random), seen, audience.tell)
    python, c = (signed(name, writer.source(name, program)) for name in (PYTHON, HEADER))

    audience.tell("Scoring it on new episodes.")
    learners = trials.play_for(performer, itertools.count(first_seed + _SEEDS), TUNING.scored_steps)
    seeds = range(first_seed + _SEEDS, first_seed + _SEEDS + len(learners))
    own, randoms = (list(trials.play(policy, seeds)) for policy in (Deployed(python), random))
    if out is not None:
        write_sources(Path(out), {PYTHON: python, HEADER: c})
    scores = map(trials.score, (own, learners, randoms))
    size = program.form, len(program.trees), program.rules
    return Deployment(robot, python, c, *size, where, faithful, trials.kind, *scores)
