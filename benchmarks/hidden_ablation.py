"""What each of `automaton`'s rules is worth, on a task that it is meant for.

Runs are short. A maze gives the waste of 25 episodes, cut off at 1,500 steps. A robot with no goal
is trained for 1,200 steps, and scored on two episodes of play.
"""

import argparse
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from statistics import fmean, stdev
from typing import Any
from unittest.mock import patch

from benchmarks import hidden_robots
from benchmarks.comparison import print_table
from benchmarks.hidden import GOAL_LIMIT, TASKS, yardstick
from benchmarks.mapper_ablation import changed, zeroed
from benchmarks.tables import Rules, TableRobot
from benchmarks.yardsticks import EPISODE_LIMIT
from controller.budget import Budget
from controller.learners.automaton import Automaton, pomdp
from controller.learners.automaton.history import History
from controller.learners.automaton.machine import Machine
from controller.learners.automaton.tuning import TUNING
from controller.loop import drive, run_trial
from controller.run_statistics import RunStatistics
from firmware_protocol.settings import Settings

FIRST_SEED = 3000

tuned = partial(changed, TUNING)

# Each rule, its task, and how to switch it off.
RULES: list[tuple[str, str, AbstractContextManager[Any]]] = [
    ("Actions undo each other", "m", zeroed(History, "_pair_inverses")),
    ("The rival", "m-slip", zeroed(Machine, "_advance_rival")),
    ("States are split", "m-slip", tuned(split_share=0)),
    ("Proposals vary the rates", "m-rough", tuned(noise_share=1e-9, size_share=1e-9)),
    ("Dead ends are pushed", "t-maze", tuned(longest_push=0)),
    ("The search over beliefs", "heaven", patch.object(pomdp, "_SURE", 0)),
    ("Defeats count for the machine", "heaven", tuned(defeat_cost=0)),
    ("The map", "mouse", patch.dict(vars(TUNING), law_steps=())),
    ("Unknown moves before bursts", "mouse", tuned(frontier_share=1)),
    ("Registers", "sprinkler", tuned(register_period=math.inf)),
    ("Tours", "sprinkler", patch.dict(vars(TUNING), burst_shares=(0.75, 0, 0, 0.25))),
    ("Retracing", "winch", patch.dict(vars(TUNING), burst_shares=(0.4, 0.4, 0.2, 0))),
    ("Tail cuts", "paddle", patch.dict(vars(TUNING), tail_cuts=(0,))),
    ("The hidden Markov model", "mail", tuned(hmm_work=0)),
    ("Its windows", "mail", tuned(window_share=0)),
    ("Its clocks", "crossing", tuned(ring_share=0)),
]
SEEDS = {"m": 16, "m-slip": 16, "m-rough": 12, "t-maze": 10}  # Slower tasks get 6.


def played(make: Callable[[], Rules], robot: TableRobot, learner: Automaton) -> float:
    run_trial(robot, learner, Budget(1200, None, EPISODE_LIMIT))
    learner.end_episode()
    stats = RunStatistics()
    list(drive(robot, learner, Budget(2 * EPISODE_LIMIT, 2, EPISODE_LIMIT), stats, learning=False))
    return yardstick(make).score(fmean(stats.returns))


def result(name: str, seed: int) -> float:
    task = TASKS[name]
    robot = TableRobot(task.rules, seed)
    learner = Automaton(robot.description, Settings(), seed)
    if make := getattr(hidden_robots, name, None):
        return played(make, robot, learner)
    budget = Budget(1500, 25, GOAL_LIMIT) if task.budget.episodes else task.budget
    return task.measure(run_trial(robot, learner, budget))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1, help="run this many times as many seeds")
    times = max(parser.parse_args().times, 1)

    def measure(task: str) -> list[float]:
        return [result(task, FIRST_SEED + seed) for seed in range(times * SEEDS.get(task, 6))]

    def line(rule: str, task: str, switch: AbstractContextManager[Any]) -> list[str]:
        on, digits = baseline(task), 2 * (TASKS[task].aim < 1)
        with switch:
            changes = [off - with_it for off, with_it in zip(measure(task), on, strict=True)]
        change = f"{fmean(changes):+.{digits}f} ± {stdev(changes) / len(on) ** 0.5:.{digits}f}"
        return [rule, task, str(len(on)), f"{fmean(on):.{digits}f}", change]

    baseline = cache(measure)
    print_table(["Rule", "Task", "Seeds", "Mean", "Without it"], (line(*rule) for rule in RULES))


if __name__ == "__main__":
    main()
