"""`mapper` beside R-max, nearest sequence memory and odometry with flood fill, on the same seeds.

`mapper` has one set of defaults. R-max and NSM are tuned for each task, on other seeds: `--tune`
does that again, and rewrites maze_peers.json.
"""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.nsm import NearestSequence
from benchmarks.peers.odometry import Odometry
from benchmarks.peers.rmax import RMax
from controller.budget import Budget
from controller.config import load_config
from controller.learners.base import Learner
from controller.learners.mapper import Mapper
from controller.loop import drive
from controller.run_statistics import RunStatistics
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Readings
from firmware_protocol.errors import BadInput
from firmware_protocol.grid import Layout
from sim.maze.files import draw_maze
from sim.maze.generate import random_layout
from sim.maze.world import Maze, MazeSettings

FIRST_REPORTED_SEED = 2000
TUNING_SEEDS = range(3)
EPISODES, LATE_EPISODES = 100, 10

# A run stops, unfinished, when it has wasted about this many steps.
MOST_WASTE, MOST_WASTE_IF_LARGE = 3000, 10_000

TUNED = Path(__file__).with_name("maze_peers.json")
PEERS: dict[str, type[Learner]] = {"R-max": RMax, "NSM": NearestSequence, "Odometry": Odometry}
WALLS = {"sensors": "walls"}
ROUGH = {**WALLS, "slip": 0.1, "noise": 0.05, "random_start": True}

Choice = dict[str, Any]


class Task(NamedTuple):
    title: str
    maze: Callable[[int], MazeSettings]
    peers: Sequence[str]
    large: bool = False  # Then peers get fewer seeds, and R-max always senses its position.

    @property
    def most_waste(self) -> int:
        return MOST_WASTE_IF_LARGE if self.large else MOST_WASTE


class Trial(NamedTuple):
    waste: float
    optimal: bool  # In each of the last episodes.
    finished: bool
    mean_ms: float  # CPU time a step, the simulator's included.
    worst_ms: float


class Referee(SimulatorDriver):
    """Notes the fewest steps in which each episode could be expected to end, from its start."""

    world: Maze

    def __init__(self, maze: MazeSettings, seed: int) -> None:
        super().__init__(maze, seed)
        self.maze = maze
        self.optima: list[float] = []

    def reset(self) -> Readings:
        readings = super().reset()
        y, x = divmod(self.world.cell, self.world.width)
        self.optima.append(self.maze.starts[x, y] / (1 - self.maze.slip))
        return readings


def loaded(task: str, **changes: Any) -> Callable[[int], MazeSettings]:
    maze = load_config(task, [f"world.{key}={value}" for key, value in changes.items()]).world
    assert isinstance(maze, MazeSettings)
    return lambda seed: maze


def rooms(side: int, **changes: Any) -> Callable[[int], MazeSettings]:
    return lambda seed: MazeSettings(rooms=side, maze_seed=seed, **changes)


def micromouse(side: int, **changes: Any) -> Callable[[int], MazeSettings]:
    """Thin walls, with the four cells at the centre as the goal."""

    def maze(seed: int) -> MazeSettings:
        grid, inside = random_layout(side, 0.1, seed), range(1, 2 * side, 2)
        walls = tuple(grid.walls[grid.index((x, y))] for y in inside for x in inside)
        centre = tuple((side // 2 - x, side // 2 - y) for x in (0, 1) for y in (0, 1))
        return MazeSettings(layout=draw_maze(Layout(side, side, walls, (0, 0), centre)), **changes)

    return maze


LOCATED, BLIND = ("R-max", "Odometry"), ("NSM", "Odometry")
TASKS = [
    Task("H", loaded("h-maze"), LOCATED),
    Task("R8", rooms(8), LOCATED),
    Task("R8, slip", rooms(8, slip=0.1), LOCATED),
    Task("M, walls only", loaded("m-maze"), list(PEERS)),
    Task("H, walls only", loaded("h-maze", **WALLS), list(PEERS)),
    Task("R6, walls only", rooms(6, **WALLS), BLIND),
    Task("M, walls only, slip, noise, random start", loaded("m-maze", **ROUGH), BLIND),
    Task("R6, walls only, slip, noise, random start", rooms(6, **ROUGH), BLIND),
    Task("32 x 32", micromouse(32), LOCATED, large=True),
    Task("32 x 32, walls only", micromouse(32, **WALLS), LOCATED, large=True),
]


def file_tasks(folder: Path) -> Iterator[Task]:
    """Files that hold no maze which can be solved are passed over."""
    for path in sorted(folder.iterdir()):
        try:
            located, blind = loaded(str(path)), loaded(str(path), **WALLS)
        except BadInput:
            continue
        yield Task(path.name, located, LOCATED, large=True)
        yield Task(f"{path.name}, walls only", blind, LOCATED, large=True)


def trial(task: Task, kind: type[Learner], settings: Choice, seed: int) -> Trial:
    maze = task.maze(seed)
    if task.large and kind is RMax:
        maze = maze.model_copy(update={"sensors": "position"})
    driver, stats = Referee(maze, seed), RunStatistics()
    learner = kind(driver.description, kind.Settings(**settings), seed)
    budget = Budget(round(EPISODES * maze.optimum()) + task.most_waste, EPISODES)
    clock = [time.thread_time()]
    clock += (time.thread_time() for _ in drive(driver, learner, budget, stats))
    times = [1000 * (end - start) for start, end in itertools.pairwise(clock)]
    finished = stats.episodes == EPISODES
    optimal = finished and list(stats.lengths[-LATE_EPISODES:]) == driver.optima[-LATE_EPISODES:]
    waste = stats.steps - sum(driver.optima) if finished else task.most_waste
    return Trial(waste, optimal, finished, statistics.fmean(times), max(times))


def candidates(task: Task, peer: str) -> list[Choice]:
    """To R-max an unknown pair is worth the goal's reward, or half of it if states are hidden."""
    if peer == "NSM":
        keys = ("neighbours", "rate", "discount", "epsilon")
        grid = itertools.product((4, 12, 24), (0.2, 0.7), (0.7, 0.9), (0.005, 0.02))
        return [dict(zip(keys, values, strict=True)) for values in grid]
    maze = task.maze(0)
    if task.large or maze.sensors == "position":
        return [{"r_max": 0.01, "tries": tries} for tries in ((1, 2, 3) if maze.slip else (1,))]
    return [{"r_max": 0.005, "tries": t, "window": w} for t in (3, 4, 7) for w in (2, 3)]


def tune(task: Task, peer: str) -> Choice:
    def waste(choice: Choice) -> float:
        return sum(trial(task, PEERS[peer], choice, seed).waste for seed in TUNING_SEEDS)

    choices = candidates(task, peer)
    return min(choices, key=waste) if len(choices) > 1 else choices[0]


def row(task: Task, tuned: dict[str, Choice], seeds: range, peer_seeds: range) -> list[str]:
    ours = [trial(task, Mapper, {}, seed) for seed in seeds]
    waste = statistics.median(run.waste for run in ours)
    peers = {}
    for peer in task.peers:
        settings = {} if peer == "Odometry" else tuned.get(peer) or tune(task, peer)
        theirs = (trial(task, PEERS[peer], settings, seed) for seed in peer_seeds)
        peers[peer] = statistics.median(run.waste for run in theirs)
    published = min(theirs for peer, theirs in peers.items() if peer != "Odometry")
    steady = not task.maze(0).slip
    return [
        task.title,
        figure(waste, task),
        *(figure(peers[peer], task) if peer in peers else "" for peer in PEERS),
        ratio(waste, published, task),
        ratio(waste, min(peers.values()), task),
        f"{sum(run.optimal for run in ours)} of {len(ours)}" if steady else "",
        str(sum(not run.finished for run in ours)),
        f"{statistics.fmean(run.mean_ms for run in ours):.2f}",
        f"{max(run.worst_ms for run in ours):.0f}",
    ]


def figure(waste: float, task: Task) -> str:
    return f"over {task.most_waste:,}" if waste >= task.most_waste else f"{waste:,.0f}"


def ratio(ours: float, theirs: float, task: Task) -> str:
    if theirs <= 0:
        return ""
    bound = "under " if theirs >= task.most_waste else ""
    return f"{bound}{max(ours / theirs, 0.01):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("titles", nargs="*", help="only the tasks with these titles")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--large-seeds", type=int, default=3, help="for peers on 32 x 32 and files")
    parser.add_argument("--files", type=Path, help="run on this folder's maze files instead")
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    tasks = file_tasks(options.files) if options.files else TASKS
    chosen = [task for task in tasks if task.title in options.titles or not options.titles]
    tuned = json.loads(TUNED.read_text())
    if options.tune:
        tuned |= {t.title: {p: tune(t, p) for p in t.peers if p != "Odometry"} for t in chosen}
        TUNED.write_text(json.dumps(tuned, indent=2) + "\n")
        return
    columns = ["Median wasted steps", "`mapper`", *PEERS, "Ratio to R-max or NSM"]
    columns += ["Ratio to best peer", "Ends optimal", "Stalls", "Mean ms", "Worst ms"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for task in chosen:
        seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + options.seeds)
        peer_seeds = seeds[: options.large_seeds] if task.large else seeds
        print(
            f"| {' | '.join(row(task, tuned.get(task.title, {}), seeds, peer_seeds))} |", flush=True
        )


if __name__ == "__main__":
    main()
