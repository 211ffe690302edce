"""Robots with hidden state that were written after `automaton`'s defaults were frozen.

Tune nothing on them.
"""

from collections.abc import Callable

from benchmarks.tables import Rules

UNSEEN: tuple[Callable[[], Rules], ...] = ()
