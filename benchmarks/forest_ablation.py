"""Switch off each of `forest`'s rules in turn, and print what that loses on a task that needs it.

Runs are short, since most steps are wasted early. With and without a rule, they share their seeds.
"""

import argparse
import functools
import math
import random
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, stdev

from benchmarks.comparison import print_table
from benchmarks.continuous import FIRST_REPORTED_SEED
from benchmarks.continuous_tasks import TASKS, Task
from benchmarks.smooth_robots import Rewired
from benchmarks.yardsticks import EPISODE_LIMIT
from controller.budget import Budget
from controller.learners.forest import Forest, ForestSettings
from controller.learners.forest.tuning import Tuning
from controller.loop import run_trial
from drivers.contract import Driver, Outcome
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Readings, Sensor
from sim.gripper import GripperSettings
from sim.line import LineSettings

MOST_STEPS = 800  # A run that has stalled is cut off here.


class OtherUnits(SimulatorDriver):
    """A gripper whose block sensor is mounted backwards, and reads in other units."""

    def __init__(self, seed: int) -> None:
        super().__init__(GripperSettings(), seed)
        hand, block, grip = self.description.sensors
        self.description = replace(self.description, sensors=(hand, replace(block, high=3), grip))

    def reset(self) -> Readings:
        return self.convert(*super().reset())

    def step(self, action: int) -> Outcome:
        outcome = super().step(action)
        return outcome._replace(readings=self.convert(*outcome.readings))

    def convert(self, hand: float, block: float, grip: float) -> Readings:
        return hand, 3 * (1 - block), grip


class MovedLamp(Driver):
    """A cart on a rail earns most under a lamp, which is moved after 300 steps."""

    description = Description("cart", (Sensor("x", "continuous", 0, 1),), ("back", "wait", "on"))

    def __init__(self, seed: int) -> None:
        self.rng, self.steps = random.Random(seed), 0

    def reset(self) -> Readings:
        self.x = self.rng.random()
        return (self.x,)

    def step(self, action: int) -> Outcome:
        self.steps += 1
        self.x = min(max(self.x + (action - 1) * self.rng.uniform(0.05, 0.1), 0), 1)
        lamp = 0.7 if self.steps <= 300 else 0.3
        return Outcome((self.x,), 1 - abs(self.x - lamp), False)


def shortened(name: str, title: str, episodes: int) -> Task:
    return TASKS[name]._replace(title=title, budget=Budget(MOST_STEPS, episodes))


GRIPPER = shortened("gripper", "Gripper, 12 episodes", 12)
CHAIN = shortened("chain", "Chain, 12 episodes", 12)
SEARCH = shortened("short-stride", "Gripper, short stride, 1 episode", 1)
CAR = TASKS["car"]._replace(title="MountainCar, 5 episodes", budget=Budget(1000, 5))
OTHER_UNITS = shortened("gripper", "Gripper, in other units, 40 episodes", 40)._replace(
    build=OtherUnits
)
REWIRED_GRIPPER = shortened("gripper", "Gripper, rewired at step 120, 12 episodes", 12)._replace(
    build=lambda seed: Rewired(GRIPPER.build(seed), after=120)
)
MOVED_LAMP = Task("A cart under a lamp that is moved, 450 steps", MovedLamp, Budget(450))
LINE = Task(
    "Line follower, 600 steps",
    functools.partial(SimulatorDriver, LineSettings()),
    Budget(600, episode_limit=EPISODE_LIMIT),
)

RULES = {
    "Splits on differences between sensors": (GRIPPER, Tuning(differences=0)),
    "Units learned from joint moves": (OTHER_UNITS, Tuning(ratio_tolerance=1)),
    "Trees differ at random": (GRIPPER, Tuning(jitter=0)),
    "Wide gaps are favoured": (GRIPPER, Tuning(gap_favour=0)),
    "Actions pool their evidence": (CHAIN, Tuning(action_price=-1e9)),
    "Noise raises the price of a split": (CHAIN, Tuning(noise_penalty=0)),
    "Remote steps count for less": (CHAIN, Tuning(locality=1e3)),
    "Imagined nodes": (SEARCH, Tuning(imagined_share=0, generations=0)),
    "A bonus for new states": (SEARCH, Tuning(state_bonus=0)),
    "Short steps are repeated": (CAR, Tuning(reach=0.0)),
    "A doubtful move may do nothing": (GRIPPER, Tuning(idleness=0)),
    "A doubtful move may end the task": (LINE, Tuning(peril=0)),
    "A leaf drops outdated steps": (MOVED_LAMP, Tuning(change_price=math.inf)),
    "An overdue success restarts the search": (REWIRED_GRIPPER, Tuning(grace=10**9)),
}


@functools.cache
def cost(task: Task, tuning: Tuning, seed: int) -> float:
    driver = task.build(seed)
    learner = Forest(driver.description, ForestSettings(), seed, tuning)
    return task.score(run_trial(driver, learner, task.budget))


def rows(seeds: range) -> Iterator[list[str]]:
    for rule, (task, without) in RULES.items():
        whole = [cost(task, Tuning(), seed) for seed in seeds]
        losses = [cost(task, without, seed) - cost(task, Tuning(), seed) for seed in seeds]
        loss = f"{fmean(losses):z.0f} ± {stdev(losses) / math.sqrt(len(losses)):.0f}"
        yield [rule, task.title, f"{fmean(whole):.0f}", loss]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("--seeds must be at least 2, to give a standard error.")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print_table(["Rule", "Task", "Mean cost", "Loss without it"], rows(seeds))


if __name__ == "__main__":
    main()
