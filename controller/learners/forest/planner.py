"""Plan on a graph whose nodes are readings, and whose links are sampled from the model.

Wherever the robot stands becomes a node of its own. A value interpolated from its neighbours
could exceed what any action there delivers, and then doing nothing would win for ever.
"""

import copy

import numpy as np

from controller.learners.base import Transition
from controller.learners.failures import Failures
from controller.learners.forest.arrays import Floats, Indices, Singles
from controller.learners.forest.exploration import Exploration
from controller.learners.forest.geometry import farthest_points, kernel_counts, nearest
from controller.learners.forest.memory import Normaliser, as_array
from controller.learners.forest.model import Model
from controller.learners.forest.values import Links, Values, connect, sweep

_MOST_VISITS = 100  # A graph has room for this many more nodes.
_SAME_STATE = 1e-9  # A squared distance.
_TOLERANCE = 0.002  # Of the spread of values.


class Planner:
    """It has no graph until its first `update`."""

    def __init__(self, model: Model, failures: Failures, rng: np.random.Generator) -> None:
        self.model = model
        self.failures = failures
        self.rng = rng
        self.tuning = model.tuning
        self.exploration = Exploration()
        self._size = 0
        self._age = 0  # Steps since the graph was built.
        self._here: int | None = None

    def update(self, step: Transition, exploration: Exploration) -> None:
        """Bring the plan up to date with a step that the model has just learned."""
        self._age += 1
        stale = self._age >= min(self.tuning.stale_growth * len(self.model.memory), _MOST_VISITS)
        before, self.exploration, self._here = self.exploration, exploration, None
        if stale or before.searching != exploration.searching:
            self._build()
        else:
            tried = self._normaliser.points(as_array(step.readings))
            counts = kernel_counts(tried, self._points, self._width)
            self._counts[: self._size, step.action] += counts
        if not step.terminated:
            self._visit(as_array(step.next_readings))
        self._solve()

    def replan(self) -> None:
        self._build()
        self._solve()

    def for_performing(self) -> "Planner":
        """A copy with no bonus, and a model of its own."""
        twin = copy.deepcopy(self)
        twin.exploration, twin._here = self.exploration.without_bonus(), None
        twin._values.bonus[:] = 0
        twin._cut_barred_moves(np.arange(self._size))
        twin._solve()
        return twin

    def q_values(self, readings: Floats, rng: np.random.Generator) -> Floats:
        """This changes only the node after the last, which is scratch space."""
        node = self._here
        if node is None or not np.array_equal(readings, self._readings[node]):
            node = self._size
            self._place(node, readings)
            self._link(np.array([node]), self.tuning.draws, rng)
            for _ in range(2):  # Its value, and then the Q-values of the actions that may stay.
                self._sweep(np.array([node]), 1)
        q_values: Floats = self._values.q[node]
        return q_values

    def _build(self) -> None:
        model, tuning = self.model, self.tuning
        chosen, self._reach = _choose_nodes(model, self.rng)
        pairs = room, _ = len(chosen) + _MOST_VISITS + 1, len(model.robot.actions)
        # Values are measured from earning the usual reward for ever, so that a prize at the goal
        # and a cost for each step look alike.
        baseline = float(np.median(model.memory.rewards)) / (1 - model.discount)
        values = Values(np.zeros(room), np.zeros(room), np.zeros(pairs))
        if self._size:  # Start from the last graph's values.
            near, _ = nearest(self._points, self._normaliser.points(chosen), 1)
            values.value[: len(chosen)] = self._values.value[near[:, 0]] + self._baseline - baseline
        self._values: Values = values
        self._baseline: float = baseline
        self._normaliser: Normaliser = model.normaliser
        self._points: Singles = model.normaliser.points(chosen)
        self._size, self._age, self._here = len(chosen), 0, None
        self._width = float(np.hypot(tuning.count_width, model.blur))
        self._readings, self._counts = np.zeros((room, chosen.shape[1])), np.zeros(pairs)
        self._links = Links.empty(pairs, tuning.draws * tuning.neighbours)
        self._place(0, chosen)
        self._link(np.arange(self._size), tuning.trees, self.rng)  # One draw from each, for speed.

    def _visit(self, readings: Floats) -> None:
        """Put the robot on the graph, and sample the links around it again."""
        point = self._normaliser.points(readings)
        (near,), (squares,) = nearest(self._points, point, min(self.tuning.relinked, self._size))
        self._here = int(near[0])
        if squares[0] > _SAME_STATE:
            for known in (self._values.value, self._values.bonus):
                known[self._size] = known[self._here]
            self._here = near[-1] = self._size
            self._points, self._size = np.hstack([self._points, point]), self._size + 1
            self._place(self._here, readings)
        self._readings[self._here] = readings
        self._link(near, self.tuning.draws, self.rng)

    def _place(self, first: int, readings: Floats) -> None:
        """Give some nodes in a row their readings, and count the tries of each action near them."""
        memory, points = self.model.memory, self._normaliser.points(readings)
        nodes = slice(first, first + points.shape[1])
        self._readings[nodes] = readings
        tried = self._normaliser.points(memory.readings[memory.uncounted :])
        for action in range(self._counts.shape[1]):
            cloud = tried.compress(memory.actions[memory.uncounted :] == action, axis=1)
            self._counts[nodes, action] = kernel_counts(cloud, points, self._width)

    def _link(self, nodes: Indices, draws: int, rng: np.random.Generator) -> None:
        samples = self.model.sample(self._readings[nodes], draws, self._reach, rng)
        # Remote steps count for less, both among the samples and as evidence for the move.
        closeness = (1 + samples.remoteness / (self.tuning.locality**2 + self.model.blur**2)) ** -2
        doubt = 1 / (1 + (closeness * samples.leaf_size).mean(axis=-1) / self.tuning.half_doubt)
        idle = doubt * self.exploration.idleness
        lost = doubt * self.exploration.peril
        chance = closeness * ((1 - idle - lost) / closeness.sum(axis=-1))[..., np.newaxis]
        gain = samples.reward - self._baseline * (1 - samples.discount)
        self._links.reward[nodes] = (chance * gain).sum(axis=-1) - lost * self._baseline
        next_points = self._normaliser.points(samples.next_state)
        targets, squares = nearest(self._points, next_points, self.tuning.neighbours)
        weights = _shepard_weights(squares) * (chance * samples.discount).reshape(-1, 1)
        shape = *chance.shape[:2], -1
        connect(self._links, nodes, targets.reshape(shape), weights.reshape(shape))
        self._links.stay[nodes] += idle * self.model.discount
        self._cut_barred_moves(nodes)

    def _cut_barred_moves(self, nodes: Indices) -> None:
        """Each ends the task as badly as anything could, and earns no bonus."""
        if not self.failures.jams:
            return
        worst = self.model.memory.rewards.min(initial=0) / (1 - self.model.discount)
        for node, readings in zip(nodes, self._readings[nodes].tolist(), strict=True):
            for action in self.failures.barred(tuple(readings), self.exploration.performing):
                self._links.reward[node, action] = worst - self._baseline
                self._links.stay[node, action] = self._links.used[node, action] = 0
                self._counts[node, action] = np.inf

    def _solve(self) -> None:
        value, bonus = self._values.value[: self._size], self._values.bonus[: self._size]
        # Only the upper half counts, since a deep pit is no sign that there is more to gain.
        self._spread = 2 * float(value.max() - np.median(value)) or 1.0
        best_first = np.argsort(-(value + bonus), kind="stable")
        order = best_first if self._here is None else np.append(best_first, self._here)
        if self.exploration.searching:
            bonus[:] = 0  # Value iteration would keep an old bonus alive around a cycle.
        self._sweep(order, self.tuning.sweeps)

    def _sweep(self, order: Indices, sweeps: int) -> None:
        bonus = self.exploration.bonus(self._counts, self._here, self._spread, self.tuning)
        sweep(self._links, bonus, order, self._values, sweeps, _TOLERANCE * self._spread)


def _choose_nodes(model: Model, rng: np.random.Generator) -> tuple[Floats, float]:
    """Readings spread over those seen and those reachable, and the least length of a link."""
    tuning, seen = model.tuning, model.memory.readings[::-1]
    most = tuning.most_pairs // max(len(model.robot.actions), 4)  # A node has costs of its own.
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
