"""Which way to go: in search of the goal, or to it by the shortest way that may exist."""

from controller.learners.mapper.grid import DIRECTIONS, STEPS, Box, Cell, blocks_apart
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.routes import Belief, Flood, Jams
from controller.learners.mapper.tracker import ELSEWHERE
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import Ground, WallMap


class Pilot:
    def __init__(self, extent: Box | None, scattered_goals: bool) -> None:
        self.extent = extent
        self.scattered_goals = scattered_goals
        self._flooded: tuple[tuple[WallMap, int, int, int | None, Jams, Cell], Flood] | None = None

    def directions(self, journey: Journey, curious: bool, jams: Jams) -> list[int]:
        """The best directions, which tie. Unless curious, it keeps to visited cells if it can."""
        leader = journey.tracker.leader
        if not leader.lost and journey.wall_map.goals:
            stretched = journey.tracker.faults.slippery and self.extent is None
            risk = (
                TUNING.cautious_risk
                if stretched or journey.wall_map.starts_vary()
                else TUNING.bold_risk
            )
            for allowed in (risk,) if curious else (None, risk):
                flood = self._flood(journey, allowed, jams)
                if flood.cost(leader.cell) is not None:
                    return _vote(journey, flood)
        belief = Belief(journey.wall_map, leader.edges, leader.cells, jams)
        return _search(journey, belief) or _patrol(journey, belief)

    def _flood(self, journey: Journey, risk: int | None, jams: Jams) -> Flood:
        """The leader's map, flooded. The cache saves time, and changes no choice."""
        wall_map, leader = journey.wall_map, journey.tracker.leader
        key = wall_map, wall_map.revision, leader.signature, risk, jams, journey.start
        if self._flooded is None or self._flooded[0] != key:
            belief = Belief(wall_map, leader.edges, leader.cells, jams)
            candidates = belief.frontier() if self.scattered_goals else belief.around_the_goal()
            flood = Flood(belief, risk, candidates, self.extent)
            # Another goal cell is of use only if it is nearer to the start than the known ones.
            if candidates and (route := flood.route(journey.start)) and route[-1] not in candidates:
                flood = Flood(belief, risk, (), self.extent)
            self._flooded = key, flood
        return self._flooded[1]


def _vote(journey: Journey, flood: Flood) -> list[int]:
    """The directions that bring the hypotheses nearest to the goal, on average."""
    hypotheses = journey.tracker.hypotheses
    if journey.visits[hypotheses[0].cell] > TUNING.visits_before_obeying_the_leader:
        hypotheses = hypotheses[:1]
    regrets = [0.0] * len(DIRECTIONS)
    for hypothesis in hypotheses:
        if hypothesis.weight < TUNING.least_vote * hypotheses[0].weight:
            break
        here = None if hypothesis.lost else flood.cost(hypothesis.cell)
        if here is None:
            continue
        for d in DIRECTIONS:
            if flood.belief.blocked(hypothesis.cell, d):
                regrets[d] += hypothesis.weight * TUNING.bump_cost
            else:
                there = flood.cost(hypothesis.cell + STEPS[d])
                regrets[d] += hypothesis.weight * (
                    TUNING.no_route_cost if there is None else there - here
                )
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
