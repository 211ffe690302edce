import math
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from controller.budget import Budget
from controller.learners.base import Transition
from controller.learners.forest import Forest, ForestSettings, geometry, sampling, trees, values
from controller.loop import drive, run_trial, teach
from controller.run_statistics import RunStatistics
from drivers.contract import Driver, Outcome, StepLost
from drivers.gym import GymDriver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Sensor
from sim.chain import ChainSettings
from sim.gripper import GripperSettings

GRIPPER = GripperSettings()


class Rail(Driver):
    """A cart on a rail from 0 to 1. `judge` gives the reward and the ending for a position."""

    description = Description("rail", (Sensor("x", "continuous", 0, 1),), ("wait", "back", "on"))

    def __init__(self, judge, start=0.0, stride=0.07):
        self.judge, self.start, self.stride = judge, start, stride

    def reset(self):
        self.x = self.start
        return (self.x,)

    def step(self, action):
        self.x = min(max(self.x + (0, -1, 1)[action] * self.stride, 0.0), 1.0)
        return Outcome((self.x,), *self.judge(self.x))


def prize_at_the_end(x):
    return float(x > 0.9), x > 0.9


def prize_at_the_start(x):
    return prize_at_the_end(1 - x)


def forest(driver, seed=0, **settings):
    return Forest(driver.description, ForestSettings(**settings), seed)


def lengths(driver, learner, episodes, steps=1500, limit=None):
    stats = run_trial(driver, learner, Budget(steps, episodes, limit))
    assert stats.episodes == episodes, "it stalled"
    return list(stats.lengths)


@pytest.fixture(scope="module")
def trained():
    driver = SimulatorDriver(GRIPPER, 1)
    learner = forest(driver, seed=1)
    return learner, lengths(driver, learner, 30)


@pytest.mark.parametrize("stride", [0.013, 0.07, 0.31])
def test_doing_nothing_never_wins_on_a_value_borrowed_from_neighbours(stride):
    driver = Rail(prize_at_the_end, stride=stride)
    assert lengths(driver, forest(driver), 6)[-2:] == [math.ceil(0.9 / stride)] * 2


def test_it_learns_the_gripper_in_a_few_hundred_steps(trained):
    _, episodes = trained
    assert sum(episodes) - 30 * GRIPPER.optimum() < 100
    assert fmean(episodes[-10:]) < 1.25 * GRIPPER.optimum()


def test_it_learns_the_chain_through_its_noise():
    driver = SimulatorDriver(ChainSettings(), 0)
    assert fmean(lengths(driver, forest(driver), 35)[-20:]) < 11


@pytest.mark.parametrize(("has_fallen", "choice"), [(False, 2), (True, 0)])
def test_after_a_fall_it_gives_up_a_little_reward_for_a_move_that_it_knows(has_fallen, choice):
    learner = forest(Rail(prize_at_the_end), optimism=0)
    learner.observe(Transition((1.0,), 1, 0.0, (1.0,), has_fallen))
    for _ in range(10):
        learner.observe(Transition((0.0,), 0, 1.0, (0.0,), False))
        learner.observe(Transition((0.9,), 2, 1.2, (0.9,), False))
    assert learner.choose((0.0,), 1) == choice


def test_it_swings_the_car_up_despite_the_time_limit():
    driver = GymDriver.make("MountainCar-v0")
    assert min(lengths(driver, forest(driver), 7)) < 150


def test_it_keeps_a_pole_up_with_unbounded_sensors_where_ending_is_bad():
    driver = GymDriver.make("CartPole-v1")
    assert max(lengths(driver, forest(driver), 12, steps=2000, limit=120)) == 120


def test_sensors_may_come_in_any_order_sign_and_unit():
    class Rewired(SimulatorDriver):
        def reset(self):
            return self.rewire(*super().reset())

        def step(self, action):
            outcome = super().step(action)
            return outcome._replace(readings=self.rewire(*outcome.readings))

        def rewire(self, hand, block, grip):
            return 2 * grip, 5 - block, 1000 * hand

    driver = Rewired(GRIPPER, 0)
    sensors = [("grip", "discrete", 0, 2), ("block", "continuous", 4, 5)]
    sensors += [("hand", "continuous", 0, 681)]
    driver.description = replace(driver.description, sensors=tuple(Sensor(*s) for s in sensors))
    assert fmean(lengths(driver, forest(driver), 30)[-10:]) < 1.25 * GRIPPER.optimum()


def test_it_passes_a_near_pit_for_a_far_goal():
    driver = Rail(lambda x: (-30.0, True) if x < 0.1 else (-1.0, x > 0.9), start=0.18)
    stats = run_trial(driver, forest(driver), Budget(500, 12))
    assert list(stats.returns[-3:]) == [-11] * 3


def test_it_dares_to_cross_a_penalty_when_nothing_else_is_left():
    driver = Rail(lambda x: (-40.0 if 0.4 < x < 0.6 else -1.0, x > 0.9))
    assert lengths(driver, forest(driver, discount=0.999), 1, steps=500)[0] < 500


def test_it_follows_dense_rewards_in_a_task_that_never_ends():
    driver = Rail(lambda x: (-abs(x - 0.63), False))
    run_trial(driver, forest(driver), Budget(350))
    assert driver.x == pytest.approx(0.63, abs=0.035)


def test_while_it_earns_it_still_looks_around_once():
    driver = Rail(lambda x: (3.0 if x > 0.9 else 1.0, False))
    run_trial(driver, forest(driver), Budget(230))
    assert driver.x > 0.9


def test_it_escapes_the_best_place_near_the_start_for_a_far_goal():
    driver = Rail(lambda x: (-1 - abs(x - 0.14), x > 0.9))
    assert lengths(driver, forest(driver), 4)[-1] == 13


def test_it_finds_a_goal_that_has_moved():
    driver = Rail(prize_at_the_end, start=0.5)
    learner = forest(driver)
    lengths(driver, learner, 15)
    driver.judge = prize_at_the_start
    assert lengths(driver, learner, 8)[-1] == 6


def test_it_learns_a_shorter_stride_in_mid_run():
    driver = SimulatorDriver(GRIPPER, 1)
    learner = forest(driver)
    lengths(driver, learner, 25)
    driver.world.stride *= 2 / 3
    lengths(driver, learner, 25)
    left, rng = driver.description.actions.index("left"), np.random.default_rng(0)
    hand_after_left = learner.model.outcomes(np.array(driver.reset()), left, rng)[:, 0]
    assert GRIPPER.reach - hand_after_left.mean() == pytest.approx(driver.world.stride, abs=0.04)


def test_a_true_rehearsal_leaves_little_to_learn():
    driver = SimulatorDriver(GRIPPER, 2)
    learner = forest(driver)
    lengths(SimulatorDriver(GRIPPER, 3), learner, 25)
    learner.end_rehearsal()
    assert fmean(lengths(driver, learner, 5)) < 1.3 * GRIPPER.optimum()


def test_the_robot_overrules_a_wrong_rehearsal():
    driver = Rail(prize_at_the_end, start=0.5)
    learner = forest(driver)
    lengths(Rail(prize_at_the_end, start=0.5, stride=-0.11), learner, 40)
    learner.end_rehearsal()
    assert lengths(driver, learner, 6)[-1] == 6


def test_a_replayed_journal_gives_the_same_choices():
    class Unreliable(SimulatorDriver):
        steps = 0

        def step(self, action):
            self.steps += 1
            if self.steps % 37 == 0:
                raise StepLost("lost")
            return super().step((action + (self.steps % 11 == 0)) % 4)

    driver = Unreliable(GRIPPER, 4)
    live, stats, journal = forest(driver, seed=7), RunStatistics(), []
    for step in drive(driver, live, Budget(160, episode_limit=30), stats):
        journal.append(step)
        if step.number % 40 == 0:  # None of these may leave a mark.
            live.choose((0.1, 0.9, 0.5), 1)
            live.perform(step.readings, 1)
            live.forecast(step.readings, 2)
            live.explain()

    resumed = forest(driver, seed=7)
    for step in journal[:80]:
        teach(resumed, step)
    for step in journal[80:]:
        assert resumed.choose(step.readings, step.number) == step.action
        teach(resumed, step)


def test_performing_ignores_optimism_and_learns_nothing():
    driver = Rail(prize_at_the_end)
    learner = forest(driver, optimism=100)
    run_trial(driver, learner, Budget(300))
    learner.end_episode()
    stats = RunStatistics()
    list(drive(driver, learner, Budget(100, 2), stats, learning=False))
    assert list(stats.lengths) == [13, 13]
    assert len(learner.memory) == 300


def test_it_forecasts_readings_and_reward_once_it_has_a_model():
    driver = Rail(lambda x: (-x, False))
    learner = forest(driver)
    assert learner.forecast((0.0,), 2) is None
    run_trial(driver, learner, Budget(60))
    forecast = learner.forecast((0.0,), 2)
    assert (*forecast.readings, forecast.reward) == pytest.approx((0.07, -0.07), abs=0.01)


def test_it_explains_its_actions_and_its_plan(trained):
    effects, plan = trained[0].explain()
    assert [row[0] for row in effects.rows] == ["open", "close", "left", "right"]
    assert plan.rows[0] == ["1", "0.68", "0", "0", "left"]
    assert plan.rows[-1][-2:] == ["0.5", "right"]


def test_it_can_perform_and_explain_before_it_has_learned():
    learner = forest(Rail(prize_at_the_end))
    learner.follow(Transition((0.0,), 0, 0.0, (0.0,), False))
    assert learner.perform((0.0,), 1) in range(3)
    assert learner.explain() == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sensors": tuple(Sensor(f"s{n}", "continuous", 0, 1) for n in range(17))}, "16 sensors"),
        ({"actions": tuple(map(str, range(33)))}, "32 actions"),
    ],
)
def test_it_refuses_what_it_cannot_handle(change, reason):
    assert Forest.objection(Rail.description, ForestSettings()) is None
    assert reason in Forest.objection(replace(Rail.description, **change), ForestSettings())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("sensors", "actions"), [(1, 1), (2, 32), (5, 3), (16, 2)])
def test_extreme_readings_are_survived_with_no_further_compiling(sensors, actions):
    ranges = [(-math.inf, math.inf), (0.0, 0.0), (0.0, math.inf), (-1e-300, 1e300)] * 4
    robot = Description(
        "odd",
        tuple(Sensor(f"s{n}", "continuous", *ranges[n]) for n in range(sensors)),
        tuple(map(str, range(actions))),
    )
    rng, extremes = np.random.default_rng(sensors), [0, 5e-324, 1e-40, 1, -1, 1e20, -1e308, 1e308]

    def read():
        return tuple(float(np.clip(rng.choice(extremes), *ranges[n])) for n in range(sensors))

    learner = Forest(robot, ForestSettings(), -1)
    for step in range(1, 41):
        readings = read()
        action = learner.choose(readings, step)
        assert action in range(actions)
        learner.observe(Transition(readings, action, rng.choice(extremes), read(), step % 9 == 0))
    assert len(learner.explain()) == 2
    kernels = [trees._grow, sampling.sample, values.connect, values.sweep]
    kernels += [geometry.nearest, geometry.farthest_points, geometry.kernel_counts]
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)
