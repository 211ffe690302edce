"""`model` beside R-max on Gymnasium's tabular tasks.

The measure is the robot steps after which a learner's greedy policy stays optimal, judged exactly
from the task's own transition table after every episode.
"""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks import comparison
from benchmarks.comparison import Peer, Row, Trial, timed_drive
from benchmarks.peers.rmax import RMax
from benchmarks.tuning import Choice, Grid
from controller.budget import Budget
from controller.learners.base import Learner
from controller.run_statistics import RunStatistics
from drivers.gym import GymDriver

# A policy counts as optimal within this share of the best expected return.
MARGIN = 0.02
FIRST_REPORTED_SEED = 1000


class Task(NamedTuple):
    title: str
    id: str
    steps: int
    seeds: int
    options: dict[str, Any] = {}  # noqa: RUF012 - never changed


TASKS = {
    "lake": Task("FrozenLake", "FrozenLake-v1", 8_000, seeds=10),
    "cliff": Task("CliffWalking", "CliffWalking-v1", 1_000, seeds=40),
    "taxi": Task("Taxi", "Taxi-v4", 7_000, seeds=10),
    # Added after `model` was tuned.
    "dry-lake": Task(
        "FrozenLake 8x8, no ice",
        "FrozenLake8x8-v1",
        2_500,
        seeds=10,
        options={"is_slippery": False},
    ),
    "icy-cliff": Task(
        "CliffWalking, slippery", "CliffWalking-v1", 10_000, seeds=10, options={"is_slippery": True}
    ),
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


def trial(task: Task, judge: Judge, kind: type[Learner], settings: Choice, seed: int) -> Trial:
    """A run whose policy is not optimal at the end costs all the steps that it had."""
    driver, stats = GymDriver.make(task.id, seed, task.options), RunStatistics()
    learner = kind(driver.description, kind.Settings(**settings), seed)
    step_ms, optimal_since = [], None
    while stats.steps < task.steps:
        episodes = stats.episodes + 1
        step_ms += timed_drive(driver, learner, Budget(task.steps, episodes), stats)
        if stats.episodes == episodes:
            optimal_since = (optimal_since or stats.steps) if judge.approves(learner) else None
    return Trial(optimal_since or task.steps, optimal_since is not None, step_ms)


def row(name: str, task: Task) -> Row:
    judge = Judge(task)
    stochastic = judge.weights.shape[-1] > 1
    best_reward = max(float(judge.payoffs.max()), 1.0)
    grid: Grid = {
        "tries": (1, 2, 3, 5, 10, 20, 40) if stochastic else (1,),
        "r_max": (0.0, best_reward / 200, best_reward / 100, best_reward / 10, best_reward),
    }
    rmax = Peer("R-max", RMax, grid, samples=math.prod(map(len, grid.values())))
    seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + task.seeds)
    return Row(name, task.title, partial(trial, task, judge), [rmax], seeds)


ROWS = [row(name, task) for name, task in TASKS.items()]

if __name__ == "__main__":
    comparison.run(comparison.argument_parser(__doc__, "model"), ROWS)
