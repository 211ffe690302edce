"""`forest` beside Fitted R-max and tile-coded SARSA(lambda), on the same seeds.

`forest` has one set of defaults. Each peer is tuned for each task, on other seeds: `--tune` does
that again, and rewrites continuous_peers.json.
"""

import argparse
import itertools
import json
import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.continuous_tasks import TASKS, Task
from benchmarks.peers.fitted_rmax import FittedRMax
from benchmarks.peers.sarsa import Sarsa
from controller.learners.base import Learner
from controller.learners.forest import Forest
from controller.loop import drive
from controller.run_statistics import RunStatistics

FIRST_REPORTED_SEED = 1000
TUNED = Path(__file__).with_name("continuous_peers.json")
PEERS: dict[str, type[Learner]] = {"Fitted R-max": FittedRMax, "SARSA(λ)": Sarsa}

# Tuning by successive halving: this many random settings, each run on this many seeds.
ROUNDS = ((24, 1), (6, 3), (2, 8))

# Lattice points an axis that keep Fitted R-max affordable, by the number of sensors.
POINTS = {2: (24, 40, 56), 3: (9, 11, 15), 4: (2, 3, 5), 6: (4, 5)}
BREADTHS = {2: (0.02, 0.04, 0.08), 3: (0.12, 0.15, 0.18), 4: (0.2, 0.3, 0.4), 6: (0.15, 0.25)}

Choice = dict[str, Any]


class Trial(NamedTuple):
    score: float
    late_length: float  # Over the last tenth of the episodes.
    finished: bool
    mean_ms: float  # CPU time a step, the simulator's included.
    worst_ms: float


def trial(task: Task, kind: type[Learner], settings: Choice, seed: int) -> Trial:
    driver, stats = task.build(seed), RunStatistics()
    learner = kind(driver.description, kind.Settings(**settings), seed)
    clock = [time.thread_time()]
    clock += (time.thread_time() for _ in drive(driver, learner, task.budget, stats))
    times = [1000 * (end - start) for start, end in itertools.pairwise(clock)]
    late = stats.lengths[-max(1, stats.episodes // 10) :] or [stats.steps]
    finished = stats.episodes == task.budget.episodes
    mean_ms = statistics.fmean(times)
    return Trial(task.score(stats), statistics.fmean(late), finished, mean_ms, max(times))


def candidates(task: Task, kind: type[Learner]) -> list[Choice]:
    sensors = len(task.build(0).description.sensors)
    prize = task.optimum is not None  # The other tasks have only costs.
    grid: dict[str, Sequence[Any]]
    if kind is FittedRMax:
        grid = {
            "points": POINTS[sensors],
            "breadth": BREADTHS[sensors],
            "known": (0.01, 0.1, 0.3, 1.0),
            "best_value": (0.5, 0.8, 1.0) if prize else (0.0, -30.0, -60.0),
            "discount": (0.9, 0.97) if prize else (0.98, 0.995),
            "relative": (True, False) if sensors == 4 else (True,),
            "lookahead": (True, False),
            "repeats": (1, 2) if prize and sensors == 3 else (1000,),
        }
    else:
        grid = {
            "tiles": (2, 4, 8) if sensors < 4 else (1, 2, 4),
            "tilings": (1, 8, 16) if sensors == 4 else (8, 16),
            "rate": (0.1, 0.25, 0.5, 1.0),
            "trace": (0.5, 0.8, 0.9),
            "discount": (0.8, 0.9, 0.97) if prize else (0.98, 1.0),
            "epsilon": (0.0, 0.0, 0.02),
            "initial_value": (0.1, 0.3, 1.0) if prize else (0.0, -50.0),
        }
    everything = sorted(set(itertools.product(*grid.values())))
    random.Random(0).shuffle(everything)
    return [dict(zip(grid, values, strict=True)) for values in everything]


def tune(task: Task, kind: type[Learner]) -> Choice:
    entries: list[tuple[Choice, list[float]]] = [(each, []) for each in candidates(task, kind)]
    for kept, seeds in ROUNDS:
        entries = entries[:kept]
        for settings, scores in entries:
            scores += [trial(task, kind, settings, n).score for n in range(len(scores), seeds)]
        entries.sort(key=lambda entry: statistics.median(entry[1]))
    return entries[0][0]


def row(task: Task, tuned: dict[str, Choice], seeds: range) -> list[str]:
    ours = [trial(task, Forest, {}, seed) for seed in seeds]
    peers = [[trial(task, PEERS[name], tuned[name], seed) for seed in seeds] for name in PEERS]
    medians = [statistics.median(run.score for run in runs) for runs in (ours, *peers)]
    late = statistics.fmean(run.late_length for run in ours)
    return [
        task.title,
        str(len(seeds)),
        *(f"{median:,.0f}" for median in medians),
        f"{medians[0] / min(medians[1:]):.2f}",
        f"{max(run.score for run in ours):,.0f}",
        str(sum(not run.finished for run in ours)),
        f"{late:.1f}" + (f" ({late / task.optimum:.2f}×)" if task.optimum else ""),
        f"{statistics.fmean(run.mean_ms for run in ours):.1f}",
        f"{max(run.worst_ms for run in ours):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    arguments = parser.parse_args()
    tuned = json.loads(TUNED.read_text("utf-8"))
    if arguments.tune:
        for name in arguments.tasks:
            tuned[name] = {peer: tune(TASKS[name], kind) for peer, kind in PEERS.items()}
            TUNED.write_text(json.dumps(tuned, indent=2, ensure_ascii=False) + "\n", "utf-8")
        return
    seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + arguments.seeds)
    columns = ["Task", "Seeds", "`forest`", *PEERS, "Ratio to best peer"]
    columns += ["`forest`: worst seed", "Stalls", "Late length", "Mean ms", "Worst ms"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in arguments.tasks:
        print(f"| {' | '.join(row(TASKS[name], tuned[name], seeds))} |", flush=True)


if __name__ == "__main__":
    main()
