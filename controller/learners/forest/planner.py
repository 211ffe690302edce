"""Plan on a graph whose nodes are readings, and whose links are sampled from the model.

Wherever the robot stands becomes a node of its own. A value interpolated from its neighbours
could exceed what any action there delivers, and then doing nothing would win for ever.
"""

import copy
from typing import Any

import numpy as np

from controller.learners.failures import Failures
from controller.learners.forest.arrays import Floats, Indices
from controller.learners.forest.exploration import Exploration
from controller.learners.forest.geometry import farthest_points, kernel_counts, nearest
from controller.learners.forest.model import Model
from controller.learners.forest.values import Bonus, Links, Values, connect, sweep

MOST_VISITS = 150  # A graph has room for this many more nodes.
_SAME_STATE = 1e-9  # A squared distance.
_TOLERANCE = 0.002  # Of the spread of values.


class Planner:
    def __init__(
        self,
        model: Model,
        failures: Failures,
        exploration: Exploration,
        previous: "Planner | None",
        rng: np.random.Generator,
    ) -> None:
        self.model = model
        self.failures = failures
        self.exploration = exploration
        self.tuning = tuning = model.tuning
        self.normaliser = model.normaliser
        chosen, self._reach = _choose_nodes(model, rng)
        self.size = len(chosen)
        self.visits = 0
        self.here: int | None = None
        self._points = self.normaliser.points(chosen)

        # The node after the last is scratch space, for readings that are not on the graph.
        self._readings = np.vstack([chosen, np.zeros((MOST_VISITS + 1, chosen.shape[1]))])
        pairs = len(self._readings), len(model.robot.actions)
        links = *pairs, tuning.draws_here * tuning.neighbours
        self._links = Links(
            reward=np.zeros(pairs),
            stay=np.zeros(pairs),
            used=np.zeros(pairs, np.int64),
            target=np.zeros(links, np.uint16),
            weight=np.zeros(links, np.float32),
        )
        self._values = Values(np.zeros(pairs[0]), np.zeros(pairs[0]), np.zeros(pairs))
        self._counts = np.zeros(pairs)

        # Values are measured from earning the usual reward for ever, so that a prize at the goal
        # and a cost for each step look alike.
        memory = model.memory
        self._baseline = float(np.median(memory.rewards)) / (1 - model.discount)
        self._worst = float(memory.rewards.min(initial=0)) / (1 - model.discount) - self._baseline
        self._width = float(np.hypot(tuning.count_width, model.usual_error))
        readings, actions = memory.readings[memory.uncounted :], memory.actions[memory.uncounted :]
        self._tried = [self.normaliser.points(readings[actions == a]) for a in range(pairs[1])]
        self._count_tries(np.arange(self.size))
        self._link(np.arange(self.size), tuning.trees, rng)  # One draw from each tree, for speed.
        if previous:
            near, _ = nearest(previous._points, previous.normaliser.points(chosen), 1)
            shift = previous._baseline - self._baseline
            self._values.value[: self.size] = previous._values.value[near[:, 0]] + shift

    def for_performing(self, model: Model) -> "Planner":
        """A copy with no bonus, and room for new visits.

        A new graph would be untested, and may rest on mistakes of the model that this one avoids.
        """

        def roomy(array: Any) -> Any:
            room = np.zeros((MOST_VISITS + 1, *array.shape[1:]), array.dtype)
            return np.concatenate([array[: self.size], room])

        twin = copy.copy(self)
        twin.model, twin.visits, twin.here = model, 0, None
        twin.exploration = Exploration(performing=True)
        twin._readings, twin._counts = roomy(self._readings), roomy(self._counts)
        twin._links = Links._make(map(roomy, self._links))
        twin._values = Values._make(map(roomy, self._values))
        twin._values.bonus[:] = 0
        twin._cut_barred_moves(np.arange(self.size))
        twin.solve()
        return twin

    def count(self, readings: Floats, action: int) -> None:
        point = self.normaliser.points(readings)
        self._tried[action] = np.hstack([self._tried[action], point])
        self._counts[: self.size, action] += kernel_counts(point, self._points, self._width)

    def visit(self, readings: Floats, rng: np.random.Generator) -> None:
        """Put the robot on the graph, and bring the links around it up to date."""
        tuning, point = self.tuning, self.normaliser.points(readings)
        self.visits += 1
        (near,), (squares,) = nearest(self._points, point, min(tuning.relinked, self.size))
        self.here = int(near[0])
        if squares[0] > _SAME_STATE:
            self.here = self._fill_scratch_node(readings)
            for known in (self._values.value, self._values.bonus):
                known[self.here] = known[near[0]]
            self._points = np.hstack([self._points, point])
            self.size += 1
        self._link(near, tuning.draws, rng)
        self._link(np.array([self.here]), tuning.draws_here, rng)

    def solve(self) -> None:
        value, bonus = self._values.value[: self.size], self._values.bonus[: self.size]
        self._spread = float(np.ptp(value)) or 1.0
        # A deep pit widens the spread, but is no sign that there is more to gain.
        self._upside = 2 * float(value.max() - np.median(value)) or 1.0
        best_first = np.argsort(-(value + bonus), kind="stable")
        order = best_first if self.here is None else np.append(best_first, self.here)
        if self.exploration.searching:
            bonus[:] = 0  # Value iteration would keep an old bonus alive around a cycle.
        self._sweep(order, self.tuning.sweeps)

    def q_values(self, readings: Floats, rng: np.random.Generator) -> Floats:
        """This changes nothing but scratch space."""
        near, squares = nearest(self._points, self.normaliser.points(readings), 1)
        node = int(near[0, 0])
        if node != self.here or squares[0, 0] > _SAME_STATE:
            node = self._fill_scratch_node(readings)
            self._link(np.array([node]), self.tuning.draws_here, rng)
            self._sweep(np.array([node]), 1)
        q_values: Floats = self._values.q[node]
        return q_values

    def _fill_scratch_node(self, readings: Floats) -> int:
        self._readings[self.size] = readings
        self._count_tries(np.array([self.size]))
        return self.size

    def _count_tries(self, nodes: Indices) -> None:
        points = self.normaliser.points(self._readings[nodes])
        for action, tried in enumerate(self._tried):
            self._counts[nodes, action] = kernel_counts(tried, points, self._width)

    def _link(self, nodes: Indices, draws: int, rng: np.random.Generator) -> None:
        samples = self.model.sample(self._readings[nodes], draws, self._reach, rng)
        chance = 1 / (1 + samples.remoteness / self.tuning.locality**2)
        chance /= chance.sum(axis=-1, keepdims=True)
        gain = samples.reward - self._baseline * (1 - samples.discount)
        self._links.reward[nodes] = (chance * gain).sum(axis=-1)
        next_points = self.normaliser.points(samples.next_state)
        targets, squares = nearest(self._points, next_points, self.tuning.neighbours)
        weights = _shepard_weights(squares) * (chance * samples.discount).reshape(-1, 1)
        shape = *chance.shape[:2], -1
        connect(self._links, nodes, targets.reshape(shape), weights.reshape(shape))
        self._cut_barred_moves(nodes)

    def _cut_barred_moves(self, nodes: Indices) -> None:
        """Each ends the task as badly as anything could, and earns no bonus."""
        if not self.failures.jams:
            return
        for node, readings in zip(nodes, self._readings[nodes].tolist(), strict=True):
            for action in self.failures.barred(tuple(readings), self.exploration.performing):
                self._links.reward[node, action] = self._worst
                self._links.stay[node, action] = self._links.used[node, action] = 0
                self._counts[node, action] = np.inf

    def _sweep(self, order: Indices, sweeps: int) -> None:
        sweep(self._links, self._bonus(), order, self._values, sweeps, _TOLERANCE * self._spread)

    def _bonus(self) -> Bonus:
        tuning, counts = self.tuning, self._counts[: self.size + 1]
        if not self.exploration.searching:
            for_actions = self.exploration.optimism * self._upside / (counts + 1)
            return Bonus(np.zeros(len(counts)), for_actions, tuning.bonus_discount, False)
        visits = counts.sum(axis=1)
        if self.here is not None:
            visits[self.here] += 1
        scale = 1 + tuning.search_bonus * self._spread + self.exploration.risk
        for_states = tuning.state_bonus * scale / (visits + tuning.prior_count)
        # A new action leads to a new state at best, which is one step further off.
        share = tuning.bonus_discount / counts.shape[1]
        for_actions = share * scale / (counts + tuning.prior_count)
        return Bonus(for_states, for_actions, tuning.bonus_discount, True)


def _choose_nodes(model: Model, rng: np.random.Generator) -> tuple[Floats, float]:
    """Readings spread over those seen and those reachable, and the least length of a link."""
    tuning, seen = model.tuning, model.memory.readings[::-1]
    most = min(tuning.most_nodes, tuning.most_pairs // len(model.robot.actions))
    budget = min(tuning.first_nodes + len(seen), most)

    def spread_over(readings: Floats, taken: int, count: int) -> tuple[Floats, float]:
        points = model.normaliser.points(readings)
        picked, spacing = farthest_points(points, taken, count, tuning.least_spacing)
        return readings[picked], spacing

    nodes, spacing = spread_over(seen, 0, int(budget * (1 - tuning.imagined_share)))
    newest = nodes
    for generations_left in range(tuning.generations, 0, -1):
        samples = model.sample(newest, 2, tuning.reach * spacing, rng)
        pool = np.vstack([nodes, samples.next_state[samples.discount > 0]])
        newest, _ = spread_over(pool, len(nodes), (budget - len(nodes)) // generations_left)
        nodes = np.vstack([nodes, newest])
    return nodes, tuning.reach * spacing


def _shepard_weights(squares: Floats) -> Floats:
    """They fade to nothing just past the last neighbour, so values vary smoothly between nodes."""
    closeness = 1 / np.sqrt(squares + _SAME_STATE)
    weights: Floats = (closeness - 0.95 * closeness[:, -1:]) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
