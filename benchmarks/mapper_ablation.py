"""What each of `mapper`'s rules is worth: the waste with it, and with it switched off."""

import argparse
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from statistics import fmean, stdev
from typing import Any
from unittest.mock import patch

from benchmarks.comparison import print_table
from benchmarks.mazes import (
    NOISY,
    ROUGH,
    TURNING,
    WALLS,
    Mazes,
    far_corner,
    micromouse,
    random_goal,
    rooms,
)
from benchmarks.rewired import Rewired
from controller.budget import Budget
from controller.learners.mapper import Mapper, MapperSettings, planner
from controller.learners.mapper.tuning import TUNING
from controller.loop import run_trial
from drivers.simulator import SimulatorDriver
from sim.mapping.tuning import TRACKING
from sim.mapping.wall_map import WallMap
from sim.maze.world import MazeSettings

FIRST_SEED = 3000
MOST_WASTE = 600

Task = Callable[[int], float]  # The waste for each seed.


def waste(mapper: Mapper, driver: SimulatorDriver, maze: MazeSettings, episodes: int) -> float:
    least = episodes * maze.optimum()
    return run_trial(driver, mapper, Budget(round(least) + MOST_WASTE, episodes)).steps - least


def fresh(mazes: Mazes, episodes: int, kind: type[SimulatorDriver] = SimulatorDriver) -> Task:
    def task(seed: int) -> float:
        driver = kind(maze := mazes(seed), seed)
        return waste(Mapper(driver.description, MapperSettings(), seed), driver, maze, episodes)

    return task


def swapped(mazes: Mazes, episodes: int, rehearsal: bool) -> Task:
    """The robot has first learned another maze."""

    def task(seed: int) -> float:
        other = SimulatorDriver(mazes(seed + 1000), seed)
        mapper = Mapper(other.description, MapperSettings(), seed)
        run_trial(other, mapper, Budget(MOST_WASTE, 4))
        mapper.end_episode()
        if rehearsal:
            mapper.end_rehearsal()
        return waste(mapper, SimulatorDriver(mazes(seed), seed), mazes(seed), episodes)

    return task


def room(**changes: Any) -> Mazes:
    layout = "\n".join([".......G", *["........"] * 6, "S......."])
    return lambda seed: MazeSettings(layout=layout, **changes)


CENTRE = tuple((x, y) for x in (3, 4, 5) for y in (3, 4, 5))
TASKS = {
    "5 x 5 rooms, rough": fresh(random_goal(rooms(5, **ROUGH)), 30),
    "12 x 12, random start": fresh(micromouse(12, **WALLS, random_start=True), 10),
    "Open room, noisy": fresh(random_goal(room(**NOISY)), 6),
    "Open room, goal of 3 x 3": fresh(room(goals=CENTRE), 30),
    "8 x 8 rooms, far corner": fresh(rooms(8), 6),
    "Mouse, open room": fresh(room(**TURNING, **WALLS), 3),
    "Mouse, open room, rewired": fresh(random_goal(room(**TURNING, **WALLS)), 3, Rewired),
    "4 x 4 rooms, noisy, rewired": fresh(random_goal(rooms(4, **NOISY)), 3, Rewired),
    "Mouse, 4 x 4, noisy, rewired": fresh(far_corner(4, **TURNING, **NOISY), 3, Rewired),
    "6 x 6, after another maze": swapped(far_corner(6, **WALLS), 20, rehearsal=False),
    "6 x 6, after a wrong rehearsal": swapped(far_corner(6), 30, rehearsal=True),
}


def changed(record: object, **values: float) -> AbstractContextManager[Any]:
    assert values.keys() <= vars(record).keys()
    return patch.dict(vars(record), values)


def zeroed(owner: object, function: str) -> AbstractContextManager[Any]:
    return patch.object(owner, function, lambda *_: 0)


# Each rule, the task that it is meant for, and how to switch it off.
RULES = [
    ("Surveys", "5 x 5 rooms, rough", changed(TUNING, longest_log=0)),
    ("Rival maps", "5 x 5 rooms, rough", changed(TRACKING, most_maps=1)),
    ("Lanes", "5 x 5 rooms, rough", changed(TRACKING, lane_prior=1e9)),
    ("Relocalisation", "12 x 12, random start", changed(TRACKING, most_doubt=math.inf)),
    ("Looks repeat", "Open room, noisy", zeroed(WallMap, "repeat_chance")),
    ("Goal patch", "Open room, goal of 3 x 3", changed(TUNING, goal_side=1)),
    ("Far cells first", "8 x 8 rooms, far corner", zeroed(planner, "_blocks_apart")),
    ("Usual wiring first", "Mouse, open room", changed(TUNING, usual_wiring=0)),
    ("Leads", "Mouse, open room, rewired", changed(TUNING, lead=0, lead_after_ending=0)),
    ("One polarity", "4 x 4 rooms, noisy, rewired", changed(TUNING, mixed_polarity=1)),
    ("Experiments", "Mouse, 4 x 4, noisy, rewired", changed(TUNING, convincing_lead=-99)),
    ("Misfits", "6 x 6, after another maze", changed(TUNING, misfits=math.inf)),
    ("Probation", "6 x 6, after a wrong rehearsal", changed(TUNING, probation=0)),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60, help="how many, at least 2")
    seeds = range(FIRST_SEED, FIRST_SEED + max(parser.parse_args().seeds, 2))

    def measure(task: str) -> list[float]:
        return [TASKS[task](seed) for seed in seeds]

    def line(rule: str, task: str, switch: AbstractContextManager[Any]) -> list[str]:
        on = baseline(task)
        with switch:
            losses = [without - with_it for without, with_it in zip(measure(task), on, strict=True)]
        error = stdev(losses) / math.sqrt(len(losses))
        return [rule, task, f"{fmean(on):.0f}", f"{fmean(losses):+.0f} ± {error:.0f}"]

    baseline = cache(measure)
    print_table(["Rule", "Task", "Mean waste", "Without it"], (line(*rule) for rule in RULES))


if __name__ == "__main__":
    main()
