"""Kimura, Yamamura and Kobayashi: DSG against Q-learning, on the chain and the gripper."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from controller.experiments.papers.findings import (
    EPISODES,
    TIE,
    Claim,
    Findings,
    experiment,
    mean_length,
    verdict,
)
from controller.experiments.plan import Entry
from controller.experiments.results import Result
from controller.experiments.statistics import Curve, Estimate, Floats, estimate
from controller.report.plots import Panel

_STEPS = {"chain": 20_000, "gripper": 50_000}
_FIGURES = {"chain": "kimura-4", "gripper": "kimura-6"}
_LEARNERS = {"dsg": "DSG", "q": "Q-learning"}

_CHAIN_AT_RANDOM, _CHAIN_AT_BEST = 80, 8
_TOLERANCE = 0.05
_WINDOWS = 20
_LATE_SHARE = 0.2

# A learner has learned the task if it is this many times quicker than chance.
_LEARNED = 5


def entries() -> Iterator[Entry]:
    for task, steps in _STEPS.items():
        yield experiment(task, "random")
        for learner in _LEARNERS:
            yield experiment(task, learner)
            yield experiment(task, learner, steps=steps)


def findings(results: Mapping[str, Result]) -> Findings:
    claims = [_chain_is_as_described(results["chain random"]), _both_learn_the_gripper(results)]
    for task in _STEPS:
        claims += _dsg_against_q(task, results)
    return Findings(
        "Kimura, Yamamura and Kobayashi",
        claims,
        [results[f"{task} {learner}"] for task in _STEPS for learner in _LEARNERS],
        {name: [_panel(task, results)] for task, name in _FIGURES.items()},
    )


def _chain_is_as_described(random: Result) -> Claim:
    length = mean_length(random)
    close = math.isclose(length, _CHAIN_AT_RANDOM, rel_tol=_TOLERANCE)
    return Claim(
        f"Chain: an episode takes {_CHAIN_AT_RANDOM} steps at random and {_CHAIN_AT_BEST} at best",
        f"{length:.1f} at random; {random.optimum:g} at best, by calculation",
        verdict(close and random.optimum == _CHAIN_AT_BEST),
    )


def _both_learn_the_gripper(results: Mapping[str, Result]) -> Claim:
    random, (dsg, q) = mean_length(results["gripper random"]), _late_lengths("gripper", results)
    return Claim(
        "Gripper: both methods learn the task",
        f"DSG {dsg.mean():.1f} steps and Q {q.mean():.1f}, against {random:.0f} at random",
        verdict(max(dsg.mean(), q.mean()) < random / _LEARNED),
    )


def _dsg_against_q(task: str, results: Mapping[str, Result]) -> list[Claim]:
    dsg, q = _late_lengths(task, results)
    late = estimate(dsg.tolist()), estimate(q.tolist())
    early = results[f"{task} dsg"].mean_cost, results[f"{task} q"].mean_cost
    return [
        Claim(
            f"{task.title()}: DSG deviates less across trials",
            f"standard deviation of the final length: DSG {dsg.std():.2f}, Q {q.std():.2f}",
            verdict(dsg.std() < q.std()),
        ),
        Claim(
            f"{task.title()}: DSG is more efficient, after {_STEPS[task]:,} steps",
            f"final length: DSG {late[0]:.1f}, Q {late[1]:.1f}",
            _is_lower(*late),
        ),
        Claim(
            f"{task.title()}: DSG is more efficient, over the first {EPISODES} episodes",
            f"mean wasted steps: DSG {early[0]:,.0f}, Q {early[1]:,.0f}",
            _is_lower(*early),
        ),
    ]


def _is_lower(first: Estimate, second: Estimate) -> str:
    overlapping = first.low <= second.high and second.low <= first.high
    return TIE if overlapping else verdict(first.value < second.value)


def _late_lengths(task: str, results: Mapping[str, Result]) -> list[Floats]:
    edges = _STEPS[task] * np.array([1 - _LATE_SHARE, 1])
    return [_lengths_between(edges, results[f"{task} {name} long"])[:, 0] for name in _LEARNERS]


def _lengths_between(edges: Floats, result: Result) -> Floats:
    """Steps an episode, for each trial and window of steps. One that spans an edge is shared."""
    rows = []
    for run in result.runs:
        ends = np.union1d([0, run.steps], np.cumsum(run.stats.lengths))
        rows.append(np.diff(edges) / np.diff(np.interp(edges, ends, np.arange(len(ends)))))
    return np.array(rows)


def _panel(task: str, results: Mapping[str, Result]) -> Panel:
    """As in the paper, the point at step 0 is the random policy."""
    edges, random = np.linspace(0, _STEPS[task], _WINDOWS + 1), results[f"{task} random"]
    curves = []
    for learner, name in _LEARNERS.items():
        lengths = _lengths_between(edges, results[f"{task} {learner} long"])
        mean = np.append(mean_length(random), lengths.mean(axis=0))
        deviation = np.append(0, lengths.std(axis=0))
        floor = np.maximum(mean - deviation, random.optimum or 0)
        curves.append(Curve(name, edges, mean, (floor, mean + deviation)))
    title = f"{task.title()}: mean and standard deviation of {len(random.runs)} trials"
    return Panel(title, "Learning steps", "Steps an episode", curves, random.optimum, log=True)
