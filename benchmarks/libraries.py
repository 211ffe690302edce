"""Stable-Baselines3's DQN and RecurrentPPO, through Tolman's Gymnasium interface.

Each is tuned by the same search as the other peers, and runs on the seeds of its task's row in
`continuous` or `mazes`. docs/results.md says how to install them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes

from benchmarks import continuous, mazes
from benchmarks.comparison import Trial, averages, print_table
from benchmarks.tuning import Choice, search
from controller.config import load_config
from controller.envs import task_env

EPISODES = 100
MOST_STEPS = 15_000
GRID = {"rate": (1e-3, 3e-3), "discount": (0.8, 0.95)}
SEEDS = {
    "gripper": next(row.seeds for row in continuous.ROWS if row.name == "gripper"),
    "m-maze": mazes.SEEDS,
}


def dqn(env: gymnasium.Env[Any, Any], seed: int, rate: float, discount: float) -> DQN:
    return DQN(
        "MlpPolicy",
        env,
        learning_rate=rate,
        gamma=discount,
        learning_starts=100,
        batch_size=64,
        train_freq=1,
        target_update_interval=50,
        exploration_fraction=1000 / MOST_STEPS,
        exploration_final_eps=0.1,
        seed=seed,
    )


def recurrent_ppo(
    env: gymnasium.Env[Any, Any], seed: int, rate: float, discount: float
) -> RecurrentPPO:
    return RecurrentPPO(
        "MlpLstmPolicy",
        env,
        learning_rate=rate,
        gamma=discount,
        n_steps=128,
        batch_size=128,
        ent_coef=0.01,
        policy_kwargs={"lstm_hidden_size": 32},
        seed=seed,
    )


def trial(task: str, build: Callable[..., Any], settings: Choice, seed: int) -> Trial:
    model = build(FlattenObservation(task_env(task)), seed, **settings)
    model.learn(MOST_STEPS, callback=StopTrainingOnMaxEpisodes(EPISODES))
    waste = model.num_timesteps - EPISODES * load_config(task).optimum()
    return Trial(waste, finished=model.num_timesteps < MOST_STEPS, step_ms=())


def wasted_steps(task: str, build: Callable[..., Any], settings: Choice, seed: int) -> float:
    return trial(task, build, settings, seed).cost


def lines() -> Iterator[list[str]]:
    for task, seeds in SEEDS.items():
        for build in (dqn, recurrent_ppo):
            best = search(partial(wasted_steps, task, build), GRID, samples=4).settings
            runs = [trial(task, build, best, seed) for seed in seeds]
            yield [task, str(len(seeds)), build.__name__, averages(runs), str(best)]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print_table(["Task", "Seeds", "Library", "Wasted steps", "Settings"], lines())
