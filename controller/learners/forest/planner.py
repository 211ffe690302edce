"""Plan on a graph of places, linked by the moves that the model imagines.

Wherever the robot stands becomes a place of its own. A value borrowed from its neighbours could
exceed what any action there delivers, and then doing nothing would win for ever.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.learners.failures import Failures
from controller.learners.forest.arrays import Floats, Indices
from controller.learners.forest.geometry import SAME_PLACE, crowding, nearest
from controller.learners.forest.model import Model
from controller.learners.forest.places import choose_places
from controller.learners.forest.values import Bonus, Links, Values, connect, sweep

MOST_VISITS = 150  # Then a new graph is needed.

# Imagined moves an action: anywhere, and where the robot stands. Many sensors afford only half.
DRAWS, DRAWS_HERE = 16, 48
FEW_SENSORS = 4
NEIGHBOURS = 5  # A landing is shared among this many places.
TRUSTED_WITHIN = 0.15  # A step replayed from farther away counts for less.
REACH = 2.0  # The least length of a move, in spacings.

# The work done after a step: as a rule, and after a surprise.
RELINKED, RELINKED_THOROUGHLY = 4, 32
SWEEPS, SWEEPS_THOROUGHLY = 8, 60
TOLERANCE = 0.002  # Of the spread of values.

FAMILIAR_WITHIN = 0.06  # Or farther, where outcomes are noisy.
SEARCH_ZEAL = 10.0  # The bonus while searching, in spreads of value.
SEARCH_PRIOR = 0.2  # Visits that every place is taken to have had.
TRYING_SHARE = 0.88  # A new action in an old place promises a little less than a new place.


class Mood(NamedTuple):
    """How much a plan cares for the unfamiliar."""

    searching: bool
    optimism: float  # Unless searching: the bonus for an untried action, in spreads of value.
    daring: float = 0.0  # While searching: a further bonus, to outweigh penalties on the way.
    performing: bool = False


class Planner:
    def __init__(
        self,
        model: Model,
        failures: Failures,
        mood: Mood,
        previous: "Planner | None",
        rng: np.random.Generator,
    ) -> None:
        self.model = model
        self.failures = failures
        self.mood = mood
        self.ruler = model.ruler
        chosen, spacing = choose_places(model, rng)
        self.size = len(chosen)
        self.visits = 0
        self._reach = REACH * spacing
        self._draws = DRAWS if len(model.robot.sensors) <= FEW_SENSORS else DRAWS // 2
        self._cloud = self.ruler.points(chosen)
        self._here: int | None = None

        # The place after the last is scratch space, for readings that are not on the graph.
        self._places = np.vstack([chosen, np.zeros((MOST_VISITS + 1, chosen.shape[1]))])
        pairs = len(self._places), len(model.robot.actions)
        links = *pairs, DRAWS_HERE * NEIGHBOURS
        self._links = Links(
            reward=np.zeros(pairs),
            stay=np.zeros(pairs),
            used=np.zeros(pairs, np.int64),
            target=np.zeros(links, np.uint16),
            weight=np.zeros(links, np.float32),
        )
        self._values = Values(np.zeros(pairs[0]), np.zeros(pairs[0]), np.zeros(pairs))
        self._tries = np.zeros(pairs)

        # Values are measured from earning the usual reward for ever, so that a prize at the goal
        # and a cost for each step look alike.
        memory = model.memory
        self._baseline = float(np.median(memory.rewards)) / (1 - model.discount)
        self._worst = float(memory.rewards.min(initial=0)) / (1 - model.discount) - self._baseline
        self._width = float(np.hypot(FAMILIAR_WITHIN, model.usual_miss))
        readings, actions = memory.readings[memory.stale :], memory.actions[memory.stale :]
        self._tried = [self.ruler.points(readings[actions == a]) for a in range(pairs[1])]
        self._count_tries(np.arange(self.size))
        self._link(np.arange(self.size), self._draws, rng)
        if previous:
            near, _ = nearest(previous._cloud, previous.ruler.points(chosen), 1)
            worth = previous._values.worth[near[:, 0]]
            self._values.worth[: self.size] = worth + (previous._baseline - self._baseline)

    def for_performing(self, model: Model) -> "Planner":
        """A copy with no bonus, and room for new visits.

        A new graph would be untested, and may rest on mistakes of the model that this one avoids.
        """

        def roomy(array: Any) -> NDArray[Any]:
            room = np.zeros((MOST_VISITS + 1, *array.shape[1:]), array.dtype)
            return np.concatenate([array[: self.size], room])

        twin = copy.copy(self)
        twin.model, twin.visits, twin._here = model, 0, None
        twin.mood = Mood(searching=False, optimism=0.0, performing=True)
        twin._places, twin._tries = roomy(self._places), roomy(self._tries)
        twin._links = Links._make(map(roomy, self._links))
        twin._values = Values._make(map(roomy, self._values))
        twin._values.lure[:] = 0
        twin._cut_barred_moves(np.arange(self.size))
        twin.solve(thorough=True)
        return twin

    def note_try(self, readings: Floats, action: int) -> None:
        point = self.ruler.points(readings)
        self._tried[action] = np.hstack([self._tried[action], point])
        self._tries[: self.size, action] += crowding(point, self._cloud, self._width)

    def visit(self, readings: Floats, thorough: bool, rng: np.random.Generator) -> None:
        """Put the robot on the graph, and bring the links around it up to date."""
        self.visits += 1
        point = self.ruler.points(readings)
        count = min(RELINKED_THOROUGHLY if thorough else RELINKED, self.size)
        (near,), (gaps,) = nearest(self._cloud, point, count)
        self._here = int(near[0])
        if gaps[0] > SAME_PLACE:
            self._here = self._set_aside(readings)
            for known in (self._values.worth, self._values.lure):
                known[self._here] = known[near[0]]
            self._cloud = np.hstack([self._cloud, point])
            self.size += 1
        self._link(near, self._draws, rng)
        self._link(np.array([self._here]), DRAWS_HERE, rng)

    def leave(self) -> None:
        self._here = None

    def solve(self, thorough: bool) -> None:
        worth, lure = self._values.worth[: self.size], self._values.lure[: self.size]
        self._spread = float(np.ptp(worth)) or 1.0
        best_first = np.argsort(-(worth + lure), kind="stable")
        order = best_first if self._here is None else np.append(best_first, self._here)
        if self.mood.searching:  # Spent bonuses would linger in loops.
            lure[:] = 0
        self._sweep(order, SWEEPS_THOROUGHLY if thorough else SWEEPS)

    def merits(self, readings: Floats, rng: np.random.Generator) -> Floats:
        """How good each action is here. This changes nothing but scratch space."""
        near, gaps = nearest(self._cloud, self.ruler.points(readings), 1)
        place = int(near[0, 0])
        if place != self._here or gaps[0, 0] > SAME_PLACE:
            place = self._set_aside(readings)
            self._link(np.array([place]), DRAWS_HERE, rng)
            self._sweep(np.array([place]), 1)
        merits: Floats = self._values.merit[place]
        return merits

    def _set_aside(self, readings: Floats) -> int:
        self._places[self.size] = readings
        self._count_tries(np.array([self.size]))
        return self.size

    def _count_tries(self, places: Indices) -> None:
        points = self.ruler.points(self._places[places])
        for action, tried in enumerate(self._tried):
            self._tries[places, action] = crowding(tried, points, self._width)

    def _link(self, places: Indices, draws: int, rng: np.random.Generator) -> None:
        moves = self.model.imagine(self._places[places], draws, self._reach, rng)
        chance = 1 / (moves.gap + TRUSTED_WITHIN**2)
        chance /= chance.sum(axis=-1, keepdims=True)
        gain = moves.reward - self._baseline * (1 - moves.carry)
        self._links.reward[places] = (chance * gain).sum(axis=-1)
        near, gaps = nearest(self._cloud, self.ruler.points(moves.landing), NEIGHBOURS)
        shape = *chance.shape, NEIGHBOURS
        connect(self._links, places, chance * moves.carry, near.reshape(shape), gaps.reshape(shape))
        self._cut_barred_moves(places)

    def _cut_barred_moves(self, places: Indices) -> None:
        """Each ends the task as badly as anything could, and has nothing left to show."""
        if not self.failures.jams:
            return
        links = self._links
        for place, readings in zip(places, self._places[places].tolist(), strict=True):
            for action in self.failures.barred(tuple(readings), self.mood.performing):
                links.reward[place, action] = self._worst
                links.stay[place, action] = links.used[place, action] = 0
                self._tries[place, action] = np.inf

    def _sweep(self, order: Indices, sweeps: int) -> None:
        sweep(self._links, self._bonus(), order, self._values, sweeps, TOLERANCE * self._spread)

    def _bonus(self) -> Bonus:
        tries = self._tries[: self.size + 1]
        if not self.mood.searching:
            trying = self.mood.optimism * self._spread / (tries + 1)
            return Bonus(np.zeros(len(tries)), trying, idling=False)
        visits = tries.sum(axis=1)
        if self._here is not None:
            visits[self._here] += 1
        scale = 1 + SEARCH_ZEAL * self._spread + self.mood.daring
        trying = TRYING_SHARE / tries.shape[1] / (tries + SEARCH_PRIOR)
        return Bonus(scale / (visits + SEARCH_PRIOR), scale * trying, idling=True)
