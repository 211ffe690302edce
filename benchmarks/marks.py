"""The measure of `steps_to_mark`, and the peers' recorded results.

It imports only the standard library, as Stable-Baselines3 runs in an environment without Tolman.
"""

import csv
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

EPISODES = 5
REPORTED_SEEDS = range(1000, 1010)
RECORDS = Path(__file__).with_name("peers") / "marks.csv"


class Task(NamedTuple):
    mark: float
    budget: int = 20_000


TASKS = {"CartPole-v1": Task(475), "Pendulum-v1": Task(-200), "Acrobot-v1": Task(-100)}


class Result(NamedTuple):
    """For a run that missed the mark, both counts are all the steps that it took."""

    reached: bool
    steps: int  # Until the last of the episodes ended.
    steps_before: int  # Until the first of them began.


class Meter:
    """Finds the first `EPISODES` episodes running whose mean return reaches a mark.

    With several environments, the steps of all count, and episodes are in the order of their ends.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.steps = 0
        self._returns: deque[float] = deque(maxlen=EPISODES)
        self._starts: deque[int] = deque(maxlen=EPISODES)
        self._under_way: dict[int, tuple[int, float]] = {}  # Each environment's start and return.
        self.result: Result | None = None  # Set once the mark is reached or the budget spent.

    def add(self, reward: float, ends_episode: bool, environment: int = 0) -> None:
        if self.result:
            return
        start, total = self._under_way.pop(environment, (self.steps, 0.0))
        self.steps += 1
        if ends_episode:
            self._starts.append(start)
            self._returns.append(total + reward)
        else:
            self._under_way[environment] = start, total + reward
        if len(self._returns) == EPISODES and statistics.fmean(self._returns) >= self.task.mark:
            self.result = Result(True, self.steps, min(self._starts))
        elif self.steps == self.task.budget:
            self.result = Result(False, self.steps, self.steps)


Records = dict[tuple[str, str, int], Result]  # By task, peer and seed.


def read_records(path: Path = RECORDS) -> Records:
    _, *rows = csv.reader(path.read_text("utf-8").splitlines())
    return {
        (task, peer, int(seed)): Result(reached == "True", int(steps), int(before))
        for task, peer, seed, reached, steps, before in rows
    }


def record_trials(
    task: str, peer: str, seeds: Iterable[int], trial: Callable[[int], Result], path: Path = RECORDS
) -> None:
    """Each result is saved as it comes, in place of any earlier one for its seed."""
    for seed in seeds:
        began, result = time.process_time(), trial(seed)
        print(f"Seed {seed}: {result}, in {time.process_time() - began:.0f} s of CPU", flush=True)
        records = read_records(path) | {(task, peer, seed): result}
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("task", "peer", "seed", *Result._fields))
            writer.writerows((*key, *records[key]) for key in sorted(records))
