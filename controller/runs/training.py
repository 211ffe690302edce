"""Starting a run."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from controller.config import load_config, override_list
from controller.journal import Header, Journal, JournalWriter
from controller.journal.folder import check_vacant, new_run
from controller.learners.base import Learner
from controller.learners.catalogue import choose_learner, learner_name
from controller.robots import Expected, open_robot
from controller.runs.audience import Audience, Run, preparing_learner
from controller.runs.rehearsal import experience, rehearse
from controller.runs.session import explained, learn, resumable, this_session
from controller.steps import RunStatistics
from drivers.contract import Driver
from firmware_protocol.errors import printable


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
    audience = audience or Audience()
    port = None if port is None else str(port)
    folder = None if out is None else Path(out)
    learner = None if learner is None else learner_name(learner)
    options = {"learner.name": learner, "episodes": episodes, "max_steps": max_steps, "seed": seed}
    overrides = override_list(settings) if isinstance(settings, Mapping) else list(settings)

    with ExitStack() as stack, explained():
        if driver is not None:
            stack.enter_context(driver)
        config = load_config(task, overrides + override_list(options))
        if folder is not None:
            check_vacant(folder)
        source = None if from_run is None else stack.enter_context(Journal(from_run))
        vet = partial(choose_learner, config)
        driver = stack.enter_context(open_robot(config, port, audience, driver=driver, vet=vet))
        robot = driver.description
        if source:
            Expected(source.header.robot, f"the run {source.folder}").require(robot)

        spec = choose_learner(config, robot)
        if spec.reason:
            audience.tell(f"Learner: {spec.name}, because {spec.reason}.")
        config = config.model_copy(update={"learner": spec.as_choice()})
        with preparing_learner(audience):
            pupil = spec.build(config.seed)
            if source:
                count = rehearse(pupil, experience(source, robot))
                audience.tell(f"Rehearsed {count:,} steps from {source.folder}.")

        run = Run(config, robot, config.budget(driver.physical), RunStatistics(), port=port)
        if driver.physical:
            audience.approve(run.plan("Train"))
        run.folder = stack.enter_context(new_run(folder, f"{robot.name}-{spec.name}"))
        header = Header(
            config, robot, driver.physical, printable(str(from_run)) if source else None
        )
        session = this_session(run, pupil)
        JournalWriter.create(
            run.folder, header, session, experience(source, robot) if source else ()
        )
        with resumable(run.folder, port), JournalWriter(run.folder, header) as journal:
            learn(run, driver, pupil, journal, audience, session.started)
    return run
