"""Which simulator stands for a run's robot."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from controller.config import Config, GymSettings
from controller.deployment.trials import Trials
from controller.deployment.tuning import TUNING
from controller.figures import Figures
from controller.journal import Journal
from controller.learners.base import Learner
from controller.objective import Objective
from controller.robots import open_robot, open_simulator
from controller.run_statistics import RunStatistics
from controller.runs.playing import default_episode_limit
from drivers.contract import Driver
from drivers.simulator import simulate
from drivers.wrapper import Delayed
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from firmware_protocol.task import TaskKind
from sim.catalogue import WORLDS, fitter_class, settings_class
from sim.world import WorldSettings

_LONGEST_WITH_GOAL, _LONGEST_WITHOUT_GOAL = 3000, 500

# Two figures are alike to within this share of either, or this share of the rewards' range.
_ALIKE, _NOISE = 0.25, 0.05

_OF_THE_TASK = "the task's simulator"
_LEARNED_TASK = "the task's learned simulator, which charges for leaving its data"
_LEARNED_NOW = "a simulator learned from the run's steps, which charges for leaving them"


class Simulation(NamedTuple):
    trials: Trials
    name: str
    faithful: bool


def simulation_for(journal: Journal, trained: RunStatistics, performer: Learner) -> Simulation:
    """The one that the run was made in, or else the first that is faithful, or else the last."""
    config, robot = journal.header.config, journal.header.robot
    figures = Figures(trained, config.declared_kind() or trained.shown_kind())
    longest = _LONGEST_WITH_GOAL if figures.kind == TaskKind.GOAL else _LONGEST_WITHOUT_GOAL
    limit = min(config.episode_limit or default_episode_limit(figures), longest)
    for name, simulator in _simulators(journal):
        objective, paced = Objective.of(config, robot), partial(_paced_as, robot, simulator)
        trials = Trials(paced, objective, figures.kind, limit, trained.running_rewards)
        own = name in (_OF_THE_TASK, _LEARNED_TASK) and not journal.external
        if faithful := own or _does_as_well(trials, performer, figures):
            break
    return Simulation(trials, name, faithful)


def _simulators(journal: Journal) -> Iterator[tuple[str, Callable[[int], Driver]]]:
    """Each takes a seed. The later ones take seconds to make."""
    config, robot = journal.header.config, journal.header.robot
    if _has_simulator(config):
        with open_robot(config) as driver:
            alike = not journal.external or _is_alike(robot, driver.description)
        if alike:
            from_data = isinstance(config.world, WorldSettings) and config.world.from_data
            yield (
                _LEARNED_TASK if from_data else _OF_THE_TASK,
                lambda seed: open_simulator(config.model_copy(update={"seed": seed})),
            )

    from controller.calibration import calibrate
    from controller.learned_world import learned_world

    if any(fitter.suits(robot) for fitter in filter(None, map(fitter_class, WORLDS))):
        with suppress(BadInput):  # The robot only looks like one of those.
            settings = calibrate(journal.folder).fit.settings
            world = settings_class(settings["kind"]).model_validate(settings)
            if _is_alike(robot, world.describe()):
                yield f"a {world.kind} fitted to the run's steps", partial(simulate, world)
    yield _LEARNED_NOW, partial(simulate, learned_world(journal))


def _has_simulator(config: Config) -> bool:
    """A Gymnasium task that may be hardware is not even opened."""
    if not isinstance(world := config.world, GymSettings):
        return world is not None
    if world.simulated is not None:
        return world.simulated
    from gymnasium import registry

    return any(
        world.id in (spec.id, spec.name) and str(spec.entry_point).startswith("gymnasium.")
        for spec in registry.values()
    )


def _is_alike(robot: Description, simulated: Description) -> bool:
    return simulated.period_ms in (0, robot.period_ms) and not robot.difference_from(simulated)


def _paced_as(robot: Description, simulator: Callable[[int], Driver], seed: int) -> Driver:
    """For a paced robot, a simulator that waits between steps is given the delay."""
    driver = simulator(seed)
    waits = not driver.description.period_ms
    return Delayed(driver, robot.period_ms) if robot.period_ms and waits else driver


def _does_as_well(trials: Trials, performer: Learner, trained: Figures) -> bool:
    """Whether the learner does in a simulator about as it did late in its run."""
    score = trials.score(trials.play_for(performer, itertools.count(), TUNING.compared_steps))
    late_length = min(trained.late_length or math.inf, trials.limit)
    if trials.kind == TaskKind.GOAL:
        reaches = 1 - score.missed / score.episodes >= (trained.late_success_rate or 0) - _ALIKE
        length = score.length_unless_missed or trials.limit
        return reaches and math.isclose(length, late_length, rel_tol=_ALIKE)
    lasts = not score.missed or score.length >= (1 - _ALIKE) * late_length
    noise = _NOISE * max(trials.rewards.high - trials.rewards.low, 0)
    rates = score.reward / score.length, trained.late_reward_rate or 0
    return lasts and math.isclose(*rates, rel_tol=_ALIKE, abs_tol=noise)
