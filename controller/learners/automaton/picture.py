"""A model as a graph, for the report."""

from collections.abc import Sequence

import numpy as np

from controller.learners.automaton.history import FIRST, START, History, Ints
from controller.learners.automaton.pomdp import Pomdp
from controller.learners.base import Arrow, Graph

_MOST_STATES = 24
_LEAST_CHANCE = 0.2
_NOTABLE_REWARD = 0.25  # Of the largest.


def graph_of(pomdp: Pomdp, history: History, actions: Sequence[str], policy: Ints) -> Graph:
    """The most visited states. `policy` has the best action of each state."""
    visited = np.argsort(-pomdp.shares, kind="stable")[: np.count_nonzero(pomdp.shares)]
    names = {START: "start", 1: "end", 2: "end, with a prize"}
    for state in visited[visited >= FIRST].tolist():
        readings = history.values[pomdp.emission[:, state].argmax()]
        names[state] = " ".join(f"{value:g}" for value in readings)
    shown = [START, *visited[:_MOST_STATES].tolist()]
    notable = _NOTABLE_REWARD * np.abs(pomdp.rewards[shown]).max()
    likeliest_start = pomdp.edges["chance"][pomdp.edges["source"] == START].max(initial=0)

    arrows = []
    for source, action, target, chance, _ in pomdp.edges.tolist():
        least = _LEAST_CHANCE * (likeliest_start if source == START else 1)
        if source not in shown or target not in shown or chance < least:
            continue
        ends, best = (shown.index(source), shown.index(target)), bool(action == policy[source])
        if source == START:
            arrows.append(Arrow(*ends, "", best=False))
        elif pomdp.tries[source, action] > 0.5 and (best or source != target):
            reward = pomdp.rewards[source, action]
            label = actions[action] + f" {reward:+.2g}" * bool(abs(reward) > notable)
            label += f" ({chance:.0%})" * (chance < 1 - _LEAST_CHANCE)
            arrows.append(Arrow(*ends, label, best))

    found = len(names) - FIRST
    title = f"The automaton that it found: {found:,} state{'s' * (found != 1)}, with their readings"
    if len(visited) > _MOST_STATES:
        title += ". Only the most visited are drawn"
    return Graph(title, [names[state] for state in shown], arrows)
