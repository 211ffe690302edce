"""Learners against hand-coded controllers, on the crawler, the line follower and the beam.

A score is 0 for random actions and 1 for the hand-coded controller, by the mean return of episodes
cut off at 200 steps. "From step N" scores the training episodes that start in the next 600 steps.
"""

import argparse
import itertools
import math
import random
from collections.abc import Callable
from statistics import fmean, median
from typing import NamedTuple

from controller.budget import Budget
from controller.config import Config, load_config
from controller.learners.catalogue import choose_learner
from controller.loop import run_trial
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Readings
from sim.ball_beam import world as beam
from sim.crawler import world as crawler
from sim.line import world as line

EPISODE_LIMIT = 200
SCORED_STEPS = 600
YARDSTICK_EPISODES = 300
FIRST_SEED = 1000

Policy = Callable[[Readings], int]


def best_gait(settings: crawler.CrawlerSettings) -> Callable[[], Policy]:
    """Value iteration on the true kinematics."""
    states = list(itertools.product(range(crawler.POSITIONS), repeat=2))
    angles = {state: crawler.angles(*state) for state in states}
    moves = {}
    for state in states:
        next_states = [crawler.positions_after(*state, a) for a in range(len(crawler.ACTIONS))]
        moves[state] = [(crawler.drag(angles[state], angles[s]), s) for s in next_states]
    values = dict.fromkeys(states, 0.0)
    for _ in range(1000):
        q_values = {s: [cm + 0.995 * values[after] for cm, after in moves[s]] for s in states}
        values = {state: max(q_values[state]) for state in states}

    def act(readings: Readings) -> int:
        state = min(states, key=lambda s: math.dist(angles[s] if settings.analog else s, readings))
        return q_values[state].index(values[state])

    return lambda: act


class SteerToTape:
    """Forward while the middle sensor sees tape. With no tape in sight, as before."""

    action = line.FORWARD

    def __call__(self, readings: Readings) -> int:
        on_tape = [value > 0.5 for value in readings]
        if on_tape[2]:
            self.action = line.FORWARD
        elif any(on_tape):
            self.action = line.LEFT if sum(on_tape[:2]) > sum(on_tape[3:]) else line.RIGHT
        return self.action


class TiltAgainstBall:
    """Bang-bang control, with a dead band, of where the ball will be in half a second."""

    last_position: float | None = None

    def __call__(self, readings: Readings) -> int:
        position = readings[0]
        change = 0.0 if self.last_position is None else position - self.last_position
        self.last_position = position
        forecast = position + 0.5 * change / (beam.TICKS_A_STEP * beam.TICK_SECONDS)
        return beam.TILT_LEFT if forecast > 2 else beam.TILT_RIGHT if forecast < -2 else beam.LEVEL


class Task(NamedTuple):
    """`controller` takes the world's settings, and gives what makes a policy for each episode."""

    preset: str
    overrides: tuple[str, ...]
    controller: Callable[..., Callable[[], Policy]]
    scored_from: int

    def config(self, *overrides: str) -> Config:
        return load_config(self.preset, [*self.overrides, *overrides])


TASKS = {
    "crawler": Task("crawler", (), best_gait, 300),
    "crawler-analog": Task("crawler", ("world.analog=true",), best_gait, 300),
    "line": Task("line", (), lambda _: SteerToTape, 400),
    "line-digital": Task("line", ("world.analog=false",), lambda _: SteerToTape, 800),
    "ball-beam": Task("ball-beam", (), lambda _: TiltAgainstBall, 200),
    "ball-beam-speed": Task(
        "ball-beam", ("world.senses_speed=true",), lambda _: TiltAgainstBall, 200
    ),
}


class Yardstick(NamedTuple):
    """Mean returns."""

    at_random: float
    by_hand: float

    def score(self, mean_return: float) -> float:
        return (mean_return - self.at_random) / (self.by_hand - self.at_random)


def yardstick(task: Task, episodes: int = YARDSTICK_EPISODES) -> Yardstick:
    settings, rng = task.config().world, random.Random(0)
    world, actions = settings.build(seed=0), len(settings.describe().actions)

    def episode_return(act: Policy) -> float:
        readings, earned = world.reset(), 0.0
        for _ in range(EPISODE_LIMIT):
            readings, reward, ended = world.step(act(readings))
            earned += reward
            if ended:
                break
        return earned

    new_policy = task.controller(settings)
    return Yardstick(
        fmean(episode_return(lambda _: rng.randrange(actions)) for _ in range(episodes)),
        fmean(episode_return(new_policy()) for _ in range(episodes)),
    )


def training_return(task: Task, learner: str, seed: int, from_step: int) -> float:
    """The mean return of the episodes that start in the scored steps. Each is run to its end."""
    config = task.config(f"learner={learner}")
    driver, last_step = SimulatorDriver(config.world, seed), from_step + SCORED_STEPS
    budget = Budget(last_step + EPISODE_LIMIT, episode_limit=EPISODE_LIMIT)
    stats = run_trial(driver, choose_learner(config, driver.description).build(seed), budget)
    starts = itertools.accumulate(stats.lengths, initial=0)
    episodes = zip(starts, stats.returns, strict=False)
    return fmean(earned for start, earned in episodes if from_step <= start < last_step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", help="With none, only the yardsticks are printed.")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--from-step", type=int, help="In place of each task's own.")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    columns = ["Task", "Random return", "Hand-coded return", "From step"]
    columns += [f"`{learner}`: median score (mean)" for learner in arguments.learners]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in arguments.tasks:
        task, scale = TASKS[name], yardstick(TASKS[name])
        start = task.scored_from if arguments.from_step is None else arguments.from_step
        cells = [name, f"{scale.at_random:z.1f}", f"{scale.by_hand:.1f}", str(start)]
        for learner in arguments.learners:
            scores = [scale.score(training_return(task, learner, seed, start)) for seed in seeds]
            cells.append(f"{median(scores):z.2f} ({fmean(scores):z.2f})")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
