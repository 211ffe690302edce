"""The record in which the compiled search keeps a machine, and the steps that it explains.

One record of fixed size reaches compiled code as one pointer. That compiles and runs several times
faster than a tuple of arrays.
"""

from typing import Any

import numpy as np

from controller.learners.automaton import tuning
from controller.learners.automaton.history import ENDINGS, FIRST, Records
from controller.learners.automaton.tuning import MOST_GRADES, MOST_STATES, MOST_STEPS, TUNING

_ACTIONS, _READINGS = tuning.MOST_ACTIONS + 1, tuning.MOST_READINGS + ENDINGS
_MOVES, _KINDS, _EDGES = (_ACTIONS, MOST_STATES), (_ACTIONS, _READINGS), MOST_STEPS + 2
_LOOK_AHEAD = 20

# Numba's cache would not notice a constant of another file change, so these go in the record.
_PRIOR = "state_cost", "branch_cost", "detour_cost", "start_scatter"
_TUNED = *_PRIOR, "split_share", "noise_share", "size_share"


def _fields(kind: str, shape: int | tuple[int, ...], *names: str) -> list[Any]:
    return [(name, kind, shape) for name in names]


_FIT = np.dtype(
    [
        # The robot, and the history.
        *_fields("i8", (), "actions", "sensors", "readings", "length"),
        *_fields("i8", MOST_STEPS, "action", "reading", "grade"),
        ("distance", "i4", (_READINGS, _READINGS)),  # How many sensors differ.
        ("confusion", "f4", (_READINGS, _READINGS)),  # The chance of just those wrong values.
        ("grade_share", "f8", (_ACTIONS, MOST_GRADES)),
        *_fields("f8", (), "concentration", *_TUNED),
        ("inverse", "i8", _ACTIONS),
        # The explanation: a state for each step. All that follows is counted from it.
        ("state", "i8", MOST_STEPS),
        ("states", "i8"),  # None from this one up is in use.
        *_fields("i8", MOST_STATES, "visits", "label"),
        ("shown", "i2", (MOST_STATES, _READINGS)),
        *_fields("i8", _MOVES, "stays", "leaves", "successor", "predecessor", "first_edge"),
        # Each move has a linked list of edges, one for each state that it has led to. 0 ends it.
        *_fields("i8", _EDGES, "target", "uses", "next_edge"),
        ("earned", "i2", (_EDGES, MOST_GRADES)),
        ("spare_edge", "i8"),
        *_fields("f8", (), "reward_score", "score"),
        # What states with the same label have in common, and the rates that scoring estimates.
        *_fields("f8", _READINGS, "clones", "arrivals"),
        *_fields("f8", _KINDS, "blocked", "open", "departures"),
        ("follows", "f4", 8192),  # By action, label and next label. A large robot's share slots.
        *_fields("f8", _ACTIONS, "undone", "not_undone"),
        *_fields("f8", (), "misreading", "slip", "branching", "novelty"),
        # The search's workspace.
        *_fields("i8", (), "random", "work", "changes"),
        *_fields("i8", MOST_STEPS, "changed", "former", "gaps"),
        ("group", "i8", MOST_STATES),
        ("message", "f8", (_LOOK_AHEAD + 1, MOST_STATES + 1)),
        ("weight", "f8", MOST_STATES + 1),
        *_fields("f8", _READINGS, "likelihood", "by_label", "elsewhere"),
    ]
)


def new_fit(actions: int, sensors: int) -> Records:
    """An array that holds one record, with no steps."""
    fit = np.zeros(1, _FIT)
    fit["actions"], fit["sensors"] = actions, sensors
    for name in _TUNED:
        fit[name] = getattr(TUNING, name)
    return fit


def clear(fit: Any) -> None:
    """Forget the explanation."""
    counts = "visits", "shown", "stays", "leaves", "successor", "first_edge", "uses", "earned"
    for name in ("length", "reward_score", *counts):
        fit[name] = 0
    fit["state"], fit["states"] = -1, FIRST
    fit["spare_edge"], fit["next_edge"] = 1, np.arange(1, _EDGES + 1)
