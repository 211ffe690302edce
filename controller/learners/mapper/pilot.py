"""Which way to go: in search of the goal, or to it by the shortest way that may exist."""

import math

from controller.learners.mapper.chart import Chart, Ground
from controller.learners.mapper.grid import DIRECTIONS, STEPS, Box, blocks_apart
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.routes import MOVE, Belief, Flood
from controller.learners.mapper.tracker import ELSEWHERE

_OUTWARD = 0.5  # The steps that an unvisited cell is worth for each block between it and the start.
_RISK_FROM_ANY_START = MOVE // 2
_BUMP = MOVE // 2
_LEAST_VOTE = 0.003
_VISITS_BEFORE_OBEYING_THE_LEADER = 3


class Pilot:
    def __init__(self, extent: Box | None, goal_reach: int) -> None:
        self.extent = extent
        self.goal_reach = goal_reach
        self._flooded: tuple[tuple[Chart, int, int, int | None], Flood] | None = None

    def directions(self, journey: Journey, cut_short: bool, curious: bool) -> list[int]:
        """The best directions, which tie."""
        leader = journey.tracker.leader
        if not leader.lost and journey.chart.goals:
            risk = _RISK_FROM_ANY_START if journey.chart.starts_vary() else 1
            for allowed in (risk,) if curious else (None, risk):
                flood = self._flood(journey, allowed)
                if flood.cost(leader.cell) is not None:
                    return _vote(journey, flood)
        belief = Belief(journey.chart, leader.edges, leader.cells)
        return _search(journey, belief, 0.0 if cut_short else _OUTWARD) or _patrol(journey, belief)

    def _flood(self, journey: Journey, risk: int | None) -> Flood:
        chart, leader = journey.chart, journey.tracker.leader
        key = chart, chart.revision, leader.news, risk
        if self._flooded is None or self._flooded[0] != key:
            belief = Belief(chart, leader.edges, leader.cells)
            self._flooded = key, Flood(belief, risk, self.goal_reach, self.extent)
        return self._flooded[1]


def _vote(journey: Journey, flood: Flood) -> list[int]:
    """The directions that bring the guesses nearest to the goal, on average."""
    guesses = journey.tracker.guesses
    if journey.visits[guesses[0].cell] > _VISITS_BEFORE_OBEYING_THE_LEADER:
        guesses = guesses[:1]
    regrets = [0.0] * len(DIRECTIONS)
    for guess in guesses:
        if guess.weight < _LEAST_VOTE * guesses[0].weight:
            break
        here = None if guess.lost else flood.cost(guess.cell)
        if here is None:
            continue
        for d in DIRECTIONS:
            if flood.belief.blocked(guess.cell, d):
                regrets[d] += guess.weight * _BUMP
            else:
                there = flood.cost(guess.cell + STEPS[d])
                regrets[d] += guess.weight * (10 * MOVE if there is None else there - here)
    return [d for d in DIRECTIONS if regrets[d] == min(regrets)]


def _search(journey: Journey, belief: Belief, outward: float) -> list[int]:
    """The ways to the best unvisited cell: near the robot, and far from where it started."""
    leader = journey.tracker.leader
    here, start = leader.cell, ELSEWHERE[0] if leader.lost else journey.start
    best, ways = math.inf, 0
    for distance, cell, first_moves in belief.spread(here):
        if distance - outward * (blocks_apart(start, here) + distance) > best:
            break
        if cell not in belief.cells:
            score = distance - outward * blocks_apart(start, cell)
            if score < best:
                best, ways = score, 0
            if score == best:
                ways |= first_moves
    return [d for d in DIRECTIONS if ways >> d & 1]


def _patrol(journey: Journey, belief: Belief) -> list[int]:
    """With nowhere new to go, something was misread or has changed: look everywhere again."""
    options = [
        (journey.visits[cell], distance, first_moves)
        for distance, cell, first_moves in belief.spread(journey.tracker.leader.cell)
        if belief.cells[cell] is not Ground.TRAP
    ]
    ways = min(options)[-1] if options else 0b1111
    return [d for d in DIRECTIONS if ways >> d & 1]
