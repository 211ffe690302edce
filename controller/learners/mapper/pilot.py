"""Which way to go: in search of the goal, or to it by the shortest way that may exist."""

from controller.learners.mapper.chart import Chart, Ground
from controller.learners.mapper.grid import DIRECTIONS, STEPS, Box, blocks_apart
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.routes import MOVE, Belief, Flood, Jams
from controller.learners.mapper.tracker import ELSEWHERE

# The extra cost of an unvisited cell. As a rule every possible shortcut is worth a look, and the
# cost only breaks ties. A shortcut serves few episodes if starts vary, and may not be there at all
# if unnoticed slips have stretched the map.
_BOLD = 1
_CAUTIOUS = MOVE // 2

# What a guess holds against a push into a wall, and against one that leaves no way to the goal.
_BUMP = MOVE
_DEAD_LOSS = 10 * MOVE
_LEAST_VOTE = 0.003  # Of the leader's weight.

# A vote can swing to and fro for ever, and following one guess soon proves it right or wrong.
_VISITS_BEFORE_OBEYING_THE_LEADER = 3


class Pilot:
    def __init__(self, extent: Box | None, scattered_goals: bool) -> None:
        self.extent = extent
        self.scattered_goals = scattered_goals
        self._flooded: tuple[tuple[Chart, int, int, int | None, Jams], Flood] | None = None

    def directions(self, journey: Journey, curious: bool, jams: Jams) -> list[int]:
        """The best directions, which tie. Unless curious, it keeps to visited cells if it can."""
        leader = journey.tracker.leader
        if not leader.lost and journey.chart.goals:
            stretched = journey.tracker.faults.slippery and self.extent is None
            risk = _CAUTIOUS if stretched or journey.chart.starts_vary() else _BOLD
            for allowed in (risk,) if curious else (None, risk):
                flood = self._flood(journey, allowed, jams)
                if flood.cost(leader.cell) is not None:
                    return _vote(journey, flood)
        belief = Belief(journey.chart, leader.edges, leader.cells, jams)
        return _search(journey, belief) or _patrol(journey, belief)

    def _flood(self, journey: Journey, risk: int | None, jams: Jams) -> Flood:
        """The leader's map, flooded. The cache saves time, and changes no choice."""
        chart, leader = journey.chart, journey.tracker.leader
        key = chart, chart.revision, leader.news, risk, jams
        if self._flooded is None or self._flooded[0] != key:
            belief = Belief(chart, leader.edges, leader.cells, jams)
            hopes = belief.frontier() if self.scattered_goals else belief.around_the_goal()
            self._flooded = key, Flood(belief, risk, hopes, self.extent)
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
                regrets[d] += guess.weight * (_DEAD_LOSS if there is None else there - here)
    return [d for d in DIRECTIONS if regrets[d] == min(regrets)]


def _search(journey: Journey, belief: Belief) -> list[int]:
    """The ways to the nearest unvisited cell. Of several, the furthest from the start is best."""
    leader = journey.tracker.leader
    start = ELSEWHERE[0] if leader.lost else journey.start
    for ring in belief.rings(leader.cell):
        unvisited = {cell: blocks_apart(start, cell) for cell in ring if cell not in belief.cells}
        if unvisited:
            furthest = max(unvisited.values())
            return sorted(
                {d for cell in unvisited if unvisited[cell] == furthest for d in ring[cell]}
            )
    return []


def _patrol(journey: Journey, belief: Belief) -> list[int]:
    """With nowhere new to go, something was misread or has changed: look everywhere again."""
    ways = {
        cell: first_moves
        for ring in belief.rings(journey.tracker.leader.cell)
        for cell, first_moves in ring.items()
        if belief.cells[cell] is not Ground.TRAP
    }
    return sorted(ways[min(ways, key=journey.visits.__getitem__)] if ways else DIRECTIONS)
