"""What every preset must do. A new world's preset is tested here with no edit."""

import pytest

from controller import train
from controller.cli.pictures import picture
from controller.config import PRESETS, load_config
from controller.report.page import render_report
from drivers.contract import Driver, MoveFailed
from drivers.simulator import SimulatorDriver
from firmware_protocol.task import TaskKind
from sim.catalogue import pictures_of
from tests.benches import Lab, wander
from tests.commands import export


def variants(preset):
    """The preset, and then with each of its switches thrown."""
    world = load_config(preset).world
    switches = [f"world.{key}={not on}" for key, on in world if isinstance(on, bool)]
    return [(preset, overrides) for overrides in ([], *([each] for each in switches))]


every_variant = pytest.mark.parametrize(
    ("preset", "overrides"), [each for preset in PRESETS for each in variants(preset)], ids=str
)


class RobotThatJams(Driver):
    """Gives only readings, as a robot on a port does, and fails its last move."""

    physical = True

    def __init__(self, world, moves):
        self.simulator, self.moves_left = SimulatorDriver(world, seed=5), moves
        self.description = self.simulator.description

    def reset(self):
        return self.simulator.reset()

    def step(self, action):
        self.moves_left -= 1
        if not self.moves_left:
            raise MoveFailed("It jammed.")
        return self.simulator.step(action)


@every_variant
def test_a_port_changes_neither_the_description_nor_any_step(preset, overrides):
    world = load_config(preset, overrides).world
    with Lab(world, seed=3).driver() as over_a_port:
        assert over_a_port.description == world.describe()
        assert wander(over_a_port, 60) == wander(SimulatorDriver(world, seed=3), 60)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_run_over_a_port_exports_the_steps_of_the_run_in_process(here, preset):
    common = {"learner": "random", "max_steps": 40, "seed": 3}
    driver = Lab(load_config(preset).world, seed=3).driver()
    over_a_port = export(train(preset, driver=driver, **common).folder)
    assert len(over_a_port) == 40
    assert over_a_port == export(train(preset, **common).folder)


@pytest.mark.parametrize("preset", PRESETS)
def test_only_a_task_with_a_goal_has_an_optimum(preset):
    world = load_config(preset).world
    assert (world.optimum() is not None) == (world.task_kind == TaskKind.GOAL)


@every_variant
def test_the_live_picture_moves_and_fits_a_terminal(preset, overrides):
    world = load_config(preset, overrides).world
    for driver in (SimulatorDriver(world), RobotThatJams(world, moves=-1)):
        drawn = {picture(world, driver, driver.reset())}
        for action in range(len(driver.description.actions)):
            drawn.add(picture(world, driver, driver.step(action).readings))
        assert len(drawn) > 1
        past_range = tuple(s.high + 0.2 * (not s.discrete) for s in driver.description.sensors)
        drawn.add(picture(world, driver, past_range))
        assert all(text.count("\n") < 21 for text in drawn)
        assert all(len(line) < 80 for text in drawn for line in text.splitlines())


@pytest.mark.parametrize("preset", [p for p in PRESETS if pictures_of(load_config(p).world)])
def test_the_report_animates_the_world_from_readings_alone_and_a_failed_move(here, preset):
    driver = RobotThatJams(load_config(preset).world, moves=3)
    page = render_report([train(preset, driver=driver, learner="random", max_steps=3).folder])
    assert "@keyframes" in page
    assert 'aria-label="The robot&#x27;s readings"' not in page
