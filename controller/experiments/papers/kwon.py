"""Kwon, Lee and Suh: shortest-path reasoning against Q-learning, in the H and M mazes."""

import itertools
import math
from collections.abc import Iterator, Mapping
from statistics import fmean, median

import numpy as np

from controller.experiments.papers.findings import (
    SOMETIMES,
    Claim,
    Findings,
    experiment,
    mean_length,
    share,
    verdict,
)
from controller.experiments.plan import Entry
from controller.experiments.results import Result
from controller.experiments.statistics import Curve
from controller.figures import LATE_EPISODES
from controller.report.plots import Panel

_MAZES = {"h-maze": "H maze", "m-maze": "M maze"}
_LEARNERS = {"shortest-path": "Shortest path", "q": "Q-learning"}

# The paper's own numbers.
_M_TRIALS = 10
_Q_OPTIMAL_BY = 28
_SHORT_BY, _SHORT_ROUTE = 4, 20
_LOW_AFTER = 3

# Our reading of its words: "low" against a random walk, a "spike" against the episode before.
_LOW_SHARE = 0.25
_SPIKE_FACTOR = 3
_MOST = 0.5


def entries() -> Iterator[Entry]:
    yield experiment("h-maze", "q")
    yield experiment("m-maze", "q", _M_TRIALS)
    yield experiment("m-maze", "random")
    for maze in _MAZES:
        yield experiment(maze, "shortest-path")


def findings(results: Mapping[str, Result]) -> Findings:
    in_h, in_m = (results[f"{maze} shortest-path"] for maze in _MAZES)
    random = mean_length(results["m-maze random"])
    claims = [
        _q_finds_the_route(results["h-maze q"]),
        _is_short_by("H", in_h, _SHORT_BY, _SHORT_ROUTE),
        _stays_suboptimal("H", in_h),
        _q_does_not_converge(results["m-maze q"], random),
        _is_short_by("M", in_m, _LOW_AFTER + 1, _LOW_SHARE * random),
        _stays_suboptimal("M", in_m),
        _has_spikes(in_m),
    ]
    figures = {
        "kwon-11": _panel("h-maze", results, len(in_h.runs), *_LEARNERS),
        "kwon-13": _panel("m-maze", results, _M_TRIALS, *_LEARNERS),
        "kwon-14": _panel("m-maze", results, 1, "shortest-path"),
    }
    first = [results[f"{maze} {learner}"] for maze in _MAZES for learner in _LEARNERS]
    return Findings("Kwon, Lee and Suh", claims, first, figures)


def _q_finds_the_route(q: Result) -> Claim:
    firsts = [
        next((episode for episode, length in enumerate(run, 1) if length == q.optimum), math.inf)
        for run in q.episode_lengths
    ]
    in_time = share([first <= _Q_OPTIMAL_BY for first in firsts])
    return Claim(
        f"H: Q-learning finds the {q.optimum:g}-step route by episode {_Q_OPTIMAL_BY}",
        f"median episode {median(firsts):g}; in time in {in_time:.0%} of trials",
        verdict(in_time > _MOST),
    )


def _is_short_by(maze: str, method: Result, episode: int, steps: float) -> Claim:
    medians = np.median([lengths[:episode] for lengths in method.episode_lengths], axis=0)
    return Claim(
        f"{maze}: the method is down to {steps:.0f} steps by episode {episode}",
        f"median lengths from episode 1: {', '.join(f'{length:.0f}' for length in medians)}",
        verdict(medians[-1] <= steps),
    )


def _stays_suboptimal(maze: str, method: Result) -> Claim:
    optimal = share(
        [median(lengths[-LATE_EPISODES:]) == method.optimum for lengths in method.episode_lengths]
    )
    return Claim(
        f"{maze}: the method does not reach the optimum",
        f"{optimal:.0%} of trials end on a route of {method.optimum:g} steps",
        verdict(optimal < _MOST),
    )


def _q_does_not_converge(q: Result, random: float) -> Claim:
    late = fmean(run.late_length or run.steps for run in q.runs)
    return Claim(
        "M: Q-learning does not converge",
        f"late length {late:,.0f}, against {random:.0f} at random",
        verdict(late > random),
    )


def _has_spikes(method: Result) -> Claim:
    """The paper shows them in a single trial, and does not say that every trial has them."""

    def spikes(lengths: list[int]) -> bool:
        pairs = itertools.pairwise(lengths[_LOW_AFTER - 1 :])
        return any(length > _SPIKE_FACTOR * before for before, length in pairs)

    spiky = share([spikes(lengths) for lengths in method.episode_lengths])
    return Claim(
        "M: some later episodes still take many steps",
        f"after episode {_LOW_AFTER}, {spiky:.0%} of trials have one that takes "
        f"over {_SPIKE_FACTOR} times as long as the one before",
        SOMETIMES if 0 < spiky <= _MOST else verdict(spiky > _MOST),
    )


def _panel(maze: str, results: Mapping[str, Result], trials: int, *learners: str) -> list[Panel]:
    curves = []
    for learner in learners:
        result = results[f"{maze} {learner}"]
        mean = np.mean(result.episode_lengths[:trials], axis=0)
        curves.append(Curve(_LEARNERS[learner], np.arange(1.0, len(mean) + 1), mean))
    title = f"{_MAZES[maze]}: {'one trial' if trials == 1 else f'mean of {trials} trials'}"
    return [Panel(title, "Episode", "Steps", curves, result.optimum, log=True)]
