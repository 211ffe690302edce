"""Stable-Baselines3's DQN and RecurrentPPO, through Tolman's Gymnasium interface.

Each is tuned on other seeds than it is reported on. docs/results.md says how to install them.
"""

import itertools
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes

from controller.config import load_config
from controller.envs import task_env

EPISODES = 100
MOST_STEPS = 15_000
TUNING_SEEDS = range(2)
REPORTED_SEEDS = range(1000, 1005)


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


def wasted_steps(task: str, build: Callable[..., Any], seeds: range, *tuning: float) -> list[int]:
    """A run that hits the cap counts the steps that it took, which flatters the library."""
    optimum, wasted = load_config(task).optimum(), []
    for seed in seeds:
        model = build(FlattenObservation(task_env(task)), seed, *tuning)
        model.learn(MOST_STEPS, callback=StopTrainingOnMaxEpisodes(EPISODES))
        wasted.append(round(model.num_timesteps - EPISODES * optimum))
    return wasted


def main() -> None:
    torch.set_num_threads(1)
    grid = list(itertools.product((1e-3, 3e-3), (0.8, 0.95)))
    print("| Task | Library | Wasted steps, median | Each seed | Rate, discount |")
    print("|---|---|---|---|---|")
    for task, build in (
        ("gripper", dqn),
        ("m-maze", recurrent_ppo),
        ("m-maze", dqn),
        ("gripper", recurrent_ppo),
    ):
        scores = {tuning: sum(wasted_steps(task, build, TUNING_SEEDS, *tuning)) for tuning in grid}
        best = min(grid, key=scores.__getitem__)
        wasted = wasted_steps(task, build, REPORTED_SEEDS, *best)
        median = statistics.median(wasted)
        print(f"| {task} | {build.__name__} | {median:,} | {wasted} | {best} |", flush=True)


if __name__ == "__main__":
    main()
