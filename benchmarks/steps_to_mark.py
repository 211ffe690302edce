"""Steps to reach a mark on CartPole, Pendulum and Acrobot: Tolman's learners beside their peers.

The learners named are run now. The peers' results are read from peers/marks.csv.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from statistics import fmean, median

from benchmarks import marks
from benchmarks.comparison import print_table
from benchmarks.marks import REPORTED_SEEDS, TASKS, Meter, Records, Result
from controller.budget import Budget
from controller.config import load_config
from controller.learners.base import Learner
from controller.learners.catalogue import choose_learner
from controller.loop import drive
from controller.robots import open_simulator
from controller.run_statistics import RunStatistics
from drivers.contract import Driver
from firmware_protocol.errors import BadInput

TOLD_THE_REWARD = "GP-MPC"
COLUMNS = ("Task", "Learner", "Reached", "Steps", "Before the five")
COLUMNS += ("Ratio to best untold peer", f"Ratio to {TOLD_THE_REWARD}")

Runs = Mapping[int, Result]  # By seed.


def measure(driver: Driver, learner: Learner, task: marks.Task) -> Result:
    meter, steps = Meter(task), drive(driver, learner, Budget(task.budget), RunStatistics())
    while not meter.result:
        step = next(steps)
        meter.add(step.outcome.reward if step.outcome else 0.0, step.ends_episode)
    return meter.result


def trial(task: str, learner: str, seed: int) -> Result:
    """With the defaults of `tolman train gym:TASK --learner LEARNER`."""
    config = load_config(f"gym:{task}", [f"learner={learner}", f"seed={seed}"])
    with open_simulator(config) as driver:
        return measure(driver, choose_learner(config, driver.description).build(seed), TASKS[task])


def _averages(runs: Runs, count: Callable[[Result], int]) -> str:
    """A miss counts as the steps that it took, so an average that depends on one is a bound."""
    known = [count(run) for run in runs.values()]
    longer = [count(run) + (not run.reached) for run in runs.values()]
    return " / ".join(
        f"{'over ' * (average(longer) > average(known))}{average(known):,.0f}"
        for average in (median, fmean)
    )


def _ratios(runs: Runs, peers: Iterable[Runs]) -> str:
    """To the best peer by each average, on the seeds that both ran."""
    pairs = [
        ([runs[seed].steps for seed in shared], [peer[seed].steps for seed in shared])
        for peer in peers
        if (shared := runs.keys() & peer.keys())
    ]
    return " / ".join(
        f"{max(average(ours) / average(theirs) for ours, theirs in pairs):.2f}"
        for average in (median, fmean)
        if pairs
    )


def rows(task: str, learners: Mapping[str, Runs], records: Records) -> Iterator[list[str]]:
    peers: dict[str, dict[int, Result]] = {}
    for (recorded_task, peer, seed), result in records.items():
        if recorded_task == task and seed in REPORTED_SEEDS:
            peers.setdefault(peer, {})[seed] = result
    told = [runs for peer, runs in peers.items() if peer == TOLD_THE_REWARD]
    untold = [runs for peer, runs in peers.items() if peer != TOLD_THE_REWARD]
    for name, runs in {**learners, **peers}.items():
        yield [
            task,
            name,
            f"{sum(run.reached for run in runs.values())} of {len(runs)}",
            _averages(runs, lambda run: run.steps),
            _averages(runs, lambda run: run.steps_before),
            *(_ratios(runs, rivals) if name in learners else "" for rivals in (untold, told)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", help="names or module:Class")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=REPORTED_SEEDS)
    options = parser.parse_args()

    def lines() -> Iterator[list[str]]:
        for task in options.tasks:
            learners = {
                f"`{name}`": {seed: trial(task, name, seed) for seed in options.seeds}
                for name in options.learners
            }
            yield from rows(task, learners, marks.read_records())

    try:
        print_table(COLUMNS, lines())
    except BadInput as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
