"""Where the robot is, and what it has seen on the way, as a beam of weighted hypotheses.

A hypothesis holds a cell, the moves that led there, and its own amendments to the map. Each push
splits it into "moved" and "stayed"; those that then agree are merged, and unlikely ones dropped.
A robot that senses its position has one hypothesis.
"""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from controller.learners.mapper.faults import CHANGE, FaultRates, SensorModel
from controller.learners.mapper.grid import (
    HALF_STEPS,
    MAX_SPAN,
    STEPS,
    Cell,
    Edge,
    cell_at,
    opposite,
    sides,
)
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import Ground, Observation, WallMap, with_sighting

# A linked list, latest move first, so that hypotheses share their common past.
Moves: TypeAlias = "tuple[int, Moves] | None"

# A robot that is off the map maps its surroundings far away, in each phase of the lanes.
ELSEWHERE = tuple(cell_at(x, 2 * MAX_SPAN + y) for x in (0, 1) for y in (0, 1))
_MAP_ENDS = cell_at(0, MAX_SPAN + MAX_SPAN // 2)


class Hypothesis(NamedTuple):
    """One account of the episode so far. Its edges, cells and lanes override the map's."""

    weight: float
    cell: Cell
    moves: Moves
    edges: Mapping[Edge, int]
    cells: Mapping[Cell, Ground]
    lanes: list[int]
    signature: int = 0  # A hash of the amendments that matter to a route; 0 if there are none.
    relocated: bool = False

    @property
    def lost(self) -> bool:
        return self.cell > _MAP_ENDS

    def path(self) -> list[int]:
        """Its moves, earliest first."""
        moves, link = [], self.moves
        while link:
            move, link = link
            moves.append(move)
        return moves[::-1]


class _Branch(NamedTuple):
    weight: float
    parent: Hypothesis
    move: int | None  # None for a hypothesis that has only just been placed.


class Tracker:
    def __init__(self, wall_map: WallMap, faults: FaultRates) -> None:
        self.wall_map = wall_map
        self.faults = faults
        self.hypotheses: list[Hypothesis] = []
        self.last_walls: int | None = None
        self.sensor_model = SensorModel(faults)

    @property
    def leader(self) -> Hypothesis:
        return self.hypotheses[0]

    def evidence(self, hypothesis: Hypothesis, edge: Edge) -> int:
        return hypothesis.edges.get(edge) or self.wall_map.edges.get(edge, 0)

    def ground(self, hypothesis: Hypothesis, cell: Cell) -> Ground | None:
        return hypothesis.cells.get(cell) or self.wall_map.cells.get(cell)

    def place(self, weights: Mapping[Cell, float], observation: Observation) -> None:
        """Add hypotheses that the robot is in these cells. Those already held weigh 1 together."""
        moves = self.leader.moves if self.hypotheses else None
        fresh = (
            Hypothesis(weight, cell, moves, {}, {}, self.wall_map.lanes, 0, bool(self.hypotheses))
            for cell, weight in weights.items()
        )
        branches = [
            _Branch(
                hypothesis.weight * self._fit(hypothesis, hypothesis.cell, observation, False),
                hypothesis,
                None,
            )
            for hypothesis in fresh
        ]
        share = sum(weights.values()) / sum(branch.weight for branch in branches)
        placed = [
            hypothesis._replace(weight=hypothesis.weight * share)
            for hypothesis in self._grow(branches, observation)
        ]
        self._keep(self.hypotheses + placed)
        self.last_walls = observation.walls

    def advance(self, push: int, observation: Observation, backwards: bool = False) -> float:
        """Follow one step, or undo one, and give the chance that it had of turning out so."""
        self.sensor_model = SensorModel(self.faults)
        same_look = observation.walls == self.last_walls
        heading = opposite(push) if backwards else push
        branches = [
            _Branch(
                hypothesis.weight
                * chance
                * self._fit(hypothesis, hypothesis.cell + move, observation, same_look),
                hypothesis,
                move,
            )
            for hypothesis in self.hypotheses
            for move, chance in self._outcomes(hypothesis, push, heading, observation)
        ]
        self._keep(self._grow(branches, observation))
        self.last_walls = observation.walls
        return sum(branch.weight for branch in branches)

    def _outcomes(
        self, hypothesis: Hypothesis, push: int, heading: int, observation: Observation
    ) -> Iterator[tuple[int, float]]:
        """Each move that the push may have made, with its chance."""
        if observation.position is not None:
            yield observation.position - hypothesis.cell, 1.0
            return
        sensor_model, pushed = (
            self.sensor_model,
            self.evidence(hypothesis, hypothesis.cell + HALF_STEPS[push]),
        )
        blocked = sensor_model.wall_after[observation.walls >> push & 1][pushed]
        yield 0, blocked + (1 - blocked) * sensor_model.slip
        crossed = self.evidence(hypothesis, hypothesis.cell + HALF_STEPS[heading])
        wall_behind = sensor_model.wall_after[observation.walls >> opposite(heading) & 1][crossed]
        moves = (1 - wall_behind) * (1 - sensor_model.slip)
        yield STEPS[heading], moves
        if sensor_model.slippery and crossed < 0:
            for skipped in range(1, TUNING.longest_skip + 1):
                if not self._may_be_a_copy(
                    hypothesis, hypothesis.cell + skipped * STEPS[heading], heading
                ):
                    break
                yield (skipped + 1) * STEPS[heading], moves * TUNING.skip / skipped

    def _may_be_a_copy(self, hypothesis: Hypothesis, cell: Cell, heading: int) -> bool:
        """An unnoticed slip draws a cell twice in a row."""
        if self.evidence(hypothesis, cell + HALF_STEPS[heading]) >= 0:
            return False
        look = self._look(hypothesis, cell)
        step = STEPS[heading]
        return look == self._look(hypothesis, cell - step) or look == self._look(
            hypothesis, cell + step
        )

    def _look(self, hypothesis: Hypothesis, cell: Cell) -> list[bool]:
        return [self.evidence(hypothesis, edge) < 0 for edge, _ in sides(cell)]

    def _fit(
        self, hypothesis: Hypothesis, cell: Cell, observation: Observation, same_look: bool
    ) -> float:
        """The chance of this observation in that cell."""
        seen = unseen = 1.0
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = observation.walls >> direction & 1
            evidence = self.evidence(hypothesis, edge)
            if not evidence:
                alike, unlike = (
                    hypothesis.lanes[2 * lane + wall],
                    hypothesis.lanes[2 * lane + 1 - wall],
                )
                unseen *= (alike + 0.5) / (alike + unlike + 1)
            else:
                seen *= self.sensor_model.reading[wall][evidence]
        ground = self.ground(hypothesis, cell)
        if ground is not None:
            return seen * (1.0 if ground is observation.ground else CHANGE)
        unseen = TUNING.same_look * same_look + (1 - TUNING.same_look) * unseen
        if not self.sensor_model.slippery:
            unseen = max(unseen, TUNING.oddest_look)
        if observation.ground is Ground.PLAIN:
            return seen * unseen
        beside_goal = any(cell + step in self.wall_map.goals for step in STEPS)
        return seen * unseen * (TUNING.more_of_the_goal if beside_goal else TUNING.new_ending)

    def _grow(self, branches: list[_Branch], observation: Observation) -> list[Hypothesis]:
        """Turn the likeliest branches into hypotheses, twice as many as merging will keep."""
        branches.sort(key=attrgetter("weight"), reverse=True)
        least = TUNING.negligible * branches[0].weight
        grown, amending = [], 0
        for branch in branches[: TUNING.most_hypotheses]:
            if branch.weight < least:
                break
            if not branch.parent.signature or amending < 2 * TUNING.most_amending_hypotheses:
                grown.append(self._amended(branch, observation))
                amending += branch.parent.signature != 0
        return grown

    def _amended(self, branch: _Branch, observation: Observation) -> Hypothesis:
        """The parent after its move, with the observation drawn in. What is unchanged is shared."""
        weight, parent, move = branch
        _, cell, moves, edges, cells, lanes, signature, relocated = parent
        if move is not None:
            cell, moves = cell + move, (move, moves)
        amendments = {}
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = observation.walls >> direction & 1
            old = self.evidence(parent, edge)
            new = with_sighting(old, wall)
            if new != old:
                amendments[edge] = new
            if not old:
                lanes = lanes.copy()
                lanes[2 * lane + wall] += 1
            if (new > 0) != (old > 0):
                signature ^= hash((edge,))
        if amendments:
            edges = {**edges, **amendments}
        if self.ground(parent, cell) is not observation.ground:
            cells = {**cells, cell: observation.ground}
            signature ^= hash((cell, observation.ground is Ground.PLAIN))
        return Hypothesis(weight, cell, moves, edges, cells, lanes, signature, relocated)

    def _keep(self, hypotheses: Iterable[Hypothesis]) -> None:
        """Merge the hypotheses that agree, keep the likeliest, and normalise their weights."""
        likeliest: dict[tuple[Cell, int], Hypothesis] = {}
        weights: dict[tuple[Cell, int], float] = {}
        for hypothesis in sorted(hypotheses, key=attrgetter("weight"), reverse=True):
            key = hypothesis.cell, hypothesis.signature
            likeliest.setdefault(key, hypothesis)
            weights[key] = weights.get(key, 0.0) + hypothesis.weight
        total = sum(weights.values())
        self.hypotheses, amending = [], 0
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            hypothesis = likeliest[key]
            amending += hypothesis.signature != 0
            if not hypothesis.signature or amending <= TUNING.most_amending_hypotheses:
                self.hypotheses.append(Hypothesis(weights[key] / total, *hypothesis[1:]))
