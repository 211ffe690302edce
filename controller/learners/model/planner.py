"""Value iteration over a sparse model, warm-started and with a bounded effort for each step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The work for one call, in array elements. Each sweep costs some besides its own.
_EFFORT = 400_000
_SWEEP_OVERHEAD = 1_500

# Values are at rest once a sweep moves none by more than this share of their spread.
_AT_REST = 1e-4


class Links(NamedTuple):
    """Pair `pairs[i]` leads on to state `afters[i]`, with discounted chance `weights[i]`."""

    pairs: NDArray[np.int64]
    afters: NDArray[np.int64]
    weights: Floats


class Planner:
    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.values: Floats = np.zeros(0)
        self.q: Floats = np.zeros((0, actions))

    def improve(self, payoffs: Floats, links: Links, tolerance: float) -> None:
        """Sweep until the values rest or the effort is spent. The next call goes on from there."""
        states = len(payoffs) // self.actions
        # With actions as rows, the maximum over them runs along memory, ten times as fast.
        state, action = np.divmod(links.pairs, self.actions)
        slots = action * states + state
        payoffs = payoffs.reshape(states, self.actions).T.ravel()
        fresh = np.full(states - len(self.values), self.values.min(initial=0.0))
        values = np.concatenate([self.values, fresh])
        for _ in range(2 + _EFFORT // (len(payoffs) + len(slots) + _SWEEP_OVERHEAD)):
            onward = np.bincount(slots, links.weights * values[links.afters], len(payoffs))
            q = (payoffs + onward).reshape(self.actions, states)
            values, before = q.max(axis=0), values
            if np.abs(values - before).max() <= max(tolerance, _AT_REST * np.ptp(values)):
                break
        self.values, self.q = values, q.T
