"""The search for a peer's settings, which every benchmark uses. It is deterministic.

    best = the start
    challenge it with each of a fixed random sample of the grid
    until a whole pass changes nothing:
        for each axis: challenge it with the next value up, and the next value down

A challenger wins if it scores better over all the tuning seeds, so the result is never worse there
than the start. To save time, one that does no better on any of the first three seeds is dropped.
"""

import itertools
import math
import random
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

TUNING_SEEDS = range(8)
SCREENING_SEEDS = TUNING_SEEDS[:3]

Choice = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]  # Each setting's values, in order.
_Point = tuple[int, ...]  # An index along each axis.


class Tuning(NamedTuple):
    settings: Choice
    score: float
    start_score: float
    grid_size: int
    settings_tried: int
    runs: int


def score(costs: Sequence[float]) -> float:
    """The tables report both the median and the mean, so a peer is tuned for both."""
    return (statistics.median(costs) + statistics.fmean(costs)) / 2


def search(
    cost: Callable[[Choice, int], float], grid: Grid, samples: int, start: Choice | None = None
) -> Tuning:
    """Minimise `cost(settings, seed)`. With no start, begin in the middle of the grid."""
    sizes = [len(values) for values in grid.values()]
    measured: dict[_Point, dict[int, float]] = {}

    def settings_at(point: _Point) -> Choice:
        return {key: grid[key][index] for key, index in zip(grid, point, strict=True)}

    def costs(point: _Point, seeds: range) -> list[float]:
        known = measured.setdefault(point, {})
        known |= {seed: cost(settings_at(point), seed) for seed in seeds if seed not in known}
        return [known[seed] for seed in seeds]

    def score_at(point: _Point) -> float:
        return score(costs(point, TUNING_SEEDS))

    def winner(holder: _Point, challenger: _Point) -> _Point:
        pairs = zip(costs(challenger, SCREENING_SEEDS), costs(holder, SCREENING_SEEDS), strict=True)
        promising = any(new < old for new, old in pairs)
        return challenger if promising and score_at(challenger) < score_at(holder) else holder

    best = first = tuple(
        values.index(start[key]) if start else len(values) // 2 for key, values in grid.items()
    )
    for challenger in _sample(sizes, samples):
        best = winner(best, challenger)
    before_pass = None
    while best != before_pass:
        before_pass = best
        for axis, size in enumerate(sizes):
            for challenger in _neighbours(best, axis, size):
                best = winner(best, challenger)
    scores = round(score_at(best), 1), round(score_at(first), 1)
    runs = sum(map(len, measured.values()))
    return Tuning(settings_at(best), *scores, math.prod(sizes), len(measured), runs)


def _sample(sizes: Sequence[int], count: int) -> list[_Point]:
    points = list(itertools.product(*map(range, sizes)))
    return random.Random(0).sample(points, min(count, len(points)))


def _neighbours(point: _Point, axis: int, size: int) -> Iterator[_Point]:
    for index in (point[axis] + 1, point[axis] - 1):
        if 0 <= index < size:
            yield (*point[:axis], index, *point[axis + 1 :])
