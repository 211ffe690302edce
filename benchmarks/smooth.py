"""Any learners on tasks with smooth dynamics, and on the robots that labs build.

Each cell is a median over the seeds, with the least and the most. Every figure is of training
episodes, from the first step on. Times are of the processor, with the simulator's share included.
"""

import argparse
import itertools
from statistics import fmean, median

from benchmarks.comparison import timed_drive
from benchmarks.smooth_tasks import TASKS, Task
from controller.config import load_config
from controller.learners.catalogue import choose_learner
from controller.run_statistics import RunStatistics

FIRST_REPORTED_SEED = 1000


def trial(task: Task, name: str, seed: int) -> tuple[dict[str, float], list[float]]:
    """The task's measures, and the milliseconds that each step took."""
    driver, stats = task.build(seed), RunStatistics()
    # Only the learner's part of the config is used.
    spec = choose_learner(load_config("chain", [f"learner={name}"]), driver.description)
    milliseconds = timed_drive(driver, spec.build(seed), task.budget, stats)
    return task.measure(stats, seed), milliseconds


def rows(task: Task, name: str, seeds: range) -> list[list[str]]:
    results, times = zip(*(trial(task, name, seed) for seed in seeds), strict=True)
    milliseconds = list(itertools.chain(*times))
    speed = [f"{fmean(milliseconds):.1f}", f"{max(milliseconds):.0f}"]
    table = []
    for measure in results[0]:
        values = [result[measure] for result in results]
        cell = f"{median(values):z.4g} ({min(values):z.4g} to {max(values):z.4g})"
        table.append([task.title, f"`{name}`", measure, cell, f"{fmean(values):z.4g}", *speed])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=["smooth"])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    columns = ["Task", "Learner", "Measure", "Median (range)", "Mean", "Mean ms", "Worst ms"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for task, learner in itertools.product(arguments.tasks, arguments.learners):
        for row in rows(TASKS[task], learner, seeds):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
