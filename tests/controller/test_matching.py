"""A lab's simulator and its robot stand in for each other."""

import math

import pytest

from controller import Journal, play, train
from controller.config import load_config
from controller.matching import Expected
from controller.robots import open_robot
from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput
from tests.benches import Lab
from tests.environments import Bumper, task

STOP, BUMP = Sensor("stop", "discrete", 0, 5), Sensor("bump", "discrete", 0, 1)
SKETCH = Description("rail", (STOP, BUMP), ("back", "forth"), longest_action_ms=1000)

SIMULATORS = pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Bumper", []),
        ("Bumper", ["robot.sensors=stop,bump", "robot.actions=back,forth"]),
        ("NamedBumper", []),
    ],
)


class RealRail:
    def describe(self):
        return SKETCH

    def build(self, seed):
        self.env = Bumper()
        return self

    def reset(self):
        return tuple(self.env.reset()[0])

    def step(self, action):
        readings, *rest, _ = self.env.step(action)
        return tuple(readings), *rest


def robot():
    return Lab(RealRail()).driver()


@SIMULATORS
def test_what_the_simulator_taught_is_played_on_the_robot(here, name, settings):
    run = train(task(name), settings=settings, learner="q", episodes=60)
    lengths = play(run.folder, driver=robot()).episode_lengths
    assert lengths == play(run.folder).episode_lengths
    assert min(lengths) == 5


@SIMULATORS
def test_what_the_robot_taught_is_played_in_the_simulator(here, name, settings):
    run = train(task(name), settings=settings, driver=robot(), learner="q", episodes=20)
    assert {sensor.name for sensor in run.robot.sensors} == {"stop", "bump"}
    assert play(run.folder, episodes=2).episode_lengths == [5, 5]


def rehearsed(run):
    names = [sensor.name for sensor in run.robot.sensors]
    with Journal(run.folder) as journal:
        steps = [step for steps in journal.rehearsals() for step in steps]
    return [dict(zip(names, step.outcome.readings, strict=True)) for step in steps]


@SIMULATORS
def test_experience_carries_over_either_way(here, name, settings):
    options = {"learner": "random", "max_steps": 30}
    simulated = train(task(name), settings=settings, **options)
    real = train(driver=robot(), from_run=simulated.folder, **options)
    assert len(rehearsed(real)) == 30
    assert all(seen["bump"] == (seen["stop"] == 0) for seen in rehearsed(real))
    again = train(task(name), settings=settings, from_run=real.folder, **options)
    assert len(rehearsed(again)) == 60


def test_a_fraction_never_stands_in_for_a_switch(here):
    soft = train(task("SoftBumper"), learner="random", max_steps=3)
    lab = Lab(RealRail())
    complaint = r"read 0\.37, so it cannot stand in for bump"
    with pytest.raises(BadInput, match=complaint):
        train(driver=lab.driver(), from_run=soft.folder, learner="random", max_steps=3)
    assert lab.board.device.moves == 0

    real = train(task("SoftBumper"), driver=robot(), learner="random", max_steps=3)
    with pytest.raises(BadInput, match=complaint):
        play(real.folder)


def unnamed(*sensors, actions=("0", "1"), values=()):
    named = tuple(Sensor(f"s{i}", *sensor) for i, sensor in enumerate(sensors))
    return Description("simulator", named, actions, action_values=values)


OPEN = ("continuous", -math.inf, math.inf)
ANALOG = Description("arm", (Sensor("angle", "continuous", 0, 1),), ("back", "forth"))


@pytest.mark.parametrize(
    ("one", "other", "complaint"),
    [
        (SKETCH, unnamed(OPEN), r"sensors are .* \(\d, not \d\)"),
        (SKETCH, unnamed(OPEN, OPEN, actions=("0", "1", "2")), r"actions are .* \(\d, not \d\)"),
        (SKETCH, unnamed(("discrete", 1, 6), OPEN), r"s0 \(discrete, 1 to 6\)"),
        (SKETCH, unnamed(("continuous", 0, 1), OPEN), r"s0 \(continuous, 0 to 1\)"),
        (SKETCH, unnamed(OPEN, OPEN, actions=("forth", "back")), "its actions are"),
        (ANALOG, unnamed(("discrete", 0, 1)), r"angle \(continuous"),
        (ANALOG, Description("rail", (STOP,), SKETCH.actions), "robot.sensors"),
        (unnamed(OPEN, values=[[0], [1]]), unnamed(OPEN, values=[[0], [2]]), r"\[2\]"),
    ],
)
def test_robots_that_cannot_match_are_refused_either_way_round(one, other, complaint):
    for found, wanted in ((one, other), (other, one)):
        with pytest.raises(BadInput, match=f"does not match the run: .*{complaint}"):
            Expected(wanted, "the run").require(found)


def test_a_robot_with_names_of_its_own_is_not_renamed():
    config = load_config("gripper", ["robot.sensors=a,b,c"])
    with pytest.raises(BadInput, match="has the sensors hand, block, grip"), open_robot(config):
        pass
