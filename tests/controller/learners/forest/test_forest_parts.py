from dataclasses import replace

import numpy as np
import pytest

from controller.learners.base import Transition
from controller.learners.forest.geometry import farthest_points, nearest
from controller.learners.forest.memory import Memory
from controller.learners.forest.model import Model
from controller.learners.forest.training import differences
from controller.learners.forest.tuning import Tuning
from firmware_protocol.description import Description, Sensor

TUNING = Tuning()
PLANE = Description("plane", tuple(Sensor(name, "continuous", -2, 2) for name in "xy"), ("go",))


def model_of(rule, robot=PLANE):
    model, rng = Model(robot, 0.99, TUNING), np.random.default_rng(0)
    for x, y in rng.uniform(-1, 1, (200, 2)):
        model.learn(Transition((x, y), 0, -abs(x), rule(x, y), False), rng)
    return model


@pytest.mark.parametrize(
    ("rule", "origin"),
    [
        (lambda x, y: (min(x + 0.3, 0.5), y), (0.8, 0.1)),
        (lambda x, y: (min(x + 0.3, 0.5), y), (-0.6, 0.1)),
        (lambda x, y: (x, y + 0.5 * (x - y > 0.2)), (0.5, 0.15)),
    ],
    ids=["at a wall", "short of a wall", "a gap between sensors"],
)
def test_the_model_generalises(rule, origin):
    forecast = model_of(rule).forecast(origin, 0, np.random.default_rng(0))
    assert forecast.readings == pytest.approx(rule(*origin), abs=0.01)


def test_an_untried_action_does_nothing_and_earns_the_least():
    model = model_of(lambda x, y: (x + 0.3, y), replace(PLANE, actions=("go", "untried")))
    forecast = model.forecast((0.5, 0.1), 1, np.random.default_rng(0))
    assert forecast == ((0.5, 0.1), model.memory.rewards.min())


def test_sensors_that_move_as_one_reveal_their_units():
    memory = model_of(lambda x, y: (x + 0.1 * y, y - 0.004 * y)).memory
    assert differences(memory, np.ones(2), 0.2)[0] == pytest.approx([1, 25])


def test_a_full_memory_forgets_the_commonplace_and_keeps_the_rare():
    memory = Memory(2)
    memory.add(Transition((1.0, 1.0), 0, 0.0, (1.0, 1.0), False))
    memory.add(Transition((0.0, 0.0), 0, 1.0, (0.0, 0.0), True))
    for _ in range(100):
        memory.add(Transition((0.0, 0.0), 0, 0.0, (0.0, 0.0), False))
        if len(memory) > 10:
            memory.make_room(np.ones(2))
    assert len(memory) == 10
    assert memory.readings[0].tolist() == [1, 1]
    assert memory.rewards[1] == 1


def test_nearest_agrees_with_sorting():
    rng = np.random.default_rng(0)
    cloud, points = rng.random((3, 500), np.float32), rng.random((3, 20), np.float32).repeat(2, 1)
    squares = ((cloud.T - points.T[:, np.newaxis]) ** 2).sum(axis=-1)
    found, gaps = nearest(cloud, points, 4)
    assert gaps == pytest.approx(np.sort(squares)[:, :4], rel=1e-3)
    assert gaps == pytest.approx(np.take_along_axis(squares, found, axis=1), rel=1e-5)


def test_spreading_out_takes_the_farthest_point_each_time():
    cloud = np.array([[0, 0.1, 0.5, 0.9, 1]], np.float32)
    picked, gap = farthest_points(cloud, 0, 3, 0.01)
    assert (picked.tolist(), gap) == ([0, 4, 2], pytest.approx(0.1))
