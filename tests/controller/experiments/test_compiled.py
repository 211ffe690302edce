"""Compiled trials against the plain loop."""

import subprocess
import sys

import pytest

from controller.budget import Budget
from controller.config import load_config
from controller.experiments import compiled
from controller.learners.catalogue import choose_learner
from controller.loop import run_trial
from drivers.simulator import SimulatorDriver

WORLDS = {
    "chain": ["world.slip=0.3"],
    "gripper": ["world.noise=0.02"],
    "h-maze": ["world.slip=0.1", "world.noise=0.05", "world.random_start=true"],
    "m-maze": ["world.slip=0.1", "world.noise=0.05"],
}


def both_ways(task, settings, budget, seed=3):
    config = load_config(task, settings)
    spec = choose_learner(config, config.world.describe())
    plain = run_trial(SimulatorDriver(config.world, seed), spec.build(seed), budget)
    fast = compiled.run_compiled(config.world.build(seed), spec.build(seed), budget)
    return totals(fast), totals(plain)


def totals(stats):
    """All that the figures of a task with a goal are made from."""
    names = ("steps", "lengths", "returns", "endings", "terminated", "readings")
    return {name: getattr(stats, name) for name in (*names, "current_length", "current_return")}


@pytest.mark.parametrize("learner", ["dsg", "q", "random"])
@pytest.mark.parametrize("task", WORLDS)
def test_every_pair_gives_the_plain_results(task, learner):
    settings = [f"learner.name={learner}", *WORLDS[task]]
    fast, plain = both_ways(task, settings, Budget(3001, episode_limit=150))
    assert fast == plain
    assert any(plain["terminated"])


@pytest.mark.parametrize("budget", [Budget(1), Budget(10**6, 7), Budget(2500, None, 1)])
def test_each_limit_stops_it_where_it_stops_the_plain_loop(budget):
    fast, plain = both_ways("chain", ["learner.name=dsg"], budget)
    assert fast == plain


def test_a_trial_survives_being_cut_into_single_steps(monkeypatch):
    monkeypatch.setattr(compiled, "_BYTES_A_CALL", 0)
    fast, plain = both_ways("gripper", ["learner.name=q"], Budget(1500))
    assert fast == plain


def test_compiled_code_is_reused_with_other_settings_and_not_their_values():
    results = [
        both_ways("chain", ["learner.name=dsg", f"learner.beta={beta}"], Budget(2000))
        for beta in (0.2, 0.9)
    ]
    assert all(fast == plain for fast, plain in results)
    assert results[0] != results[1]


def test_only_a_long_job_imports_the_compiler():
    script = """
import sys
from controller.experiments.comparison import compare
compare("chain", ["random"], seeds=2, episodes=5)
print("numba" in sys.modules)
compare("chain", ["random"], seeds=100, max_steps=100_000)
print("numba" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["False", "True"], done.stderr
