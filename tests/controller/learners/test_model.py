import random

import pytest

from benchmarks.discrete import TASKS, Judge, trial
from benchmarks.peers.rmax import RMax
from controller.budget import Budget
from controller.config import load_config
from controller.learners.model import Model
from controller.loop import drive, run_trial
from controller.run_statistics import RunStatistics
from drivers.contract import Driver, Outcome
from drivers.gym import GymDriver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Sensor


class Graph(Driver):
    """`rules[state][action]` is the next state, the reward and whether that ends the task."""

    def __init__(self, rules):
        self.rules = rules
        actions = tuple(map(str, range(len(rules[0]))))
        self.description = Description("graph", (Sensor("s", "discrete", 0, len(rules)),), actions)

    def reset(self):
        self.state = 0
        return (0.0,)

    def step(self, action):
        self.state, reward, ended = self.rules[self.state][action]
        return Outcome((float(self.state),), reward, ended)


def model_for(driver):
    return Model(driver.description, Model.Settings(), seed=0)


@pytest.mark.parametrize("name", ["cliff", "taxi"])
def test_it_reaches_the_optimum_in_fewer_steps_than_rmax(name):
    task = TASKS[name]._replace(steps=TASKS[name].steps * 6 // 10)
    judge = Judge(task)
    theirs = trial(task, judge, RMax, {"r_max": 0.2}, seed=0)
    assert theirs.finished
    assert trial(task, judge, Model, {}, seed=0).cost < 0.9 * theirs.cost


def test_it_learns_slippery_ice():
    driver = GymDriver.make("FrozenLake-v1")
    stats = run_trial(driver, model_for(driver), Budget(5000))
    assert sum(stats.returns[-60:]) / 60 > 0.6


@pytest.mark.parametrize("step_reward", [0.0, -1.0])
@pytest.mark.parametrize("near_reward", [-1.0, 1.0])
def test_a_near_ending_does_not_hide_a_better_one_far_off(step_reward, near_reward):
    choices = random.Random(0)
    rules = [[(n + 1, step_reward, False), (0, step_reward, False)] for n in range(15)]
    rules[0][1], rules[14][0] = (15, near_reward, True), (15, 50.0, True)
    for rule in rules:
        choices.shuffle(rule)
    stats = run_trial(Graph(rules), model_for(Graph(rules)), Budget(600))
    assert stats.returns[-1] == 50 + 14 * step_reward


def test_where_ending_is_bad_it_keeps_going():
    rules = [[((n + 1) % 5, 1.0, False), (5, 1.0, True)] for n in range(5)]
    stats = run_trial(Graph(rules), model_for(Graph(rules)), Budget(400, episode_limit=30))
    assert stats.lengths[-3:].tolist() == [30] * 3


def test_it_finds_the_way_round_a_new_wall():
    settings = load_config(None, ["world.kind=maze", 'world.layout="S...G\\n.###.\\n....."']).world
    driver, stats = SimulatorDriver(settings), RunStatistics()
    model = model_for(driver)
    list(drive(driver, model, Budget(2000, 50), stats))
    assert stats.lengths[-1] == 4
    driver.world.add_wall(settings.maze.index((2, 2)), 1)
    list(drive(driver, model, Budget(stats.steps + 300, 60), stats))
    assert stats.lengths[-1] == 8


def test_it_finds_a_goal_that_has_moved():
    rules = [[(min(n + 1, 9), 0.0, False), (max(n - 1, 0), 0.0, False)] for n in range(10)]
    rules[3][0] = (4, 1.0, True)
    driver, stats = Graph(rules), RunStatistics()
    model = model_for(driver)
    list(drive(driver, model, Budget(2000, 40), stats))
    rules[3][0], rules[7][0] = (4, 0.0, False), (8, 1.0, True)
    list(drive(driver, model, Budget(stats.steps + 400, 60), stats))
    assert stats.lengths[-1] == 8


def test_it_does_not_wait_about_for_misreadings():
    driver = SimulatorDriver(load_config("h-maze", ["world.noise=0.02"]).world)
    stats = run_trial(driver, model_for(driver), Budget(3000, 100))
    assert stats.episodes == 100


@pytest.mark.parametrize("noise", [0.001, 0.05])
def test_a_little_noise_in_rewards_does_not_slow_it(noise):
    def earned(noise):
        driver = SimulatorDriver(load_config("crawler", [f"world.reward_noise={noise}"]).world)
        return sum(run_trial(driver, model_for(driver), Budget(400, episode_limit=200)).returns)

    assert earned(noise) > 0.9 * earned(0) > 150
