"""The tasks of the continuous benchmark, and how a run on each is scored. Less is better."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformAction

from controller.budget import Budget
from controller.run_statistics import RunStatistics
from drivers.contract import Driver, Outcome
from drivers.gym import GymDriver
from drivers.simulator import SimulatorDriver
from firmware_protocol.description import Description, Readings, Sensor
from sim.chain import ChainSettings
from sim.gripper import GripperSettings
from sim.world import WorldSettings


class Task(NamedTuple):
    title: str
    build: Callable[[int], Driver]
    budget: Budget
    optimum: float | None = None  # If known, the score is wasted steps. If not, minus the reward.
    seeds: int = 40  # Fewer where a run is slow.
    tuned_on: str | None = None  # Another task, whose peers' settings this one borrows.

    def score(self, stats: RunStatistics) -> float:
        if self.optimum is None:
            return -sum(stats.returns) - stats.current_return
        return stats.steps - self.optimum * stats.episodes


class PuddleWorld(Driver):
    """Sutton's (1996): reach the far corner, at a cost of 1 a step and more for wading."""

    description = Description(
        "puddle world",
        (Sensor("x", "continuous", 0, 1), Sensor("y", "continuous", 0, 1)),
        ("north", "east", "south", "west"),
    )
    MOVES = 0.05 * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
    JITTER = 0.01
    PUDDLES = (((0.1, 0.75), (0.45, 0.75)), ((0.45, 0.4), (0.45, 0.8)))  # Their centre lines.
    RADIUS, COST_OF_DEPTH = 0.1, 400
    GOAL = 1.9  # The least x + y.

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def reset(self) -> Readings:
        self.place = self.rng.uniform(0, self.GOAL / 2, 2)
        return tuple(self.place.tolist())

    def step(self, action: int) -> Outcome:
        move = self.MOVES[action] + self.rng.normal(0, self.JITTER, 2)
        self.place = np.clip(self.place + move, 0, 1)
        depth = sum(
            max(0, self.RADIUS - math.dist(self.place, np.clip(self.place, *ends)))
            for ends in self.PUDDLES
        )
        reward = -1 - self.COST_OF_DEPTH * depth
        return Outcome(tuple(self.place.tolist()), reward, bool(self.place.sum() >= self.GOAL))


def pendulum(seed: int) -> Driver:
    """Gymnasium's, with three torques: full either way, and none."""
    torques = np.array([[-2], [0], [2]], np.float32)
    actions = gymnasium.spaces.Discrete(len(torques))
    env = TransformAction(gymnasium.make("Pendulum-v1"), torques.__getitem__, actions)
    return GymDriver(env, seed)


def _world(title: str, world: WorldSettings, seeds: int = 40) -> Task:
    budget = Budget(steps=5_000, episodes=100)
    return Task(title, partial(SimulatorDriver, world), budget, world.optimum(), seeds)


TASKS = {
    "gripper": _world("Gripper", GripperSettings()),
    "short-stride": _world(
        "Gripper, stride 0.2 ± 0.05", GripperSettings(stride=0.2, jitter=0.05), seeds=10
    ),
    "noisy": _world("Gripper, noise 0.01", GripperSettings(noise=0.01), seeds=10),
    "chain": _world("Chain", ChainSettings()),
    "car": Task(
        "MountainCar, 30 episodes",
        partial(GymDriver.make, "MountainCar-v0"),
        Budget(steps=20_000, episodes=30),
        seeds=5,
    ),
    "unlimited-car": Task(
        "MountainCar, no time limit, 30 episodes",
        partial(GymDriver.make, "MountainCar-v0", options={"max_episode_steps": -1}),
        Budget(steps=20_000, episodes=30),
        seeds=3,
        tuned_on="car",
    ),
    # Added after `forest` was tuned. The puddles then exposed a stall, which is mended.
    "acrobot": Task(
        "Acrobot, 20 episodes",
        partial(GymDriver.make, "Acrobot-v1"),
        Budget(steps=20_000, episodes=20),
        seeds=3,
    ),
    "pendulum": Task(
        "Pendulum, three torques, 20 episodes", pendulum, Budget(20_000, episodes=20), seeds=3
    ),
    "puddles": Task(
        "Puddle world, 50 episodes", PuddleWorld, Budget(20_000, episodes=50), seeds=10
    ),
}
