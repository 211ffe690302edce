"""The tasks of the smooth benchmark, and what is measured on each."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

from benchmarks import continuous_tasks, yardsticks
from benchmarks.smooth_optimum import optimal_returns
from benchmarks.smooth_robots import (
    Oven,
    Propeller,
    Puck,
    Rewired,
    Servo,
    Spoiled,
    Swing,
    Turntable,
)
from controller.budget import Budget
from controller.run_statistics import Ending, RunStatistics
from drivers.contract import Driver
from drivers.gym import GymDriver
from drivers.simulator import SimulatorDriver

Build = Callable[[int], Driver]
Measures = dict[str, float]


class Task(NamedTuple):
    title: str
    build: Build
    budget: Budget
    measure: Callable[[RunStatistics, int], Measures]  # It also takes the seed.


def balancing(stats: RunStatistics, seed: int) -> Measures:
    fell = [ending != Ending.LIMIT for ending in stats.endings]
    first = fell.index(False) if False in fell else None
    return {
        "steps before the first 500": math.inf if first is None else sum(stats.lengths[:first]),
        "falls before it": len(fell) if first is None else first,
        "falls after it": 0 if first is None else sum(fell[first:]),
    }


def swinging(stats: RunStatistics, seed: int) -> Measures:
    earned, best = fmean(stats.returns), fmean(optimal_returns(seed, stats.episodes))
    return {"mean of the first five returns": earned, "short of the optimum": best - earned}


def hurrying(stats: RunStatistics, seed: int) -> Measures:
    return {
        f"steps in {stats.episodes} episodes": stats.steps,
        "length of the last three": fmean(stats.lengths[-3:]),
    }


def first_and_last(stats: RunStatistics, seed: int) -> Measures:
    return {"first return": stats.returns[0], f"return {stats.episodes}": stats.returns[-1]}


def gym(env_id: str, **settings: int) -> Build:
    return partial(GymDriver.make, env_id, **settings)


def spoiled(build: Build, sensors: tuple[int, ...], noise: float = 0, late: bool = False) -> Build:
    return lambda seed: Spoiled(build(seed), seed, sensors, noise, late)


def torques(levels: int) -> Build:
    """The pendulum, with no word of how its actions are related."""

    def build(seed: int) -> Driver:
        driver = GymDriver.make("Pendulum-v1", seed, action_levels=levels)
        driver.description = replace(driver.description, action_values=())
        return driver

    return build


def pendulum(title: str, build: Build) -> Task:
    return Task(title, build, Budget(1000), swinging)


def lab_robot(name: str) -> Task:
    """Scored as in `yardsticks.py`, from 0 for random actions to 1 for a hand-coded controller."""
    task, limit = yardsticks.TASKS[name], yardsticks.EPISODE_LIMIT
    first, last = task.scored_from, task.scored_from + yardsticks.SCORED_STEPS
    scale = cache(partial(yardsticks.yardstick, task))

    def measure(stats: RunStatistics, seed: int) -> Measures:
        episodes = zip(itertools.accumulate(stats.lengths, initial=0), stats.returns, strict=False)
        earned = fmean(each for start, each in episodes if first <= start < last)
        return {f"score from step {first}": scale().score(earned)}

    budget = Budget(last + limit, episode_limit=limit)
    return Task(name, lambda seed: SimulatorDriver(task.config().world, seed), budget, measure)


def wasteful(name: str) -> Task:
    task = continuous_tasks.TASKS[name]
    return Task(name, task.build, task.budget, lambda stats, _: {"wasted steps": task.score(stats)})


def rewired_beam(seed: int) -> Driver:
    return Rewired(TASKS["ball-beam"].build(seed), after=300)


def falls(stats: RunStatistics, seed: int) -> Measures:
    return {"falls": sum(stats.terminated), "last whole return": stats.returns[-1]}


THREE_EPISODES = Budget(600, episode_limit=200)

TASKS = {
    "cartpole": Task("CartPole-v1", gym("CartPole-v1"), Budget(1000), balancing),
    "cartpole-hard": Task(
        "CartPole-v1, positions only, noise 0.002, a step late",
        spoiled(gym("CartPole-v1"), (0, 2), noise=0.002, late=True),
        Budget(1600),
        balancing,
    ),
    "pendulum": pendulum("Pendulum-v1 as published", gym("Pendulum-v1")),
    "pendulum-3": pendulum("Pendulum, 3 unrelated torques", torques(3)),
    "pendulum-5": pendulum("Pendulum, 5 unrelated torques", torques(5)),
    "pendulum-angle": pendulum("Pendulum, angle only", spoiled(torques(3), (0, 1))),
    "pendulum-hard": pendulum(
        "Pendulum, angle only, noise 0.01, a step late",
        spoiled(torques(3), (0, 1), noise=0.01, late=True),
    ),
    "car": Task("MountainCar-v0", gym("MountainCar-v0"), Budget(2000, 10), hurrying),
    "car-continuous": Task(
        "MountainCarContinuous-v0", gym("MountainCarContinuous-v0"), Budget(3000, 3), first_and_last
    ),
    "acrobot": Task("Acrobot-v1", gym("Acrobot-v1"), Budget(5000, 10), hurrying),
    **{name: lab_robot(name) for name in yardsticks.TASKS},
    **{name: wasteful(name) for name in ("gripper", "chain")},
    "oven": Task("oven", Oven, THREE_EPISODES, first_and_last),
    "oven-16": Task("oven, 16 sensors", partial(Oven, decoys=15), THREE_EPISODES, first_and_last),
    "oven-late": Task(
        "oven, 10 steps late", partial(Oven, delay=10), THREE_EPISODES, first_and_last
    ),
    "propeller": Task("propeller", Propeller, THREE_EPISODES, first_and_last),
    "puck": Task("puck", Puck, Budget(1600, 8, episode_limit=200), hurrying),
    "turntable": Task("turntable", Turntable, THREE_EPISODES, first_and_last),
    "swing": Task("swing", Swing, THREE_EPISODES, first_and_last),
    "servo": Task("servo", spoiled(Servo, (0, 1), 0.01, late=True), THREE_EPISODES, first_and_last),
    "rewired": Task(
        "ball-beam, rewired at step 300", rewired_beam, Budget(800, episode_limit=200), falls
    ),
}
