"""Optimal values for a small world whose dynamics are known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# One way that an action can turn out: its probability, and the next state for each state.
Branch = tuple[float, NDArray[np.intp]]

_MOST_SWEEPS = 5000


def fewest_expected_steps(
    actions: Sequence[Sequence[Branch]], finished: Sequence[int]
) -> NDArray[np.float64]:
    """Value iteration for the mean steps to a finished state, until state 0's value converges."""
    steps = np.zeros(len(actions[0][0][1]))
    for _ in range(_MOST_SWEEPS):
        before = steps[0]
        expected = [sum(p * steps[next_states] for p, next_states in action) for action in actions]
        steps = 1 + np.array(expected).min(axis=0)
        steps[finished] = 0
        if steps[0] - before < 1e-5:
            break
    return steps
