"""Train a Stable-Baselines3 algorithm, with RL Baselines3 Zoo's settings, until it reaches a mark.

It needs PyTorch, so it runs in an environment of its own: see docs/peers.md.
"""

import argparse
import ast
from functools import partial
from importlib.metadata import distribution
from typing import Any

import torch
import yaml
from sb3_contrib import QRDQN, TQC, TRPO, CrossQ
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.marks import REPORTED_SEEDS, TASKS, Meter, Result, record_trials

ALGORITHMS = {kind.__name__: kind for kind in (A2C, CrossQ, DQN, PPO, QRDQN, SAC, TQC, TRPO)}


def zoo_settings(algorithm: str, task: str) -> dict[str, Any]:
    path = distribution("rl_zoo3").locate_file(f"rl_zoo3/hyperparams/{algorithm.lower()}.yml")
    settings = yaml.safe_load(path.read_text("utf-8"))[task]
    return {key: _decoded(value) for key, value in settings.items()}


def _decoded(value: Any) -> Any:
    """The Zoo writes a schedule as `lin_START`, and a mapping as a call of `dict`."""
    if str(value).startswith("lin_"):
        return LinearSchedule(float(value.removeprefix("lin_")), end=0.0, end_fraction=1.0)
    if str(value).startswith("dict("):
        call = ast.parse(value, mode="eval").body
        assert isinstance(call, ast.Call)
        return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return value


def trial(algorithm: str, task: str, seed: int) -> Result:
    settings = zoo_settings(algorithm, task)
    budget = int(settings.pop("n_timesteps"))
    meter = Meter(TASKS[task]._replace(budget=budget))
    env = make_vec_env(task, settings.pop("n_envs", 1), seed)
    if normalised := settings.pop("normalize", False):
        env = VecNormalize(env, gamma=settings.get("gamma", 0.99))

    def measure(variables: dict[str, Any], _globals: object) -> bool:
        rewards = env.get_original_reward() if normalised else variables["rewards"]
        for index, (reward, done) in enumerate(zip(rewards, variables["dones"], strict=True)):
            meter.add(float(reward), bool(done), index)
        return meter.result is None

    ALGORITHMS[algorithm](env=env, seed=seed, device="cpu", **settings).learn(budget, measure)
    assert meter.result
    return meter.result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithm", choices=ALGORITHMS)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("seeds", nargs="*", type=int, default=REPORTED_SEEDS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    run = partial(trial, options.algorithm, options.task)
    record_trials(options.task, f"SB3 {options.algorithm}", options.seeds, run)


if __name__ == "__main__":
    main()
