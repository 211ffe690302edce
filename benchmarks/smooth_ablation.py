"""Each rule of `smooth` switched off in turn, by a value of its constant, on a task that needs it.

Seeds are paired, and are those used in tuning. A cost is falls, steps to a goal, or minus the
reward, so lower is better.
"""

import argparse
import math
from collections.abc import Callable, Iterator
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple
from unittest import mock

from benchmarks.comparison import print_table
from benchmarks.smooth_tasks import TASKS
from controller.budget import Budget
from controller.learners.smooth.learner import Smooth, SmoothSettings
from controller.learners.smooth.tuning import TUNING
from controller.loop import run_trial
from controller.run_statistics import RunStatistics

Cost = Callable[[RunStatistics], float]


def lost(stats: RunStatistics) -> float:
    return -sum(stats.returns)


def falls(stats: RunStatistics) -> float:
    return sum(stats.terminated)


def steps(stats: RunStatistics) -> float:
    return stats.steps


class Trial(NamedTuple):
    task: str
    title: str
    budget: Budget
    cost: Cost


def first(episodes: int, task: str, title: str, cost: Cost = lost) -> Trial:
    title += f", {episodes} episode{'s' * (episodes > 1)}"
    return Trial(task, title, TASKS[task].budget._replace(episodes=episodes), cost)


POLE = Trial("cartpole", "CartPole, falls in 200 steps", Budget(200), falls)
HARD_POLE = Trial("cartpole-hard", "Noisy, late CartPole, falls in 250 steps", Budget(250), falls)
LONG_POLE = Trial(
    "cartpole-hard", "Noisy, late CartPole, falls in 1,600 steps", Budget(1600), falls
)
REWIRED = Trial("rewired", "Ball on a beam, rewired, falls", Budget(550, None, 200), falls)
CAR = first(2, "car", "MountainCar", steps)
ACROBOT = first(3, "acrobot", "Acrobot", steps)
PENDULUM = first(1, "pendulum-hard", "Noisy, late Pendulum")
OVEN = first(2, "oven-late", "Oven, 10 steps late")
PUCK = first(3, "puck", "Puck", steps)
SERVO = first(1, "servo", "Servo")
SWING = first(1, "swing", "Swing")

# A rule, its trial, and the constant and value that switch it off.
RULES: dict[str, tuple[Trial, str, object]] = {
    "Actions may act twelve steps late, not six": (OVEN, "longest_delay", 6),
    "Motion is fitted to runs of steps": (HARD_POLE, "run_steps", 1),
    "Outliers count for less": (CAR, "outlier_noise", 0.0),
    "The linear model has a head start": (HARD_POLE, "curve_handicap", 0.0),
    "Rewards may depend on gaps": (SERVO, "gaps", 0),
    "Old steps are dropped after a change": (REWIRED, "change_evidence", math.inf),
    "A goal's edge is flat if it can be": (CAR, "curve_cost", 1.0),
    "A success that fails to come prompts a refit": (PUCK, "false_alarm", 1.0),
    "Curiosity": (SWING, "curiosity", 0.0),
    "Caution": (POLE, "caution", 0.0),
    "Caution allows a least reach": (POLE, "least_reach", 0.0),
    "A reserve of strength": (LONG_POLE, "reserve", 0.0),
    "Novelty guides the beam to a goal": (ACROBOT, "lure", 0.0),
    "A robot that is stuck searches": (SERVO, "poor", 0.0),
    "Later actions are held": (CAR, "holds", (1,)),
    "Futures are ranked as if their last reward lasted": (PENDULUM, "lookahead", 0.0),
}


@cache
def cost(trial: Trial, seed: int, *changes: tuple[str, object]) -> float:
    with mock.patch.dict(vars(TUNING), changes):
        driver = TASKS[trial.task].build(seed)
        stats = run_trial(driver, Smooth(driver.description, SmoothSettings(), seed), trial.budget)
    return trial.cost(stats)


def rows(constants: list[str] | None, seeds: range) -> Iterator[list[str]]:
    for rule, (trial, constant, off) in RULES.items():
        if constants and constant not in constants:
            continue
        whole = [cost(trial, seed) for seed in seeds]
        losses = [cost(trial, seed, (constant, off)) - cost(trial, seed) for seed in seeds]
        error, form = stdev(losses) / math.sqrt(len(seeds)), f"z.{int(trial.cost is falls)}f"
        loss = f"{fmean(losses):{form}} ± {error:{form}}"
        yield [rule, trial.title, f"{fmean(whole):{form}}", loss]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--constants", nargs="+", choices=[each[1] for each in RULES.values()])
    parser.add_argument("--seeds", type=int, default=8)
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("--seeds must be at least 2, to give a standard error.")
    columns = ["Rule", "Task", "Mean cost", "Loss without it"]
    print_table(columns, rows(arguments.constants, range(arguments.seeds)))


if __name__ == "__main__":
    main()
