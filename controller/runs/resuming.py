"""Going on from where a run stopped."""

import itertools
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from controller.journal import Header, Journal, JournalWriter
from controller.journal.folder import locked
from controller.journal.tables import Monitor
from controller.robots import Expected, open_robot
from controller.runs.audience import Audience, Run, preparing_learner
from controller.runs.recall import recall
from controller.runs.session import Recorder, explained, learn, resumable, this_session
from drivers.contract import Driver
from firmware_protocol.errors import BadInput


def resume(
    run: str | Path,
    *,
    port: str | Path | None = None,
    driver: Driver | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    audience: Audience | None = None,
) -> Run:
    """Go on with a run, up to its own totals or to new ones."""
    audience = audience or Audience()
    folder = Path(run)
    with ExitStack() as stack, explained():
        if driver is not None:
            stack.enter_context(driver)
        with Journal(folder) as past:
            stats = past.stats()  # A damaged run is refused before the lock writes in its folder.
            stack.enter_context(locked(folder))
            past.require_current()
            config = past.header.config.updated(episodes=episodes, max_steps=max_steps)
            header = replace(past.header, config=config)
            budget = config.budget(header.physical)
            resumed = Run(config, header.robot, budget, stats, folder, faults=past.faults())
            seconds = [0.0, *past.seconds()]
            episode_ends = [seconds[steps] for steps in itertools.accumulate(stats.lengths)]
            started, request = past.sessions[0].started, past.open_request()
            if budget.spent(stats):
                audience.tell("The run has reached its totals. Raise --episodes or --max-steps.")
                Monitor(folder, header.robot.name, started, stats, episode_ends).close()
                return resumed

            with preparing_learner(audience):
                learner = recall(past)
            if learner.version != past.sessions[-1].learner_version:
                audience.tell(
                    f"{config.learner.name} has changed since this run stopped. It has learned "
                    "again from the journal, and may choose otherwise than it would have."
                )
            if driver is None:
                resumed.port = _port(past, port, audience)
            expected = Expected(header.robot, f"the run {folder}")
            robot = open_robot(config, resumed.port, audience, driver=driver, expected=expected)
            driver = stack.enter_context(robot)
            _require_same_robot(driver, header, folder)
            if driver.physical:
                audience.approve(resumed.plan("Resume"))
            in_place = not driver.physical and _catch_up(driver, past, audience)

        with (
            resumable(folder, resumed.port),
            JournalWriter(folder, header, stats.steps, seconds[-1]) as journal,
        ):
            journal.begin_session(this_session(resumed, learner), header)
            if request:
                Recorder(resumed, audience, journal).ask(request)
            if stats.current_length and not in_place:
                journal.truncate_episode()
                stats.close_episode(terminated=False)
                learner.end_episode()
                episode_ends.append(seconds[-1])
            learn(resumed, driver, learner, journal, audience, started, episode_ends)
    return resumed


def _port(past: Journal, given: str | Path | None, audience: Audience) -> str | None:
    if given is not None and not past.header.physical:
        raise BadInput(
            f"{past.folder} is a simulated run. To carry its experience to a robot, "
            "start a new run with 'tolman train --from RUN --port PORT'."
        )
    if given is not None or not past.header.physical:
        return None if given is None else str(given)
    last = past.sessions[-1].port
    if last is None:
        raise BadInput(f"{past.folder} ran on a driver of your own. Pass it to resume() again.")
    audience.approve(
        f"Open {last}, where this run last was. That may reboot whatever is there now."
    )
    return last


def _require_same_robot(driver: Driver, header: Header, folder: Path) -> None:
    robot, expected = driver.description, header.robot
    if (robot.label, robot.sensors, driver.physical) != (
        expected.label,
        expected.sensors,
        header.physical,
    ):
        raise BadInput(
            f"{folder} was learned on {expected.label}, and this {robot.label} is another robot "
            "or has other sensor ranges. Start from its experience with 'tolman train --from RUN'."
        )


def _catch_up(driver: Driver, past: Journal, audience: Audience) -> bool:
    """Repeat the run in a fresh simulator, and say whether that arrived where the run stopped."""
    readings = None
    for step in past.steps():
        if (readings or driver.reset()) == step.readings and step.outcome is not None:
            readings = driver.step(step.action).readings
            if readings == step.outcome.readings:
                readings = None if step.ends_episode else readings
                continue
        audience.tell(
            f"The simulator no longer repeats step {step.number:,} of this run. "
            "The learner has all its experience, and goes on from a new episode."
        )
        return False
    return True
