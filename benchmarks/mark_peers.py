"""Run a peer that needs no PyTorch until it reaches a mark, and record that in peers/marks.csv."""

import argparse
from functools import partial

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation

from benchmarks import continuous, marks
from benchmarks.comparison import tuned_settings
from benchmarks.continuous_tasks import TASKS as CONTINUOUS_TASKS
from benchmarks.peers import gp_mpc
from benchmarks.peers.fitted_rmax import FittedRMax
from benchmarks.peers.sarsa import Sarsa
from benchmarks.steps_to_mark import TOLD_THE_REWARD, measure
from benchmarks.tuning import Choice, Grid, Tuning, search
from controller.budget import Budget
from controller.learners.base import Learner
from controller.loop import run_trial
from drivers.contract import Driver
from drivers.gym import GymDriver

PEERS: dict[str, type[Learner]] = {"Fitted R-max": FittedRMax, "SARSA(λ)": Sarsa}

# The rows of `continuous` that give a task's driver and these peers' settings. CartPole has none.
ROWS = {"Pendulum-v1": "pendulum", "Acrobot-v1": "acrobot"}

CARTPOLE_RANGES = np.array([2.4, 3.0, 0.21, 3.5], np.float32)
CARTPOLE_TUNING_STEPS = 4_000
CARTPOLE_GRIDS: dict[str, Grid] = {
    "Fitted R-max": {
        "points": (3, 5, 7),
        "breadth": (0.1, 0.15, 0.2, 0.3),
        "known": (0.01, 0.1, 1.0),
        "best_value": (10.0, 30.0, 50.0),
        "discount": (0.95, 0.98, 0.995),
    },
    "SARSA(λ)": {
        "tiles": (1, 2, 4, 8, 12),
        "tilings": (8, 16, 32),
        "rate": (0.1, 0.25, 0.5, 1.0),
        "trace": (0.0, 0.5, 0.8, 0.9),
        "discount": (0.9, 0.95, 0.98, 0.995),
        "initial_value": (0.0, 10.0, 20.0, 50.0, 200.0),
    },
}

# As `--tune` prints them.
CARTPOLE_SETTINGS: dict[str, Choice] = {
    "Fitted R-max": {
        "points": 7,
        "breadth": 0.15,
        "known": 0.01,
        "best_value": 30.0,
        "discount": 0.98,
    },
    "SARSA(λ)": {
        "tiles": 2,
        "tilings": 16,
        "rate": 0.25,
        "trace": 0.8,
        "discount": 0.9,
        "initial_value": 10.0,
    },
}


def bounded_cartpole(seed: int) -> Driver:
    """These peers need a range for each sensor, and CartPole's speeds have none."""
    low, high = -CARTPOLE_RANGES, CARTPOLE_RANGES
    clip, space = partial(np.clip, a_min=low, a_max=high), gymnasium.spaces.Box(low, high)
    return GymDriver(TransformObservation(gymnasium.make("CartPole-v1"), clip, space), seed)


def _learner(peer: str, driver: Driver, settings: Choice, seed: int) -> Learner:
    return PEERS[peer](driver.description, PEERS[peer].Settings(**settings), seed)


def tune_for_cartpole(peer: str) -> Tuning:
    """For the fewest episodes, and so falls: most settings never reach the mark, and would tie."""

    def episodes(settings: Choice, seed: int) -> float:
        driver, budget = bounded_cartpole(seed), Budget(CARTPOLE_TUNING_STEPS)
        return run_trial(driver, _learner(peer, driver, settings, seed), budget).episodes

    return search(episodes, CARTPOLE_GRIDS[peer], samples=8)


def trial(peer: str, task: str, seed: int) -> marks.Result:
    if peer == TOLD_THE_REWARD:
        return gp_mpc.trial(task, seed)
    if task in ROWS:
        (row,) = (row for row in continuous.ROWS if row.name == ROWS[task])
        (settings,) = (tuned_settings(row, each) for each in row.peers if each.name == peer)
        driver = CONTINUOUS_TASKS[row.name].build(seed)
    else:
        driver, settings = bounded_cartpole(seed), CARTPOLE_SETTINGS[peer]
    return measure(driver, _learner(peer, driver, settings, seed), marks.TASKS[task])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=[*PEERS, TOLD_THE_REWARD])
    parser.add_argument("task", choices=marks.TASKS)
    parser.add_argument("seeds", nargs="*", type=int, default=marks.REPORTED_SEEDS)
    parser.add_argument("--tune", action="store_true", help="search for settings, and print them")
    options = parser.parse_args()
    if not options.tune:
        run = partial(trial, options.peer, options.task)
        marks.record_trials(options.task, options.peer, options.seeds, run)
    elif options.peer in PEERS and options.task not in ROWS:
        print(tune_for_cartpole(options.peer))
    else:
        parser.error(f"--tune is for {' and '.join(PEERS)} on CartPole-v1.")


if __name__ == "__main__":
    main()
