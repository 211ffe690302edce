"""A partially observable Markov decision process (POMDP): tracking its state, and planning."""

from typing import NamedTuple

import numpy as np

from controller.learners.automaton.history import FIRST, START, Floats, Ints, Records
from controller.learners.automaton.tuning import MOST_GRADES, TUNING
from controller.learners.jit import jit

_MOVE = [(name, "i8") for name in ("source", "action", "target")]
EDGE = np.dtype([*_MOVE, ("chance", "f8"), ("grades", "f8", MOST_GRADES)])  # Each grade's chance.

_LEAK = 1e-6  # Anything may happen, so that no surprise leaves a belief empty.
_MOST_WORK = 3_000_000
_SURE, _UNLIKELY = 0.98, 0.03
_CHILDREN = 6  # Of an expanded belief, on average, that there is room for.

kernel = jit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def renumbered(path: Ints) -> Ints:
    """With no gaps between the numbers of its states."""
    return np.unique(np.append(path, np.arange(FIRST)), return_inverse=True)[1][:-FIRST]


class Pomdp(NamedTuple):
    edges: Records
    emission: Floats  # By reading and state.
    shares: Floats  # Of the visits, by state.
    # By state and action.
    unknown: Floats  # The chance of an outcome that no edge has.
    tries: Floats
    rewards: Floats

    def sure_of(self, state: int) -> Floats:
        return np.eye(1, len(self.shares), state).ravel()

    def track(self, belief: Floats, steps: Records) -> tuple[Floats, float]:
        """The belief after some steps, and the chance that it gave the last of them."""
        belief = belief.copy()
        return belief, _track(self, steps, belief, np.empty_like(belief))

    def reading_chances(self, belief: Floats, action: int) -> Floats:
        edges = self.edges[self.edges["action"] == action]
        flows = belief[edges["source"]] * edges["chance"]
        return self.emission @ np.bincount(edges["target"], flows, len(belief))

    def state_values(self, rewards: Floats, discounts: Floats) -> Floats:
        """The value of each action in each state, if the state could be seen."""
        q, staying = np.empty_like(rewards), discounts * self.unknown[:, :-1]
        _iterate_values(self.edges, rewards, discounts, staying, q, v := np.zeros(len(q)))
        return q + staying * v[:, None]

    def action_values(self, belief: Floats, rewards: Floats, discounts: Floats) -> Floats:
        q = self.state_values(rewards, discounts)
        if belief.max() > _SURE:
            return belief @ q
        (states, actions), size = q.shape, _CHILDREN * TUNING.expansions
        beliefs, node_q = np.zeros((size, states)), np.zeros((size, actions))
        beliefs[0] = belief
        graph = beliefs, node_q, np.zeros((size, 3)), np.empty((4 * size, 4))
        _search(self, discounts, q, q.max(axis=1), graph, np.empty((actions, MOST_GRADES, states)))
        return node_q[0, :]


@kernel
def _track(pomdp: Pomdp, steps: Records, belief: Floats, after: Floats) -> float:
    """Bayes' rule. A negative grade stands for a reward that is not known."""
    (edges, emission, shares, unknown, _, _), total = pomdp, 1.0
    for step in steps:
        leak = _LEAK
        for state in range(len(belief)):
            leak += belief[state] * unknown[state, step.action]
        for state in range(len(belief)):
            after[state] = leak * (shares[state] + _LEAK) / 2
        for edge in edges:
            if edge.action == step.action:
                chance = edge.chance * (edge.grades[step.grade] if step.grade >= 0 else 1.0)
                after[edge.target] += belief[edge.source] * chance
        for state in range(len(belief)):
            after[state] *= emission[step.reading, state] + _LEAK**2
        total = after.sum()
        for state in range(len(belief)):
            belief[state] = after[state] / total
    return total


@kernel
def _iterate_values(
    edges: Records, rewards: Floats, discounts: Floats, staying: Floats, q: Floats, v: Floats
) -> None:
    """Value iteration, as if the state could be seen. Staying put is summed in closed form."""
    states, actions = q.shape
    for edge in edges:
        if edge.source == edge.target:
            staying[edge.source, edge.action] += edge.chance * discounts[edge.source, edge.action]
    for _ in range(min(400, _MOST_WORK // (len(edges) + q.size))):
        for state in range(states):
            for action in range(actions):
                q[state, action] = rewards[state, action]
        for edge in edges:
            if edge.source != edge.target and edge.source != START:
                weight = edge.chance * discounts[edge.source, edge.action]
                q[edge.source, edge.action] += weight * v[edge.target]
        change = size = 0.0
        for state in range(FIRST, states):
            best = -np.inf
            for action in range(actions):
                best = max(best, q[state, action] / (1 - staying[state, action]))
            change, size, v[state] = change + abs(best - v[state]), size + abs(best), best
        if change <= 1e-5 * size:
            break


@kernel
def _search(
    pomdp: Pomdp, discounts: Floats, q: Floats, v: Floats, graph: tuple[Floats, ...], joint: Floats
) -> None:
    """Grow a graph of the likeliest beliefs ahead, which gives information its value.

    A leaf is valued as if the state would be seen after one more step. Each link then corrects its
    parent by the difference between a child's value and that of seeing the state.
    """
    edges, emission, (beliefs, node_q, nodes, links) = pomdp.edges, pomdp.emission, graph
    reach, key, value = nodes[:, 0], nodes[:, 1], nodes[:, 2]
    states, actions = q.shape
    size, linked, work, reach[0] = 1, 0, 0, 1.0
    for _ in range(len(nodes) // _CHILDREN):
        parent = reach[:size].argmax()
        if reach[parent] <= 0 or work > _MOST_WORK:
            break
        joint.fill(0.0)
        for edge in edges:
            if edge.source != START and beliefs[parent, edge.source] > 1e-4:
                mass = edge.chance * discounts[edge.source, edge.action]
                mass *= beliefs[parent, edge.source]
                for grade in range(len(edge.grades)):
                    joint[edge.action, grade, edge.target] += mass * edge.grades[grade]
        work += len(edges) + 2 * joint.size
        for action, grade in np.ndindex(joint.shape[:2]):
            arrived = joint[action, grade]
            for reading in range(len(emission) if arrived[FIRST:].sum() > _UNLIKELY else 0):
                chance = seen = top = digest = 0.0
                for state in range(FIRST, states):
                    chance += arrived[state] * emission[reading, state]
                work += states
                if chance < _UNLIKELY or size == len(nodes) or linked == len(links):
                    continue
                for state in range(FIRST, states):
                    share = arrived[state] * emission[reading, state] / chance
                    beliefs[size, state] = share
                    seen, top = seen + share * v[state], max(top, share)
                    digest += int(30 * share + 0.5) * (state * state * state * 7919 % 104729)
                child, key[size] = 1, digest
                while key[child] != digest:
                    child += 1
                if child == size:
                    size, reach[child] = size + 1, 0.9 * reach[parent] * chance * (top < _SURE)
                link, linked = links[linked], linked + 1
                link[0], link[1], link[2], link[3] = parent * actions + action, child, chance, seen
        reach[parent] = 0.0

    for node in range(size):
        for state in range(FIRST, states):
            for action in range(actions if beliefs[node, state] else 0):
                node_q[node, action] += beliefs[node, state] * q[state, action]
    for _ in range(60):
        for node in range(size):
            value[node] = max(node_q[node])
        for link in links[:linked]:
            node_q.flat[int(link[0])] += link[2] * (value[int(link[1])] - link[3])
            link[3] = value[int(link[1])]
