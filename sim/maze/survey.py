"""Where a maze robot was at each step, and so where the walls are.

With a position sensor there is one answer. Without, a move that slipped can look just like one
that did not, so a beam of surveys is carried along and the likeliest is kept.
"""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firmware_protocol.grid import OFFSETS, Cell
from sim.fitting import Floats, Steps

# An edge is named by twice its midpoint, which the cells on both sides agree on.
Edge = tuple[int, int]

_BEAM = 150
_HOPELESS_NATS = 25.0

# What the search assumes. The rates that it reports are counted from the survey that it finds.
_SLIP = 0.1
_BIT_ERROR = 0.02
_STRAY = 0.02  # The chance that an episode starts, or ends, somewhere new.

_VOTE_NATS = math.log((1 - _BIT_ERROR) / _BIT_ERROR)
_MOST_VOTES = 3
_DRIVEN_THROUGH = -100


class Trail(NamedTuple):
    """The cells before and after the latest step, and the trail before that."""

    before: Cell
    after: Cell
    earlier: "Trail | None"


class Survey(NamedTuple):
    nats: float
    cell: Cell
    votes: dict[Edge, int]  # Readings of a wall, less readings of none.
    shape: int  # A hash of which edges have votes, by which equal surveys are pooled.
    starts: frozenset[Cell]
    goals: frozenset[Cell]
    trail: Trail | None


def edge(cell: Cell, direction: int) -> Edge:
    dx, dy = OFFSETS[direction]
    return 2 * cell[0] + dx, 2 * cell[1] + dy


def locate(steps: Steps) -> list[tuple[Cell, Cell]]:
    """The cells before and after each step. Without a position sensor, the origin is arbitrary."""
    if steps.before.shape[1] > len(OFFSETS):
        before, after = (
            map(tuple, xy[:, :2].astype(int).tolist()) for xy in (steps.before, steps.after)
        )
        return list(zip(before, after, strict=True))

    # Longest first: a later episode can then start in a cell that is already on the map.
    episodes = np.split(np.arange(len(steps)), np.flatnonzero(steps.first)[1:])
    order = np.concatenate(sorted(episodes, key=len, reverse=True))
    beam = [Survey(0.0, (0, 0), {}, 0, frozenset(), frozenset(), None)]
    for index in order.tolist():
        if steps.first[index]:
            beam = _likeliest(s for survey in beam for s in _begin(survey, steps.before[index]))
        moved = (s for survey in beam for s in _move(survey, int(steps.actions[index])))
        beam = _likeliest(_arrive(s, steps.after[index], steps.terminated[index]) for s in moved)
    cells, trail = {}, beam[0].trail
    for index in reversed(order):
        assert trail is not None
        cells[index], trail = (trail.before, trail.after), trail.earlier
    return [cells[index] for index in sorted(cells)]


def _likeliest(surveys: Iterator[Survey]) -> list[Survey]:
    pooled: dict[tuple[Cell, int], Survey] = {}
    for survey in surveys:
        rival = pooled.setdefault((survey.cell, survey.shape), survey)
        if survey.nats > rival.nats:
            pooled[survey.cell, survey.shape] = survey
    beam = heapq.nlargest(_BEAM, pooled.values(), key=lambda survey: survey.nats)
    return [survey for survey in beam if survey.nats > beam[0].nats - _HOPELESS_NATS]


def _begin(survey: Survey, walls: Floats) -> Iterator[Survey]:
    cells = {((x + side) // 2, (y + side) // 2) for x, y in survey.votes for side in (0, 1)}
    scattered = _STRAY if len(survey.starts) < 3 else 1.0
    for cell in cells or {survey.cell}:
        chance = (1 - scattered) * (cell in survey.starts) + scattered / max(1, len(cells))
        nats, starts = survey.nats + math.log(chance), survey.starts | {cell}
        yield _sense(survey._replace(nats=nats, cell=cell, starts=starts), walls)


def _move(survey: Survey, action: int) -> Iterator[Survey]:
    here, way = survey.cell, edge(survey.cell, action)
    moves = (1 - _wall_chance(survey.votes[way])) * (1 - _SLIP)
    stayed = Trail(here, here, survey.trail)
    yield survey._replace(nats=survey.nats + math.log(1 - moves), trail=stayed)
    there = (here[0] + OFFSETS[action][0], here[1] + OFFSETS[action][1])
    yield survey._replace(
        nats=survey.nats + math.log(moves),
        cell=there,
        votes=survey.votes | {way: _DRIVEN_THROUGH},
        trail=Trail(here, there, survey.trail),
    )


def _arrive(survey: Survey, walls: Floats, terminated: bool) -> Survey:
    if survey.goals and terminated != (survey.cell in survey.goals):
        survey = survey._replace(nats=survey.nats + math.log(_STRAY if terminated else _STRAY**3))
    if terminated:
        survey = survey._replace(goals=survey.goals | {survey.cell})
    return _sense(survey, walls)


def _sense(survey: Survey, walls: Floats) -> Survey:
    votes, shape, chance = survey.votes.copy(), survey.shape, 1.0
    for direction, bit in enumerate(walls.tolist()):
        way = edge(survey.cell, direction)
        if way not in votes:
            shape ^= hash((way[0] * 0x9E3779B1, way[1] * 0x85EBCA77))
        count = votes.get(way, 0)
        reads_wall = _BIT_ERROR + (1 - 2 * _BIT_ERROR) * _wall_chance(count)
        chance *= reads_wall if bit else 1 - reads_wall
        votes[way] = count + (1 if bit else -1)
    return survey._replace(nats=survey.nats + math.log(chance), votes=votes, shape=shape)


def _wall_chance(votes: int) -> float:
    return 1 / (1 + math.exp(-_VOTE_NATS * max(-_MOST_VOTES, min(votes, _MOST_VOTES))))
