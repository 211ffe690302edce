"""Long-term memory (LTM): a reliability V for each percept, action and next percept."""

import copy
import math
from collections.abc import Iterator
from typing import Self

import networkx as nx

from controller.learners.shortest_path.percepts import Percept

# A node of its own, since the goal may look like any other place.
GOAL: Percept = ()

Edge = tuple[Percept, int, Percept]


class LongTermMemory:
    """Decay and distances are kept lazily, so an episode costs its own length, not the maze's."""

    def __init__(self, gamma: float) -> None:
        self.gamma = gamma
        self.decays = 0
        # percept -> (action, next percept) -> (V, the number of decays when it was set)
        self.entries: dict[Percept, dict[tuple[int, Percept], tuple[float, int]]] = {}
        self.backwards: nx.DiGraph[Percept] = nx.DiGraph()
        self.distances: dict[Percept, float] = {GOAL: 0}
        self.distances_stale = False

    def __getitem__(self, edge: Edge) -> float:
        value, since = self.entries.get(edge[0], {}).get(edge[1:], (0.0, self.decays))
        return value * self.gamma ** (self.decays - since)

    def __setitem__(self, edge: Edge, value: float) -> None:
        percept, action, after = edge
        known = self.entries.setdefault(percept, {})
        if (action, after) not in known:
            self.backwards.add_edge(after, percept)
            if self.distances.get(after, math.inf) + 1 < self.distances.get(percept, math.inf):
                self.distances_stale = True
        known[action, after] = (value, self.decays)

    def outcomes(self, percept: Percept) -> Iterator[tuple[int, Percept, float]]:
        """Each action tried at a percept, where it led, and the reliability of that."""
        for (action, after), (value, since) in self.entries.get(percept, {}).items():
            yield action, after, value * self.gamma ** (self.decays - since)

    def without_graph(self) -> Self:
        """For a snapshot. The graph follows from the entries."""
        plain = copy.copy(self)
        del plain.backwards
        return plain

    def redraw_graph(self) -> None:
        edges = ((after, percept) for percept, known in self.entries.items() for _, after in known)
        self.backwards = nx.DiGraph(edges)

    def decay(self) -> None:
        """V <- gamma V, for every entry."""
        self.decays += 1

    def shortest_path(self, percept: Percept) -> list[Edge]:
        """One shortest path to the goal, by Dijkstra with unit weights. Ties go to the higher V."""
        if self.distances_stale:
            self.distances = dict(nx.single_source_dijkstra_path_length(self.backwards, GOAL))
            self.distances_stale = False
        path = []
        while percept != GOAL:
            action, after, _ = min(
                self.outcomes(percept), key=lambda way: (self.distances[way[1]], -way[2])
            )
            path.append((percept, action, after))
            percept = after
        return path
