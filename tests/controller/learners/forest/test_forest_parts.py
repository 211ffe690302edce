import numpy as np
import pytest

from controller.learners.base import Transition
from controller.learners.forest.features import differences
from controller.learners.forest.geometry import nearest, spread_out
from controller.learners.forest.memory import CAPACITY, Memory, Ruler
from controller.learners.forest.model import TREES, Model
from firmware_protocol.description import Description, Sensor

PLANE = Description("plane", tuple(Sensor(name, "continuous", -2, 2) for name in "xy"), ("go",))


def memory_of(rule, steps=200):
    memory = Memory(2)
    for x, y in np.random.default_rng(0).uniform(-1, 1, (steps, 2)):
        memory.add(Transition((x, y), 0, 0.0, rule(x, y), False))
    return memory


@pytest.mark.parametrize(
    ("rule", "origin"),
    [
        (lambda x, y: (min(x + 0.3, 0.5), y), (0.8, 0.1)),
        (lambda x, y: (min(x + 0.3, 0.5), y), (-0.6, 0.1)),
        (lambda x, y: (x + 0.1 * y, y - 0.2 * x), (1.5, -1.5)),
        (lambda x, y: (x, y + 0.5 * (x - y > 0.2)), (0.5, 0.15)),
    ],
    ids=["at a wall", "short of a wall", "a swing beyond the data", "a gap between sensors"],
)
def test_the_model_generalises(rule, origin):
    rng = np.random.default_rng(0)
    model = Model(PLANE, memory_of(rule), 0.99)
    model.rescale()
    model.regrow(np.ones(TREES, bool), rng)
    landings = model.imagine(np.array([origin]), 32, 0.0, rng).landing[0, 0]
    assert np.median(landings, axis=0) == pytest.approx(rule(*origin), abs=0.01)


def test_sensors_that_move_as_one_reveal_their_units():
    memory = memory_of(lambda x, y: (x + 0.1 * y, y - 0.004 * y))
    assert differences(memory, np.ones(2), np.ones(2, bool))[0] == pytest.approx([1, 25])


def test_a_full_memory_forgets_the_commonplace_and_keeps_the_rare():
    memory = Memory(2)
    memory.add(Transition((1.0, 1.0), 0, 0.0, (1.0, 1.0), False))
    memory.add(Transition((0.0, 0.0), 0, 1.0, (0.0, 0.0), True))
    while memory.size < CAPACITY:
        memory.add(Transition((0.0, 0.0), 0, 0.0, (0.0, 0.0), False))
    memory.make_room(Ruler(PLANE, memory.readings), np.random.default_rng(0))
    assert memory.size < CAPACITY
    assert memory.readings[0].tolist() == [1, 1]
    assert memory.ended[1]


def test_nearest_agrees_with_sorting():
    rng = np.random.default_rng(0)
    cloud, points = rng.random((3, 500), np.float32), rng.random((3, 20), np.float32).repeat(2, 1)
    squares = ((cloud.T - points.T[:, np.newaxis]) ** 2).sum(axis=-1)
    found, gaps = nearest(cloud, points, 4)
    assert gaps == pytest.approx(np.sort(squares)[:, :4], rel=1e-3)
    assert gaps == pytest.approx(np.take_along_axis(squares, found, axis=1), rel=1e-5)


def test_spreading_out_takes_the_farthest_point_each_time():
    cloud = np.array([[0, 0.1, 0.5, 0.9, 1]], np.float32)
    picked, gap = spread_out(cloud, np.ones(5, np.float32), 0, 3, 0.01)
    assert (picked.tolist(), gap) == ([0, 4, 2], pytest.approx(0.1))


@pytest.mark.parametrize(("readings", "spans"), [(100, [10, 10, 10]), (1000, [10, 3, 2])])
def test_a_loose_range_shrinks_once_there_are_readings_enough(readings, spans):
    sensors = tuple(Sensor(name, "continuous", 0, 10) for name in "abc")
    seen = np.linspace(0, [9, 3, 1], readings)
    ruler = Ruler(Description("rig", sensors, ("move",)), seen)
    assert ruler.span.tolist() == spans
