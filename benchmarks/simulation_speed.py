"""Learning steps a second on one core: `compare` against its peers, then `train`.

Times are CPU times, and the best of a few rounds. docs/experiments.md says how to get the peers.
"""

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from controller.config import load_config
from controller.experiments.comparison import compare
from controller.experiments.tables import aligned
from controller.runs.training import train

TRIALS = 100
STEPS = 100_000
ROUNDS = 3

# The task, the learner and the name of the peers' function for them.
CONTESTS = (("h-maze", "q", "q_on_maze"), ("chain", "dsg", "dsg_on_chain"))

# 11 x 11 cells, and 111 x 111.
ROOMS = (5, 55)
MAZE_STEPS = 500_000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def through_compare(task: str, learner: str) -> list[int]:
    runs = compare(task, [learner], seeds=TRIALS, max_steps=STEPS)[learner].runs
    return [run.stats.episodes for run in runs]


def contest(task: str, learner: str, peer: str) -> None:
    """Each entrant returns its trials' episode counts, which show that all learn the same thing."""
    from benchmarks.peers import jax_trials, mushroom

    world = load_config(task).world
    entrants = {
        "Tolman": partial(through_compare, task, learner),
        "JAX": partial(getattr(jax_trials, peer)(world, TRIALS, STEPS), 0),
        "MushroomRL": partial(getattr(mushroom, peer), world, STEPS, 0),
    }
    first = {name: timed(work) for name, work in entrants.items()}
    rounds = [{name: timed(work)[0] for name, work in entrants.items()} for _ in range(ROUNDS)]
    best = {name: min(seconds[name] for seconds in rounds) for name in entrants}
    rates = {name: len(episodes) * STEPS / best[name] for name, (_, episodes) in first.items()}
    rows = [[f"{learner} on {task}", "Steps a second", "Tolman's ratio", "Compiling", "Episodes"]]
    for name, (seconds, episodes) in first.items():
        compiling = "-" if name == "MushroomRL" else f"{seconds - best[name]:.1f} s"
        ratio = f"{rates['Tolman'] / rates[name]:.2f}"
        rows.append([name, f"{rates[name]:,.0f}", ratio, compiling, f"{fmean(episodes):,.0f}"])
    print(aligned(rows), end="\n\n", flush=True)


def train_with_journal(task: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds, run = timed(partial(train, task, learner="dsg", max_steps=STEPS, out=folder))
    print(f"train {task} with dsg and the journal: {run.steps / seconds:,.0f} steps a second")


def shortest_path_by_size() -> None:
    times = []
    for rooms in ROOMS:
        settings = {"world.rooms": rooms}
        work = partial(compare, "h-maze", ["shortest-path"], seeds=1, max_steps=MAZE_STEPS)
        seconds, results = timed(partial(work, settings=settings))
        (run,) = results["shortest-path"].runs
        times.append(seconds / run.steps)
        print(
            f"shortest-path in {(2 * rooms + 1) ** 2:,} cells: {1e6 * times[-1]:.1f} µs a step, "
            f"{times[-1] / times[0]:.2f} times the smallest's, over {run.stats.episodes:,} episodes"
        )


def main() -> None:
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    seconds, _ = timed(partial(importlib.import_module, "controller.experiments.compiled"))
    print(f"Importing Numba: {seconds:.1f} s\n")
    for task, learner, peer in CONTESTS:
        contest(task, learner, peer)
    for task in ("chain", "gripper"):
        train_with_journal(task)
    shortest_path_by_size()


if __name__ == "__main__":
    main()
