import math
from statistics import fmean

import numpy as np
import pytest

from controller import Audience, Journal, Learner, load_policy, play, train
from controller.budget import Budget
from controller.config import load_config
from controller.loop import drive
from controller.robots import open_simulator
from controller.run_statistics import RunStatistics
from controller.runs.performer import recall_performer
from drivers.contract import Driver, MoveFailed, Outcome
from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput

pytestmark = pytest.mark.usefixtures("here")

WAIT, BACK, ON = range(3)


class Actions(Audience):
    def __init__(self):
        self.actions = []

    def see(self, step):
        self.actions.append(step.action)


def run_policy(policy, driver, episodes, convert=tuple):
    """The actions of each episode."""
    for _ in range(episodes):
        policy.reset()
        readings, actions, ended = driver.reset(), [], False
        while not ended and len(actions) < 200:
            actions.append(policy.act(convert(readings)))
            readings, _, ended, _ = driver.step(actions[-1])
        yield actions


@pytest.mark.parametrize(
    ("task", "learner", "convert"),
    [
        ("gripper", "forest", np.float32),
        ("m-maze", "mapper", list),
        ("m-maze", "shortest-path", np.int64),
        ("h-maze", "model", tuple),
    ],
)
def test_a_policy_acts_as_play_does(here, task, learner, convert):
    train(task, learner=learner, episodes=15, out="run")
    files = {path: path.read_bytes() for path in (here / "run").iterdir()}
    shown = Actions()
    play("run", episodes=3, audience=shown)
    with open_simulator(load_config(task)) as driver:
        episodes = list(run_policy(load_policy("run"), driver, 3, convert))
    assert [action for actions in episodes for action in actions] == shown.actions
    assert {type(action) for action in episodes[0]} == {int}
    assert files == {path: path.read_bytes() for path in (here / "run").iterdir()}


@pytest.mark.parametrize(
    "readings",
    [
        [0, 0],
        [0, 0, math.nan],
        [0, 0, 9],
        ["0", "0", "0"],
        None,
        [0, [0], 0],
        {"hand": 0},
        [1j] * 3,
    ],
)
def test_bad_readings_are_refused_and_leave_no_mark(readings):
    train("gripper", learner="dsg", max_steps=1, out="run")
    policy, untouched = load_policy("run"), load_policy("run")
    with pytest.raises(BadInput, match="in this order: hand, block, grip"):
        policy.act(readings)
    assert [policy.act([0, 0, 1.001]) for _ in range(9)] == [
        untouched.act([0, 0, 1]) for _ in range(9)
    ]


def test_forest_plays_as_well_as_it_trained_where_its_model_is_wrong():
    trained = train("gripper", learner="forest", seed=9, episodes=30, out="run")
    shown = play("run", episodes=15)
    assert fmean(shown.stats.lengths) < 1.15 * fmean(trained.stats.lengths[-10:])


class Corridor(Driver):
    """Six cells. The last is the goal or, with `ends=False`, the best place to stay."""

    description = Description("corridor", (Sensor("x", "discrete", 0, 5),), ("wait", "back", "on"))

    def __init__(self, ends=True, jam=None):
        self.ends, self.jam = ends, jam

    def reset(self):
        self.x = 0
        return (0.0,)

    def step(self, action):
        if (self.x, action) == self.jam:
            raise MoveFailed("jammed")
        self.x = min(max(self.x + (0, -1, 1)[action], 0), 5)
        return Outcome((float(self.x),), float(self.x == 5), self.ends and self.x == 5)


def performance(habits, ends=True, jam=None):
    """The steps of a learner that trained well, but performs by `habits` in some cells."""

    class Stubborn(Learner):
        def choose(self, readings, step):
            return WAIT if readings[0] == 5 else ON

        def perform(self, readings, step):
            return habits.get(readings[0], self.choose(readings, step))

        def observe(self, transition):
            pass

    train(driver=Corridor(ends), learner=Stubborn, max_steps=50, episodes=50, out="run")
    with Journal("run") as journal:
        performer = recall_performer(journal, journal.stats())
    return list(drive(Corridor(ends, jam), performer, Budget(800, 10), RunStatistics()))


def test_a_move_that_does_nothing_is_soon_given_up():
    assert len(performance({0: WAIT, 2: WAIT})) < 300


def test_a_loop_is_left():
    assert len([step for step in performance({2: BACK}) if step.ends_episode]) == 10


def test_standing_still_goes_on_only_where_it_pays():
    steps = performance({0: BACK}, ends=False)
    assert {(step.readings, step.action) for step in steps[20:]} == {((5.0,), WAIT)}


class Pump(Corridor):
    """No reading ever changes. Going on pays after four steps of waiting."""

    def step(self, action):
        paid, self.x = action == ON and self.x == 4, (self.x + 1) * (action == WAIT)
        return Outcome((0.0,), float(paid), False)


class Stroker(Learner):
    steps = 0

    def choose(self, readings, step):
        return ON if self.steps % 5 == 4 else WAIT

    def observe(self, transition):
        self.steps += 1

    follow = observe


def test_a_robot_that_senses_nothing_is_not_taken_for_stuck():
    train(driver=Pump(), learner=Stroker, max_steps=100, out="run")
    assert play("run", driver=Pump(), episodes=1, episode_limit=100).stats.returns[0] == 20


def test_a_new_jam_is_not_driven_into_again_and_again():
    assert sum(step.failed for step in performance({}, jam=(2, ON))) <= 5


class Bookkeeper(Learner):
    rewards = ()

    def choose(self, readings, step):
        return 0

    def observe(self, transition):
        pass

    def follow(self, transition):
        Bookkeeper.rewards += (transition.reward,)


def test_a_reward_that_is_left_out_is_unknown_and_not_zero():
    policy = load_policy(train("chain", learner=Bookkeeper, max_steps=3).folder)
    readings = [sensor.low for sensor in policy.robot.sensors]
    for reward in None, 0, None:
        policy.act(readings, reward)
    assert str(Bookkeeper.rewards) == "(0.0, nan)"
