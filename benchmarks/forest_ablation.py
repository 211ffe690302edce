"""Switch off each of `forest`'s rules in turn, and print what that loses on a task that needs it.

Runs are short, since most steps are wasted early. With and without a rule, they share their seeds.
"""

import argparse
import functools
import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from benchmarks.continuous_tasks import TASKS
from controller.budget import Budget
from controller.learners.forest import Forest, ForestSettings
from controller.learners.forest.tuning import Tuning
from controller.loop import run_trial
from drivers.contract import Driver, Outcome
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Readings
from sim.crawler import CrawlerSettings
from sim.gripper import GripperSettings

FIRST_REPORTED_SEED = 1000
MOST_STEPS = 800  # A run that has stalled is cut off here.

GRIPPER = GripperSettings()

NewForest = Callable[[Driver], Forest]


class Rewired(SimulatorDriver):
    """A gripper whose block sensor is mounted backwards, and reads in other units."""

    def __init__(self, seed: int) -> None:
        super().__init__(GRIPPER, seed)
        hand, block, grip = self.description.sensors
        self.description = replace(self.description, sensors=(hand, replace(block, high=3), grip))

    def reset(self) -> Readings:
        return self._rewire(*super().reset())

    def step(self, action: int) -> Outcome:
        outcome = super().step(action)
        return outcome._replace(readings=self._rewire(*outcome.readings))

    def _rewire(self, hand: float, block: float, grip: float) -> Readings:
        return hand, 3 * (1 - block), grip


class Reversed(SimulatorDriver):
    """A robot whose last two actions have changed places, as if a motor's leads were swapped."""

    def step(self, action: int) -> Outcome:
        return super().step((0, 1, 3, 2)[action])


def steps(driver: Driver, learner: Forest, episodes: int) -> float:
    return run_trial(driver, learner, Budget(MOST_STEPS, episodes)).steps


def from_scratch(build: Callable[[int], Driver], episodes: int, new: NewForest, seed: int) -> float:
    driver = build(seed)
    return steps(driver, new(driver), episodes)


def reversed_gripper(new: NewForest, seed: int) -> float:
    driver = SimulatorDriver(GRIPPER, seed)
    learner = new(driver)
    steps(driver, learner, 10)
    return steps(Reversed(GRIPPER, seed), learner, 5)


def reversed_crawler(new: NewForest, seed: int) -> float:
    world = CrawlerSettings(analog=True)
    driver = SimulatorDriver(world, seed)
    learner = new(driver)
    run_trial(driver, learner, Budget(200, episode_limit=200))
    return -run_trial(Reversed(world, seed), learner, Budget(200)).current_return


# Each gives a cost: the steps taken or, for the crawler, minus the distance.
TRIALS: dict[str, Callable[[NewForest, int], float]] = {
    "gripper": functools.partial(from_scratch, TASKS["gripper"].build, 15),
    "noisy gripper": functools.partial(from_scratch, TASKS["noisy"].build, 15),
    "short stride": functools.partial(from_scratch, TASKS["short-stride"].build, 2),
    "rewired gripper": functools.partial(from_scratch, Rewired, 25),
    "chain": functools.partial(from_scratch, TASKS["chain"].build, 20),
    "MountainCar": functools.partial(from_scratch, TASKS["car"].build, 3),
    "gripper, motor reversed": reversed_gripper,
    "crawler, motor reversed": reversed_crawler,
}


class Rule(NamedTuple):
    title: str
    trial: str
    switched_off: dict[str, Any]


RULES = [
    Rule("Splits on differences between sensors", "gripper", {"differences": 0}),
    Rule("Units learned from joint moves", "rewired gripper", {"ratio_tolerance": 1.0}),
    Rule("No differences between noisy sensors", "chain", {"steady_noise": 2.0}),
    Rule("Actions pool their evidence", "chain", {"action_price": -1e9}),
    Rule("Noise raises the price of a split", "chain", {"noise_penalty": 0.0}),
    Rule("Trees differ at random", "gripper", {"jitter": 0.0}),
    Rule("Wide gaps are favoured", "gripper", {"gap_favour": 0.0}),
    Rule("A node inherits its parent's forms", "gripper", {"form_price": 0.0}),
    Rule("The linear form", "MountainCar", {"linear_handicap": 1e9}),
    Rule("Short steps are repeated", "MountainCar", {"reach": 0.0}),
    Rule("The nearer of two steps is replayed", "noisy gripper", {"rivals": 1}),
    Rule("Remote steps count for less", "gripper", {"locality": 1e3}),
    Rule("Surprises hasten a new graph", "short stride", {"surprise_weight": 0}),
    Rule("Imagined nodes", "short stride", {"imagined_share": 0.0, "generations": 0}),
    Rule("A bonus for new states", "short stride", {"state_bonus": 0.0}),
    Rule("A leaf drops outdated steps", "crawler, motor reversed", {"change_price": math.inf}),
    Rule("An overdue success restarts the search", "gripper, motor reversed", {"grace": 10**9}),
]


def cost(trial: str, tuning: Tuning, seed: int) -> float:
    def new(driver: Driver) -> Forest:
        return Forest(driver.description, ForestSettings(), seed, tuning)

    return TRIALS[trial](new, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    cached_cost = functools.cache(cost)
    print("| Rule | Task | Mean cost | Loss without it, ± standard error |\n|---|---|---|---|")
    for rule in RULES:
        whole = [cached_cost(rule.trial, Tuning(), seed) for seed in seeds]
        ablated = [cost(rule.trial, Tuning(**rule.switched_off), seed) for seed in seeds]
        losses = [off - on for off, on in zip(ablated, whole, strict=True)]
        error = statistics.stdev(losses) / math.sqrt(len(losses))
        loss = f"{statistics.fmean(losses):z.0f} ± {error:.0f}"
        cells = rule.title, rule.trial, f"{statistics.fmean(whole):.0f}", loss
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
