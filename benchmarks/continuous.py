"""`forest` beside Fitted R-max and tile-coded SARSA(lambda), on tasks with continuous sensors."""

from functools import partial

from benchmarks import comparison
from benchmarks.comparison import Peer, Row, Trial, late_mean, timed_drive
from benchmarks.continuous_tasks import TASKS, Task
from benchmarks.peers.fitted_rmax import FittedRMax
from benchmarks.peers.sarsa import Sarsa
from benchmarks.tuning import Choice, Grid
from controller.learners.base import Learner
from controller.run_statistics import RunStatistics

FIRST_REPORTED_SEED = 1000

# Lattice points an axis that keep Fitted R-max affordable, by the number of sensors.
POINTS = {2: (24, 40, 56), 3: (9, 11, 15), 4: (2, 3, 5), 6: (4, 5)}
BREADTHS = {2: (0.02, 0.04, 0.08), 3: (0.12, 0.15, 0.18), 4: (0.2, 0.3, 0.4), 6: (0.15, 0.25)}


def trial(task: Task, kind: type[Learner], settings: Choice, seed: int) -> Trial:
    driver, stats = task.build(seed), RunStatistics()
    learner = kind(driver.description, kind.Settings(**settings), seed)
    step_ms = timed_drive(driver, learner, task.budget, stats)
    finished = stats.episodes == task.budget.episodes
    return Trial(task.score(stats), finished, step_ms, late_mean(stats.lengths), task.optimum)


def peers(task: Task) -> list[Peer]:
    sensors = len(task.build(0).description.sensors)
    goal_pays = task.optimum is not None  # The other tasks have only costs.
    fitted_rmax: Grid = {
        "points": POINTS[sensors],
        "breadth": BREADTHS[sensors],
        "known": (0.01, 0.1, 0.3, 1.0),
        "best_value": (0.5, 0.8, 1.0) if goal_pays else (-60.0, -30.0, 0.0),
        "discount": (0.9, 0.97) if goal_pays else (0.98, 0.995),
        "relative": (False, True) if sensors == 4 else (True,),
        "lookahead": (False, True),
        "repeats": (1, 2) if goal_pays and sensors == 3 else (1000,),
    }
    sarsa: Grid = {
        "tiles": (1, 2, 4, 8, 12) if sensors < 4 else (1, 2, 4),
        "tilings": (1, 8, 16, 32),
        "rate": (0.1, 0.25, 0.5, 1.0, 1.4),
        "trace": (0.0, 0.5, 0.8, 0.9, 0.95),
        "discount": (0.8, 0.9, 0.97, 0.99) if goal_pays else (0.95, 0.98, 1.0),
        "epsilon": (0.0, 0.02),
        "initial_value": (0.1, 0.3, 1.0) if goal_pays else (-150.0, -50.0, 0.0),
    }
    return [Peer("Fitted R-max", FittedRMax, fitted_rmax), Peer("SARSA(λ)", Sarsa, sarsa, 16)]


def row(name: str, task: Task) -> Row:
    seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + task.seeds)
    return Row(name, task.title, partial(trial, task), peers(task), seeds, task.tuned_on)


ROWS = [row(name, task) for name, task in TASKS.items()]

if __name__ == "__main__":
    comparison.run(comparison.argument_parser(__doc__, "forest"), ROWS)
