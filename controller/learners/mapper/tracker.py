"""Where the robot is, and what it has seen on the way, as a beam of weighted guesses.

A guess holds a cell, the moves that led there, and its own amendments to the chart. Each push
splits it into "moved" and "stayed"; guesses that then agree are pooled, and unlikely ones dropped.
A robot that senses its position has one guess.
"""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from controller.learners.mapper.chart import Chart, Ground, Sight, with_sighting
from controller.learners.mapper.faults import CHANGE, Faults, Odds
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

# A linked list, latest move first, so that guesses share their common past.
Moves: TypeAlias = "tuple[int, Moves] | None"

# A robot that is off the chart maps its surroundings far away, in each phase of the lanes.
ELSEWHERE = tuple(cell_at(x, 2 * MAX_SPAN + y) for x in (0, 1) for y in (0, 1))
_CHART_ENDS = cell_at(0, MAX_SPAN + MAX_SPAN // 2)

_NEGLIGIBLE = 1e-4  # Of the leader's weight.
_MOST_GUESSES = 500
_MOST_AMENDING_GUESSES = 24

_NEW_ENDING = 0.02  # The chance that an unvisited cell ends the episode.
_MORE_OF_THE_GOAL = 0.2  # The same, beside a known goal.
_SAME_LOOK = 0.4  # The chance that an unvisited cell looks like the one before it.
_ODDEST_LOOK = 0.15  # Without slips to tell apart, no new cell should cast doubt on a guess.
_SKIP = 0.02  # The chance that a slip once drew a corridor too long.
_LONGEST_SKIP = 2


class Guess(NamedTuple):
    """One account of the episode so far. Its edges, cells and lanes override the chart's."""

    weight: float
    cell: Cell
    moves: Moves
    edges: Mapping[Edge, int]
    cells: Mapping[Cell, Ground]
    lanes: list[int]
    news: int = 0  # A hash of the amendments that matter to a route; 0 if there are none.
    relocated: bool = False

    @property
    def lost(self) -> bool:
        return self.cell > _CHART_ENDS

    def path(self) -> list[int]:
        """Its moves, earliest first."""
        moves, link = [], self.moves
        while link:
            move, link = link
            moves.append(move)
        return moves[::-1]


class _Branch(NamedTuple):
    weight: float
    parent: Guess
    move: int | None  # None for a guess that has only just been placed.


class Tracker:
    def __init__(self, chart: Chart, faults: Faults) -> None:
        self.chart = chart
        self.faults = faults
        self.guesses: list[Guess] = []
        self.last_walls: int | None = None
        self.odds = Odds(faults)

    @property
    def leader(self) -> Guess:
        return self.guesses[0]

    def evidence(self, guess: Guess, edge: Edge) -> int:
        return guess.edges.get(edge) or self.chart.edges.get(edge, 0)

    def ground(self, guess: Guess, cell: Cell) -> Ground | None:
        return guess.cells.get(cell) or self.chart.cells.get(cell)

    def place(self, weights: Mapping[Cell, float], sight: Sight) -> None:
        """Add guesses that the robot is in these cells. Those already held weigh 1 together."""
        moves = self.leader.moves if self.guesses else None
        fresh = (
            Guess(weight, cell, moves, {}, {}, self.chart.lanes, 0, bool(self.guesses))
            for cell, weight in weights.items()
        )
        branches = [
            _Branch(guess.weight * self._fit(guess, guess.cell, sight, False), guess, None)
            for guess in fresh
        ]
        share = sum(weights.values()) / sum(branch.weight for branch in branches)
        placed = [
            guess._replace(weight=guess.weight * share) for guess in self._grow(branches, sight)
        ]
        self._keep(self.guesses + placed)
        self.last_walls = sight.walls

    def advance(self, push: int, sight: Sight, backwards: bool = False) -> float:
        """Follow one step, or undo one, and give the chance that it had of turning out so."""
        self.odds = Odds(self.faults)
        same_look = sight.walls == self.last_walls
        heading = opposite(push) if backwards else push
        branches = [
            _Branch(
                guess.weight * chance * self._fit(guess, guess.cell + move, sight, same_look),
                guess,
                move,
            )
            for guess in self.guesses
            for move, chance in self._outcomes(guess, push, heading, sight)
        ]
        self._keep(self._grow(branches, sight))
        self.last_walls = sight.walls
        return sum(branch.weight for branch in branches)

    def _outcomes(
        self, guess: Guess, push: int, heading: int, sight: Sight
    ) -> Iterator[tuple[int, float]]:
        """Each move that the push may have made, with its chance."""
        if sight.position is not None:
            yield sight.position - guess.cell, 1.0
            return
        odds, pushed = self.odds, self.evidence(guess, guess.cell + HALF_STEPS[push])
        blocked = odds.wall_after[sight.walls >> push & 1][pushed]
        yield 0, blocked + (1 - blocked) * odds.slip
        crossed = self.evidence(guess, guess.cell + HALF_STEPS[heading])
        wall_behind = odds.wall_after[sight.walls >> opposite(heading) & 1][crossed]
        moves = (1 - wall_behind) * (1 - odds.slip)
        yield STEPS[heading], moves
        if odds.slippery and crossed < 0:
            for skipped in range(1, _LONGEST_SKIP + 1):
                if not self._may_be_a_copy(guess, guess.cell + skipped * STEPS[heading], heading):
                    break
                yield (skipped + 1) * STEPS[heading], moves * _SKIP / skipped

    def _may_be_a_copy(self, guess: Guess, cell: Cell, heading: int) -> bool:
        """An unnoticed slip draws a cell twice in a row."""
        if self.evidence(guess, cell + HALF_STEPS[heading]) >= 0:
            return False
        look = self._look(guess, cell)
        step = STEPS[heading]
        return look == self._look(guess, cell - step) or look == self._look(guess, cell + step)

    def _look(self, guess: Guess, cell: Cell) -> list[bool]:
        return [self.evidence(guess, edge) < 0 for edge, _ in sides(cell)]

    def _fit(self, guess: Guess, cell: Cell, sight: Sight, same_look: bool) -> float:
        """The chance of this sight in that cell."""
        seen = unseen = 1.0
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = sight.walls >> direction & 1
            evidence = self.evidence(guess, edge)
            if not evidence:
                alike, unlike = guess.lanes[2 * lane + wall], guess.lanes[2 * lane + 1 - wall]
                unseen *= (alike + 0.5) / (alike + unlike + 1)
            else:
                seen *= self.odds.reading[wall][evidence]
        ground = self.ground(guess, cell)
        if ground is not None:
            return seen * (1.0 if ground is sight.ground else CHANGE)
        unseen = _SAME_LOOK * same_look + (1 - _SAME_LOOK) * unseen
        if not self.odds.slippery:
            unseen = max(unseen, _ODDEST_LOOK)
        if sight.ground is Ground.PLAIN:
            return seen * unseen
        beside_goal = any(cell + step in self.chart.goals for step in STEPS)
        return seen * unseen * (_MORE_OF_THE_GOAL if beside_goal else _NEW_ENDING)

    def _grow(self, branches: list[_Branch], sight: Sight) -> list[Guess]:
        """Turn the likeliest branches into guesses, with twice the room that pooling will leave."""
        branches.sort(key=attrgetter("weight"), reverse=True)
        least = _NEGLIGIBLE * branches[0].weight
        grown, amending = [], 0
        for branch in branches[:_MOST_GUESSES]:
            if branch.weight < least:
                break
            if not branch.parent.news or amending < 2 * _MOST_AMENDING_GUESSES:
                grown.append(self._amended(branch, sight))
                amending += branch.parent.news != 0
        return grown

    def _amended(self, branch: _Branch, sight: Sight) -> Guess:
        """The parent after its move, with the sight drawn in. What is unchanged is shared."""
        weight, parent, move = branch
        _, cell, moves, edges, cells, lanes, news, relocated = parent
        if move is not None:
            cell, moves = cell + move, (move, moves)
        amendments = {}
        for direction, (edge, lane) in enumerate(sides(cell)):
            wall = sight.walls >> direction & 1
            old = self.evidence(parent, edge)
            new = with_sighting(old, wall)
            if new != old:
                amendments[edge] = new
            if not old:
                lanes = lanes.copy()
                lanes[2 * lane + wall] += 1
            if (new > 0) != (old > 0):
                news ^= hash((edge,))
        if amendments:
            edges = {**edges, **amendments}
        if self.ground(parent, cell) is not sight.ground:
            cells = {**cells, cell: sight.ground}
            news ^= hash((cell, sight.ground is Ground.PLAIN))
        return Guess(weight, cell, moves, edges, cells, lanes, news, relocated)

    def _keep(self, guesses: Iterable[Guess]) -> None:
        """Pool the guesses that agree, keep the likeliest, and scale their weights to sum to 1."""
        likeliest: dict[tuple[Cell, int], Guess] = {}
        weights: dict[tuple[Cell, int], float] = {}
        for guess in sorted(guesses, key=attrgetter("weight"), reverse=True):
            key = guess.cell, guess.news
            likeliest.setdefault(key, guess)
            weights[key] = weights.get(key, 0.0) + guess.weight
        total = sum(weights.values())
        self.guesses, amending = [], 0
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            guess = likeliest[key]
            amending += guess.news != 0
            if not guess.news or amending <= _MOST_AMENDING_GUESSES:
                self.guesses.append(Guess(weights[key] / total, *guess[1:]))
