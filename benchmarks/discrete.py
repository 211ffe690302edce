"""`model` beside R-max on Gymnasium's tabular tasks.

The measure is the robot steps after which a learner's policy stays optimal, judged exactly from the
task's own transition table after every episode. R-max is tuned for each task, on other seeds.
"""

import argparse
import itertools
import math
import statistics
import time
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.rmax import RMax, RMaxSettings
from controller.budget import Budget
from controller.learners.base import Learner
from controller.learners.model import Model
from controller.loop import drive
from controller.run_statistics import RunStatistics
from drivers.gym import GymDriver

# A policy counts as optimal within this share of the best expected return.
MARGIN = 0.02
TUNING_SEEDS = range(8)
FIRST_REPORTED_SEED = 1000


class Task(NamedTuple):
    id: str
    steps: int
    options: dict[str, Any] = {}  # noqa: RUF012 - never changed


TASKS = {
    "FrozenLake": Task("FrozenLake-v1", 8_000),
    "CliffWalking": Task("CliffWalking-v1", 1_000),
    "Taxi": Task("Taxi-v4", 7_000),
    # Added after `model` was tuned.
    "FrozenLake 8x8, no ice": Task("FrozenLake8x8-v1", 2_500, {"is_slippery": False}),
    "CliffWalking, slippery": Task("CliffWalking-v1", 10_000, {"is_slippery": True}),
}


class Judge:
    """Expected returns over one episode, from the transition table."""

    def __init__(self, task: Task) -> None:
        env: Any = gymnasium.make(task.id, **task.options)
        self.horizon = env.spec.max_episode_steps or 400
        self.starts = env.unwrapped.initial_state_distrib
        table = env.unwrapped.P
        self.states, actions = len(table), len(table[0])
        widest = max(len(ways) for state in table.values() for ways in state.values())
        ways = np.zeros((self.states, actions, widest, 4))
        for state, action in itertools.product(range(self.states), range(actions)):
            ways[state, action, : len(table[state][action])] = table[state][action]
        chances, afters, rewards, ends = np.moveaxis(ways, -1, 0)
        self.payoffs, self.weights = (chances * rewards).sum(-1), chances * (1 - ends)
        self.afters = afters.astype(int)
        self.optimum = self.best_return(self.payoffs, self.weights, self.afters)
        self.verdicts: dict[tuple[int, ...], bool] = {}

    def best_return(
        self, payoffs: NDArray[Any], weights: NDArray[Any], afters: NDArray[Any]
    ) -> float:
        values = np.zeros(self.states)
        for _ in range(self.horizon):
            values = (payoffs + (weights * values[afters]).sum(-1)).max(-1)
        return float(self.starts @ values)

    def approves(self, learner: Learner) -> bool:
        policy = tuple(learner.perform((float(state),), 1) for state in range(self.states))
        if policy not in self.verdicts:
            taken = np.arange(self.states)[:, None], np.array(policy)[:, None]
            value = self.best_return(self.payoffs[taken], self.weights[taken], self.afters[taken])
            self.verdicts[policy] = value >= self.optimum - MARGIN * abs(self.optimum)
        return self.verdicts[policy]


def steps_to_optimum(
    task: Task, judge: Judge, kind: type[Learner], settings: Any, seed: int
) -> float:
    """Infinite if the policy is not optimal at the end."""
    driver, stats = GymDriver.make(task.id, seed, task.options), RunStatistics()
    learner = kind(driver.description, settings, seed)
    optimal_since = math.inf
    while stats.steps < task.steps:
        for _ in drive(driver, learner, Budget(task.steps, stats.episodes + 1), stats):
            pass
        if stats.current_length == 0:
            optimal_since = min(optimal_since, stats.steps) if judge.approves(learner) else math.inf
    return optimal_since


def tuned_rmax(task: Task, judge: Judge) -> RMaxSettings:
    random = judge.weights.shape[-1] > 1
    best_reward = max(float(judge.payoffs.max()), 1.0)
    candidates = [
        RMaxSettings(tries=tries, r_max=r_max)
        for tries in ((5, 10, 20, 40) if random else (1,))
        for r_max in (0.0, best_reward / 100, best_reward)
    ]
    return min(
        candidates,
        key=lambda settings: statistics.median(
            steps_to_optimum(task, judge, RMax, settings, seed) for seed in TUNING_SEEDS
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    arguments = parser.parse_args()
    seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + arguments.seeds)
    print("| Task | `model` | R-max | Ratio | R-max's settings | `model`, ms a step |")
    print("|---|---|---|---|---|---|")
    for name in arguments.tasks:
        task = TASKS[name]
        judge, started = Judge(task), time.process_time()
        ours = [steps_to_optimum(task, judge, Model, Model.Settings(), seed) for seed in seeds]
        pace = 1000 * (time.process_time() - started) / (task.steps * len(seeds))
        tuned = tuned_rmax(task, judge)
        theirs = [steps_to_optimum(task, judge, RMax, tuned, seed) for seed in seeds]
        cells = [
            f"{statistics.median(steps):,.0f} ({sum(map(math.isfinite, steps))} of {len(steps)})"
            for steps in (ours, theirs)
        ]
        ratio = statistics.median(ours) / statistics.median(theirs)
        settings = f"tries {tuned.tries}, r_max {tuned.r_max:g}"
        print(
            f"| {name} | {' | '.join(cells)} | {ratio:.2f} | {settings} | {pace:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
