"""Starting a run."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from controller.config import Config, load_config, override_list
from controller.journal import Header, Journal, JournalWriter
from controller.journal.folder import check_vacant, new_run
from controller.learners.base import Learner
from controller.learners.catalogue import LearnerSpec, choose_learner, learner_name
from controller.matching import Expected
from controller.objective import Objective, ObjectiveFailed
from controller.robots import open_robot
from controller.run_statistics import RunStatistics
from controller.runs.audience import Audience, preparing_learner
from controller.runs.rehearsal import experience, rehearse
from controller.runs.run import Run
from controller.runs.session import learn, resumable, running
from controller.runs.source import Source
from drivers.contract import Driver
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput, printable


def train(
    task: str | Path | None = None,
    *,
    learner: str | type[Learner] | None = None,
    port: str | Path | None = None,
    driver: Driver | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    from_run: str | Path | None = None,
    out: str | Path | None = None,
    audience: Audience | None = None,
) -> Run:
    """Learn a task in its simulator, on the robot at `port`, or through a `driver` of your own.

    `settings` maps dotted config keys to values, or lists them as `key=value`. The robot is
    stopped and its driver closed when this returns or raises.
    """
    audience, source = audience or Audience(), Source.of(port, driver)
    folder = None if out is None else Path(out)
    learner = None if learner is None else learner_name(learner)
    options = {"learner.name": learner, "episodes": episodes, "max_steps": max_steps, "seed": seed}
    overrides = override_list(settings) if isinstance(settings, Mapping) else list(settings)

    with running(driver) as stack:
        config = load_config(task, overrides + override_list(options))
        if folder is not None:
            check_vacant(folder)
        earlier = None if from_run is None else stack.enter_context(Journal(from_run))
        vet = partial(_vet, config)
        driver = stack.enter_context(
            open_robot(config, source.port, audience, driver=driver, vet=vet)
        )
        robot = driver.description
        spec = _vet(config, robot)
        if spec.reason:
            audience.tell(f"Learner: {spec.name}, because {spec.reason}.")
        config = config.model_copy(update={"learner": spec.as_choice()})
        with preparing_learner(audience):
            built = spec.build(config.seed)
            if earlier:
                _warm_start(built, earlier, config, robot, audience)

        stats = RunStatistics(keep_shortest=source.external)
        run = Run(config, robot, config.budget(driver.physical), stats, port=source.port)
        run.external = source.external
        if driver.physical:
            audience.approve(run.plan("Train"))
        run.folder = stack.enter_context(new_run(folder, f"{robot.name}-{spec.name}"))
        origin = printable(str(from_run)) if earlier else None
        header, session = Header(config, robot, driver.physical, origin), source.session(0, built)
        JournalWriter.create(
            run.folder, header, session, experience(earlier, robot) if earlier else ()
        )
        if earlier:
            earlier.close()
        with resumable(run.folder, source), JournalWriter(run.folder, header) as journal:
            learn(run, source.checked(driver), built, journal, audience, session.started)
    return run


def _vet(config: Config, robot: Description) -> LearnerSpec:
    """Refuse an objective or a learner that does not suit this robot."""
    Objective.of(config, robot)
    return choose_learner(config, robot)


def _warm_start(
    learner: Learner, earlier: Journal, config: Config, robot: Description, audience: Audience
) -> None:
    Expected(earlier.header.robot, f"the run {earlier.folder}").require(robot)
    try:
        count = rehearse(learner, experience(earlier, robot), Objective.of(config, robot))
    except ObjectiveFailed as failure:
        raise BadInput(f"In the steps of {earlier.folder}, {failure}") from None
    audience.tell(f"Rehearsed {count:,} steps from {earlier.folder}.")
