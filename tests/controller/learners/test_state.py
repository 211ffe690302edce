import json
import math
from array import array
from collections import Counter, defaultdict, deque

import numpy as np
import pytest

from controller.learners.base import Transition
from controller.learners.state import StateCodec
from firmware_protocol.rng import CounterRng
from firmware_protocol.task import TaskKind

CODEC = StateCodec([CounterRng, TaskKind, Transition])


def round_trip(**state):
    nodes, arrays = CODEC.encode(state)
    return CODEC.decode(json.loads(json.dumps(nodes)), arrays)


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, -0.0, 0.1, math.inf, math.nan, "θ"],
        {(1.0, 2.0): {3}, 0: frozenset()},
        Counter("robot"),
        range(1, 9, 2),
        deque([1, (2,)], maxlen=5),
        array("d", [0.5]),
        (np.float32(0.1), np.float64(0.1), np.int64(3), np.bool_(True)),
        Transition((0.0,), 1, 0.0, (1.0,), False),
        TaskKind.GOAL,
    ],
)
def test_a_value_comes_back_with_its_type(value):
    assert repr(round_trip(value=value)["value"]) == repr(value)


def test_what_was_shared_stays_shared_and_generators_go_on():
    rng, generator = CounterRng(0, "test"), np.random.default_rng(0)
    rng.uniform(), generator.random()
    state = round_trip(one=rng, other=[rng], generator=generator)
    assert state["one"] is state["other"][0]
    assert state["one"].uniform() == rng.uniform()
    assert state["generator"].random() == generator.random()


def test_depth_is_no_obstacle():
    chain = None
    for link in range(5000):
        chain = (link, chain)
    assert round_trip(chain=chain)["chain"][1][0] == 4998


def test_what_would_come_back_different_is_refused():
    circle, numbers = [], np.zeros(4)
    circle.append([circle])
    for value in (circle, [numbers, numbers[1:]], defaultdict(int), len):
        with pytest.raises(TypeError):
            round_trip(value=value)
